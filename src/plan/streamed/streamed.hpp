#pragma once

#include "plan/strategy.hpp"
#include "plan/streamed/maps.hpp"

namespace kiln {

/// Of the operand that is on the right in a warpgroup's instructions.
inline int RightRows(const Tuning& tuning) {
  return tuning.is_swapped ? tuning.m / tuning.waves_m : tuning.n / tuning.waves_n;
}

class Streamed final : public Strategy {
 public:
  static constexpr const char* kInstruction = "wgmma";
  static constexpr int kMaxStages = 16;
  static constexpr int kWidestLine = 64;

  explicit Streamed(const Task& task);

  std::vector<std::string> InstructionNames() const override { return {kInstruction}; }
  std::optional<std::string> WhyInvalid(const Tuning& tuning) const override;
  std::vector<PlannedKernel> Kernels(const Tuning& tuning) const override;
  std::vector<Tuning> Defaults() const override;
  Tuning Choose(const std::vector<Tuning>& defaults) const override;
  std::vector<Tuning> Space() const override;

 private:
  // layout.cpp: what follows from a tuning.
  bool IsAlongK(const Contraction& part, Form operand) const;
  /// The longest line that wastes little of the role's innermost Dim and divides `within`.
  int LineAlong(const Contraction& part, Role role, int within) const;
  bool CanHaveHalo() const;
  /// For backward weights with a halo.
  int LineOfAllChannels() const;
  int SideForRowOfTaps() const;
  bool CanMergeTaps(const Contraction& part) const;
  void MergeTaps(Contraction& part) const;
  void AddHalo(KernelSpec& spec) const;
  /// All but the boxes' origins. The tuning's numbers must be in range.
  KernelSpec Arrange(const Tuning& tuning, const Contraction& part) const;
  void ArrangeLds(const Tuning& tuning, KernelSpec& spec) const;
  std::optional<std::string> WhyMisshapen(const Tuning& tuning) const;
  std::optional<std::string> WhyUnfit(const Tuning& tuning, const KernelSpec& spec) const;
  std::optional<Mapped> MapOperand(const KernelSpec& spec, Form operand) const;
  std::optional<Mapped> MapResult(const KernelSpec& spec) const;

  // heuristic.cpp: which tunings are good.
  int DepthFor(const Tuning& tuning) const;
  /// Sets the waves and the swap that suit the tile. False if none do.
  bool FitWaves(Tuning& tuning) const;
  /// Sets as many stages as fit and are of use. False if too few do.
  bool FitStages(Tuning& tuning) const;
  int SplitFor(const Tuning& tuning) const;
  /// The defaults, in outline. Each is the first of some alternatives that fits.
  std::vector<std::vector<Tuning>> RungsForAnySize(std::int64_t fixed) const;
  std::vector<std::vector<Tuning>> RungsForWeights(std::int64_t large, std::int64_t small) const;
  double EstimateNanoseconds(const Tuning& tuning) const;

  const Contraction& MainPart() const { return LongestOf(parts_); }

  const Task& task_;
  std::vector<Contraction> parts_;
  /// Whether the guarded operand is read in im2col mode. Then `parts_` are by axis.
  bool has_window_ = false;
  Role pixel_role_ = Batch;
  Role channel_role_ = Batch;
  /// By Role: whether some operand has it in several dims, so that a box must stay within one.
  std::array<bool, 4> is_boxed_{};
};

}  // namespace kiln
