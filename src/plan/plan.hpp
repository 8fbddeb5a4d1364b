#pragma once

// From a problem to kernels, launch sizes and arguments. It needs no device and no compiler.

#include "plan/kernel_spec.hpp"
#include "plan/tuning.hpp"
#include "target/tensor_map.hpp"

#include <kiln/target.hpp>

#include <cstdint>
#include <memory>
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
  /// For a caller that launches the kernels itself, with pointers, a grid and nothing more.
  bool is_tiled_only = false;
  /// Whether the default and the space may split k or repack tensors.
  bool allows_workspace = true;
  /// Unset means the default.
  std::optional<Tuning> tuning{};
  /// In one launch. HIP counts them in 32 bits.
  std::int64_t max_work_items = (std::int64_t{1} << 32) - 1;
  /// Copies can take far more workspace than split-K.
  bool allows_repacking = true;
};

struct PlannedTensorMap {
  int pointer;  ///< Its position in Plan::pointers.
  TensorMap map;
};

struct PlannedKernel {
  KernelSpec spec;
  std::size_t workgroup_count = 0;  ///< With none it is loaded, but not launched.
  std::size_t dynamic_lds_bytes = 0;
  std::vector<std::int32_t> scalars{};  ///< Those before the epilogue's.
  std::vector<PlannedTensorMap> maps{};
  std::int64_t partial_sums = 0;  ///< That it reads from the start of the workspace.

  std::size_t WorkItems() const { return workgroup_count * spec.threads; }
};

/// A plain value. Its kernels run in order, and all take the same pointers.
struct Plan {
  struct Pointer {
    Operand operand;                ///< For a copy, Workspace.
    int alignment_bytes;            ///< Zero if the caller need not give it.
    std::int64_t offset_bytes = 0;  ///< Of a copy, in the workspace.
  };

  Tuning tuning{};  ///< Of a contraction.
  std::vector<PlannedKernel> kernels{};
  std::vector<Pointer> pointers{};
  std::size_t workspace_bytes = 0;
  std::vector<ScalarOperand> epilogue_scalars{};
  std::string tuning_text{};  ///< Of any operation, as a record has it.
};

class Strategy;

/// One problem on one target. Const members are thread-safe.
class Planner {
 public:
  /// Throws as Problem::Validate does.
  Planner(Problem problem, const PlanOptions& options);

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

  /// The part with the most work.
  const Contraction& MainPart() const;

 private:
  struct View;
  struct Way {
    /// The strategy's, each with this repacking.
    std::vector<Tuning> Defaults() const;

    Repack repack;
    const Strategy* strategy;
  };

  const View* FindView(Repack repack) const;
  /// In order of preference.
  std::vector<Way> Ways() const;
  std::pair<Way, std::vector<Tuning>> DefaultWay() const;

  std::vector<std::shared_ptr<const View>> views_;  // The first is the problem as it is.
};

/// Those that a tiled kernel can use, the best first.
std::vector<Instruction> InstructionsFor(const Problem& problem, const PlanOptions& options);

/// With the options' tuning, or else the default.
Plan MakePlan(const Problem& problem, const PlanOptions& options);

}  // namespace kiln
