#pragma once

#include "plan/strategy.hpp"
#include "plan/warp_specialized/maps.hpp"
#include "plan/warp_specialized/outline.hpp"
#include "problem/float8.hpp"

namespace kiln {

/// Of the operand that is on the right in a warpgroup's instructions.
inline int RightRows(const WarpSpecializedTuning& tuning) {
  return tuning.is_swapped ? tuning.m / tuning.waves_m : tuning.n / tuning.waves_n;
}

class WarpSpecializedStrategy {
 public:
  static constexpr int kMaxStages = 16;
  /// Of the tiles that are defaults, or are searched.
  static constexpr std::array kSides{16, 32, 64, 96, 128, 160, 192, 224, 256};

  explicit WarpSpecializedStrategy(const Task& task);

  std::vector<std::string> InstructionNames() const {
    return {WarpSpecializedTuning::kInstruction};
  }
  std::optional<std::string> WhyInvalid(const WarpSpecializedTuning& tuning) const;
  std::vector<PlannedKernel> Kernels(const WarpSpecializedTuning& tuning) const;
  std::vector<WarpSpecializedTuning> Defaults() const;
  WarpSpecializedTuning Choose(const std::vector<WarpSpecializedTuning>& defaults) const;
  std::vector<WarpSpecializedTuning> Space() const;

 private:
  int ElementBytes() const { return BytesOf(task_.problem.OperandType()); }
  /// WGMMA sums 8-bit floats in fewer bits than f32 has, so it starts afresh for each stage.
  bool Promotes() const { return IsFloat8(task_.problem.OperandType()); }
  /// In elements: the depth of one instruction, and what TMA can swizzle.
  int ShortestLine() const { return WarpSpecializedPipeline::kDepthBytes / ElementBytes(); }
  int WidestLine() const { return 4 * ShortestLine(); }

  // layout.cpp: what follows from a tuning.
  bool IsAlongK(const Contraction& part, IndexMap operand) const;
  /// The longest line that wastes little of the role's innermost Dim and divides `within`.
  int LineAlong(const Contraction& part, Role role, int within) const;
  bool CanHaveHalo() const;
  /// Whether a window's sums are so long that storing one element at a time costs little.
  bool HidesNarrowStores() const;
  /// For backward weights with a halo.
  int LineOfAllChannels() const;
  int SideForRowOfTaps() const;
  bool CanMergeTaps(const Contraction& part) const;
  void MergeTaps(Contraction& part) const;
  void AddHalo(KernelSpec& spec) const;
  /// All but the boxes' origins. The tuning's numbers must be in range.
  KernelSpec Arrange(const WarpSpecializedTuning& tuning, const Contraction& part) const;
  void ArrangeLds(const WarpSpecializedTuning& tuning, KernelSpec& spec) const;
  std::optional<std::string> WhyMisshapen(const WarpSpecializedTuning& tuning) const;
  std::optional<std::string> WhyUnfit(const WarpSpecializedTuning& tuning,
                                      const KernelSpec& spec) const;
  std::optional<Mapped> MapOperand(const KernelSpec& spec, IndexMap operand) const;
  std::optional<Mapped> MapResult(const KernelSpec& spec) const;

  // heuristic.cpp: which tunings are good.
  int DepthFor(const WarpSpecializedTuning& tuning) const;
  int DefaultDepthFor(WarpSpecializedTuning tuning) const;
  /// Sets the waves and the swap that suit the tile. False if none do.
  bool FitWaves(WarpSpecializedTuning& tuning) const;
  /// Sets as many stages as fit and are of use. False if too few do.
  bool FitStages(WarpSpecializedTuning& tuning) const;
  int SplitKFor(const WarpSpecializedTuning& tuning) const;
  double EstimateNanoseconds(const WarpSpecializedTuning& tuning) const;

  // defaults.cpp, where m and n are the extents along an Outline's sides.
  /// Whether an Outline's m is the contraction's N.
  bool IsTransposed() const;
  Outlines OutlinesFor(std::int64_t m, std::int64_t n) const;
  /// Sets all but the depth, the waves, the stages and whether an operand is resident.
  WarpSpecializedTuning FitSides(const Outline& outline, std::int64_t m, std::int64_t n) const;

  std::int64_t BytesOfK() const { return MainPart().sizes[K].number * ElementBytes(); }
  const Contraction& MainPart() const { return LongestOf(parts_); }

  const Task& task_;
  std::vector<Contraction> parts_;
  /// Whether the bounded operand is read in im2col mode. Then `parts_` are by axis.
  bool has_window_ = false;
  /// For backward weights with the batch last. That is a convolution of the inputs by the outputs'
  /// gradient, in which the images serve as channels, and the filter's taps as pixels.
  bool sums_images_ = false;
  Role pixel_role_ = Batch;
  Role channel_role_ = Batch;
  /// By Role: whether some operand has it in several dims, so that a box must stay within one.
  std::array<bool, 4> is_boxed_{};
};

}  // namespace kiln
