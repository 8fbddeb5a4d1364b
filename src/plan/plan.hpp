#pragma once

// From a problem to kernels, launch sizes and arguments. It needs no device and no compiler.

#include "plan/kernel_spec.hpp"
#include "plan/tuning.hpp"

#include <kiln/target.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace kiln {

/// What a plan is made for where no device and no option says.
inline constexpr unsigned kUsualComputeUnits = 64;

struct PlanOptions {
  Target target;
  /// As the runtime counts them.
  unsigned compute_units = 1;
  /// Compiles the batch and image size in, as tensors past 2^31 elements always have it. The
  /// kernels then take only pointers.
  bool specializes = false;
  bool allows_matrix_instructions = true;
  bool allows_dynamic_lds = true;
  /// Whether the default tuning may split k, which takes a workspace.
  bool allows_split = true;
  /// Unset means the default.
  std::optional<Tuning> tuning{};
  /// In one launch. HIP counts them in 32 bits.
  std::int64_t max_work_items = (std::int64_t{1} << 32) - 1;
};

struct PlannedKernel {
  KernelSpec spec;
  std::size_t group_count = 0;
  std::size_t dynamic_lds_bytes = 0;
  std::vector<std::int32_t> scalars;

  std::size_t WorkItems() const { return group_count * spec.threads; }
};

/// A plain value. Its kernels run in order, and all take the same pointers.
struct Plan {
  struct Pointer {
    Slot slot;
    int alignment_bytes;  ///< Zero if it is never used, and may be null.
  };

  Tuning tuning;
  std::vector<PlannedKernel> kernels;
  std::vector<Pointer> pointers;
  std::size_t workspace_bytes = 0;
};

/// One problem on one target. Const members are thread-safe.
class Planner {
 public:
  /// Throws as Problem::Validate does.
  Planner(Problem problem, PlanOptions options);

  Tuning DefaultTuning() const;
  /// What the default may be at other batch and image sizes, the largest tile first. All splits
  /// share their kernels, so one stands for them.
  std::vector<Tuning> DefaultTunings() const;
  /// Every valid tuning that is worth trying: the default, then the rest from the most promising.
  std::vector<Tuning> Space() const;
  /// Why the tuning cannot be used here; nothing if it can.
  std::optional<std::string> WhyInvalid(const Tuning& tuning) const;

  /// Throws Unsupported with WhyInvalid's reason.
  Plan MakePlan(const Tuning& tuning) const;

  const std::vector<Instruction>& instructions() const { return instructions_; }
  /// The part with the most work, which the default and the space are chosen for.
  const Contraction& MainPart() const;

 private:
  const Instruction* FindInstruction(const std::string& name) const;
  Tiling MakeTiling(const Tuning& tuning, const Contraction& part) const;
  int VectorWidth(const Contraction& part, Form form, Role role) const;
  std::optional<std::string> WhyTooLarge(const Tiling& tiling, const Contraction& part) const;
  int EstimateRegisters(const Tiling& tiling, const Contraction& part) const;
  double EstimateCycles(const Tuning& tuning) const;
  Tuning TuningForTile(int most_m, int most_n) const;
  Tuning AnyValidTuning() const;
  bool SumsPixels() const;
  /// In one slice of k.
  static std::int64_t GroupCount(const Contraction& part, const Tuning& tuning);
  std::int64_t WorkspaceElements(const Tuning& tuning) const;

  Problem problem_;
  PlanOptions options_;
  bool has_wide_offsets_ = false;
  bool has_wide_indices_ = false;
  Decomposition decomposition_;
  std::vector<Instruction> instructions_;
};

/// With the options' tuning, or else the default.
Plan MakePlan(const Problem& problem, const PlanOptions& options);

}  // namespace kiln
