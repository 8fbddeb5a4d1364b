// From a layer's outlines to its default tunings, and the choice among them at one size.

#include "plan/shape.hpp"
#include "plan/warp_specialized/strategy.hpp"

#include <algorithm>
#include <map>

namespace kiln {
namespace {

/// The side of at most `most` that best trades padding against the reuse that a larger one brings.
/// Either it or the `other` must suit WGMMA's left operand, even if that takes it past `most`.
int FitSide(std::int64_t extent, int most, int other) {
  constexpr int kLeftRows = WarpSpecializedPipeline::kLeftRows;
  constexpr int kOverhead = 32;
  const auto cost = [&](int side) {
    const bool is_allowed = other % kLeftRows == 0
                                ? side <= most
                                : side % kLeftRows == 0 && side <= std::max(most, kLeftRows);
    return std::tuple(!is_allowed, CeilDiv(extent, side) * (side + kOverhead), -side);
  };
  return std::ranges::min(WarpSpecializedStrategy::kSides, {}, cost);
}

Outlines AtMost(std::size_t count, Outlines outlines) {
  return outlines.first(std::min(count, outlines.size()));
}

/// Along two axes or more, as in the layers that the list was timed on.
bool IsWidelyDilated(const Convolution& convolution) {
  int axes = 0;
  for (std::size_t axis = 0; axis < convolution.axes.size(); ++axis) {
    if (convolution.w.dims[2 + axis] > 1 && convolution.axes[axis].dilation >= 4) ++axes;
  }
  return axes >= 2;
}

WarpSpecializedTuning Transposed(WarpSpecializedTuning tuning) {
  std::swap(tuning.m, tuning.n);
  std::swap(tuning.cluster_m, tuning.cluster_n);
  return tuning;
}

}  // namespace

bool WarpSpecializedStrategy::IsTransposed() const {
  const Contraction& part = MainPart();
  if (task_.SumsPixels()) return part.sizes[M].number < part.sizes[N].number;
  // The first tensor is a GEMM's a, whose rows vary, or a filter, whose rows do not.
  return part.tensors[task_.convolution() == nullptr ? B : A] == 0;
}

// A convolution may need 8 kernels in all. Copies, the filling of gaps and the sum after split-K
// are among them, and where n varies, a tiling may have one for each width of store.
Outlines WarpSpecializedStrategy::OutlinesFor(std::int64_t m, std::int64_t n) const {
  const auto& sizes = MainPart().sizes;
  const bool has_copies = task_.repack != Repack::None;
  if (task_.convolution() == nullptr)
    return sizes[Batch].Is(1) ? OutlinesForGemm(n, BytesOfK()) : OutlinesForBatchedGemm();
  if (!task_.SumsPixels() && IsTransposed() && !HidesNarrowStores())
    return OutlinesForChannelsFirst(n, CanHaveHalo());
  if (n >= 256 && IsWidelyDilated(*task_.convolution()))
    return OutlinesForDilated(task_.SumsPixels());
  if (task_.SumsPixels()) {
    const Outlines outlines = OutlinesForWeights(sizes[Batch].number * m * n);
    // Smaller batches need the tiled kernels as well.
    if (sums_images_) return AtMost(2, outlines);
    if (has_copies) return AtMost(5, outlines);
    // With the channels first, images that TMA cannot read need other kernels.
    return AtMost(IsChannelsLast(task_.convolution()->x) ? 7 : 3, outlines);
  }
  if (IsTransposed()) return OutlinesForLongChannelsFirst(n);
  const Outlines outlines = OutlinesForChannelsLast(n, BytesOfK());
  if (has_copies) return AtMost(4, outlines);
  return AtMost(task_.decomposition.has_gaps ? 6 : 7, outlines);
}

WarpSpecializedTuning WarpSpecializedStrategy::FitSides(const Outline& outline, std::int64_t m,
                                                        std::int64_t n) const {
  // One warpgroup promotes its sums while the other multiplies, so they cannot take turns.
  WarpSpecializedTuning tuning{
      .m = outline.m,
      .ping_pong_consumers = outline.Has(Outline::PingPong) && !Promotes() ? 2 : 1,
      .has_halo = outline.Has(Outline::Halo) && CanHaveHalo()};
  if (task_.SumsPixels() && tuning.has_halo && SideForRowOfTaps() > Tuning::kMaxTile)
    tuning.has_halo = false;
  if (task_.SumsPixels() && tuning.has_halo) {
    // The image's side holds one row of the filter.
    const auto& filter = task_.convolution()->w.dims;
    const int side = SideForRowOfTaps();
    const bool is_m = (channel_role_ == N) == IsTransposed();
    (is_m ? m : n) = task_.Taps() / filter.back() * side;
    tuning.m = is_m ? side : FitSide(m, outline.m, side);
    tuning.n = is_m ? FitSide(n, outline.n, side) : side;
  } else {
    if (task_.SumsPixels()) tuning.m = FitSide(m, outline.m, outline.n);
    tuning.n = FitSide(n, outline.n, tuning.m);
  }

  const std::int64_t tiles_m = CeilDiv(m, tuning.m);
  const std::int64_t tiles_n = CeilDiv(n, tuning.n);
  if (outline.Has(Outline::ClusterN) && tiles_n % 2 == 0) {
    tuning.cluster_n = 2;
  } else if (outline.Has(Outline::ClusterM) && (!task_.SumsPixels() || tiles_m % 2 == 0)) {
    tuning.cluster_m = 2;
  }
  const bool fills_device =
      task_.SumsPixels() &&
      2 * MainPart().sizes[Batch].number * tiles_m * tiles_n > task_.options.compute_units;
  if (outline.Has(Outline::SplitK) && task_.options.allows_workspace && !fills_device)
    tuning.split_k = 2;
  return tuning;
}

std::vector<WarpSpecializedTuning> WarpSpecializedStrategy::Defaults() const {
  Contraction part = MainPart();
  if (CanMergeTaps(part)) MergeTaps(part);
  if (has_window_ && !sums_images_ &&
      part.Innermost(channel_role_)->extent.value.number < ShortestLine())
    return {};
  const bool is_transposed = IsTransposed();
  const std::int64_t m = part.sizes[is_transposed ? N : M].number;
  const std::int64_t n = part.sizes[is_transposed ? M : N].number;

  std::vector<WarpSpecializedTuning> tunings;
  for (const Outline& outline : OutlinesFor(m, n)) {
    WarpSpecializedTuning tuning = FitSides(outline, m, n);
    if (is_transposed) tuning = Transposed(tuning);
    tuning.k = DefaultDepthFor(tuning);
    if (!FitWaves(tuning)) continue;
    tuning.is_resident = outline.Has(Outline::Resident);
    if (!FitStages(tuning) && !(std::exchange(tuning.is_resident, false) && FitStages(tuning)))
      continue;
    // Of all that an outline sets, only a halo changes what TMA is asked to map.
    const bool is_known =
        std::ranges::count(tunings, tuning.has_halo, &WarpSpecializedTuning::has_halo) != 0;
    const bool may_differ = parts_.size() > 1 && task_.options.specializes;
    if ((!is_known || may_differ) && WhyInvalid(tuning)) continue;
    if (std::ranges::count(tunings, tuning) == 0) tunings.push_back(tuning);
  }
  return tunings;
}

WarpSpecializedTuning WarpSpecializedStrategy::Choose(
    const std::vector<WarpSpecializedTuning>& defaults) const {
  std::multimap<double, WarpSpecializedTuning> by_cost;
  for (WarpSpecializedTuning tuning : defaults) {
    if (tuning.split_k > 1) tuning.split_k = std::max(2, SplitKFor(tuning));
    by_cost.emplace(EstimateNanoseconds(tuning), tuning);
  }
  for (const auto& [cost, tuning] : by_cost) {
    if (!WhyInvalid(tuning)) return tuning;
  }
  return defaults.front();  // Valid, with its split as it was.
}

}  // namespace kiln
