// The default tunings, and the space around them.

#include "plan/warp_specialized/strategy.hpp"

#include <algorithm>
#include <map>

namespace kiln {
namespace {

constexpr int kLeastStepsInWgmmaSlice = 4;
constexpr int kFewestStages = 3;
constexpr int kMostTilesAhead = 4;

WarpSpecializedTuning Transposed(WarpSpecializedTuning tuning) {
  std::swap(tuning.m, tuning.n);
  std::swap(tuning.cluster_m, tuning.cluster_n);
  return tuning;
}

}  // namespace

int WarpSpecializedStrategy::DepthFor(const WarpSpecializedTuning& tuning) const {
  if (task_.SumsPixels()) return WidestLine();
  if (tuning.has_halo || !CanMergeTaps(MainPart())) return LineAlong(MainPart(), K, WidestLine());
  Contraction merged = MainPart();
  MergeTaps(merged);
  return LineAlong(merged, K, WidestLine());
}

// A short line takes TMA as long as a whole one, so some padding pays.
int WarpSpecializedStrategy::DefaultDepthFor(WarpSpecializedTuning tuning) const {
  const int shortest = tuning.k = DepthFor(tuning);
  if (shortest == WidestLine() || !MainPart().sizes[Batch].Is(1) || !FitWaves(tuning))
    return shortest;
  const auto padded_to = [&](int depth) {
    tuning.k = depth;
    return RoundUp(Arrange(tuning, MainPart()).contraction.sizes[K].number, depth);
  };
  const std::int64_t least = padded_to(shortest);
  const std::int64_t most = least + least / (shortest == ShortestLine() ? 3 : 4);
  int depth = WidestLine();
  while (padded_to(depth) > most) depth /= 2;
  return depth;
}

bool WarpSpecializedStrategy::FitWaves(WarpSpecializedTuning& tuning) const {
  // The wider the right operand, the less is read from LDS for each product.
  std::optional<std::pair<int, WarpSpecializedTuning>> best;
  for (const auto& [waves_m, waves_n] : {std::pair(2, 1), {1, 2}, {1, 1}}) {
    for (const bool is_swapped : {false, true}) {
      tuning.waves_m = waves_m;
      tuning.waves_n = waves_n;
      tuning.is_swapped = is_swapped;
      const int width = RightRows(tuning);
      if ((!best || width > best->first) && !WhyMisshapen(tuning)) best = {width, tuning};
    }
  }
  if (best) tuning = best->second;
  return best.has_value();
}

bool WarpSpecializedStrategy::FitStages(WarpSpecializedTuning& tuning) const {
  KernelSpec spec = Arrange(tuning, MainPart());
  // Workgroups that read the same rows fall out of step if they can run far ahead.
  const bool has_siblings =
      tuning.is_resident &&
      !spec.grid.extents[spec.grid.is_m_fastest ? Grid::OfM : Grid::OfN].value.Is(1);
  tuning.stages = static_cast<int>(std::min<std::int64_t>(
      kMaxStages, has_siblings ? kMostTilesAhead * spec.steps.number : kMaxStages));
  for (; tuning.stages >= kFewestStages; --tuning.stages) {
    ArrangeLds(tuning, spec);
    if (std::cmp_less_equal(spec.lds_bytes, task_.options.target.limits().lds_bytes))
      return !WhyUnfit(tuning, spec);
  }
  return false;
}

int WarpSpecializedStrategy::SplitKFor(const WarpSpecializedTuning& tuning) const {
  WarpSpecializedTuning whole = tuning;
  whole.split_k = 1;
  const KernelSpec spec = Arrange(whole, MainPart());
  const std::int64_t wanted =
      task_.options.compute_units / (spec.grid.count.number * spec.grid.ClusterSize());
  const std::int64_t possible = spec.steps.number / kLeastStepsInWgmmaSlice;
  return Tuning::NearestSplitK(std::min(wanted, possible));
}

std::vector<WarpSpecializedTuning> WarpSpecializedStrategy::Defaults() const {
  Contraction part = MainPart();
  if (CanMergeTaps(part)) MergeTaps(part);
  if (has_window_ && !sums_images_ &&
      part.Innermost(channel_role_)->extent.value.number < ShortestLine())
    return {};
  const bool is_transposed = part.sizes[M].Rank() < part.sizes[N].Rank();
  const std::int64_t large = part.sizes[is_transposed ? N : M].number;
  const std::int64_t small = part.sizes[is_transposed ? M : N].number;
  const Candidates candidates = task_.convolution() == nullptr ? CandidatesForGemm(small)
                                : task_.SumsPixels()           ? CandidatesForWeights(large, small)
                                                               : CandidatesForPixels(small);

  std::vector<WarpSpecializedTuning> tunings;
  for (const Alternatives& alternatives : candidates) {
    for (WarpSpecializedTuning tuning : alternatives) {
      if (is_transposed) tuning = Transposed(tuning);
      // One warpgroup promotes its sums while the other multiplies, so they cannot take turns.
      if (Promotes()) tuning.ping_pong_consumers = 1;
      tuning.k = DefaultDepthFor(tuning);
      if ((tuning.split_k > 1 && !task_.options.allows_workspace) || !FitWaves(tuning) ||
          !FitStages(tuning))
        continue;
      // Of all that a candidate sets, only a halo changes what TMA is asked to map.
      const bool is_known =
          std::ranges::count(tunings, tuning.has_halo, &WarpSpecializedTuning::has_halo) != 0;
      const bool may_differ = parts_.size() > 1 && task_.options.specializes;
      if ((!is_known || may_differ) && WhyInvalid(tuning)) continue;
      if (std::ranges::count(tunings, tuning) == 0) tunings.push_back(tuning);
      break;
    }
  }
  // Fetching the image once for a row of taps beats any other tile, if slices can fill the device.
  if (task_.SumsPixels() && task_.options.allows_workspace && !tunings.empty() &&
      tunings.back().has_halo)
    return {tunings.back()};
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

std::vector<WarpSpecializedTuning> WarpSpecializedStrategy::Space() const {
  constexpr std::size_t kMostTunings = 128;
  std::multimap<double, WarpSpecializedTuning> by_cost;
  const auto add = [&](WarpSpecializedTuning tuning) {
    if (!FitWaves(tuning) || !FitStages(tuning)) return;
    by_cost.emplace(EstimateNanoseconds(tuning), tuning);
    if (!task_.options.allows_workspace || tuning.ping_pong_consumers > 1 || tuning.is_resident)
      return;
    tuning.split_k = SplitKFor(tuning);
    if (tuning.split_k > 1 && FitStages(tuning))
      by_cost.emplace(EstimateNanoseconds(tuning), tuning);
  };
  const auto add_variants = [&](WarpSpecializedTuning tuning) {
    for (const auto& [cluster_m, cluster_n] : {std::pair(1, 1), {2, 1}, {1, 2}}) {
      tuning.cluster_m = cluster_m;
      tuning.cluster_n = cluster_n;
      for (const bool has_halo : {false, true}) {
        for (const bool is_resident : {false, true}) {
          tuning.has_halo = has_halo;
          tuning.is_resident = is_resident;
          tuning.k = DepthFor(tuning);
          add(tuning);
          if (std::exchange(tuning.k, WidestLine()) < WidestLine()) add(tuning);
        }
      }
    }
  };
  const auto sides = [&](Role role) {
    std::vector<int> extents{16, 32, 64, 96, 128, 160, 192, 224, 256};
    const std::int64_t most =
        RoundUp(MainPart().sizes[role].number, WarpSpecializedPipeline::kLeftRows);
    std::erase_if(extents, [&](int extent) { return extent > most; });
    return extents;
  };
  for (const int m : sides(M)) {
    for (const int n : sides(N)) {
      for (const int ping_pong_consumers : {1, 2})
        add_variants({.m = m, .n = n, .ping_pong_consumers = ping_pong_consumers});
    }
  }
  std::vector<WarpSpecializedTuning> space;
  for (const auto& [cost, tuning] : by_cost) {
    if (space.size() < kMostTunings && !WhyInvalid(tuning)) space.push_back(tuning);
  }
  return space;
}

}  // namespace kiln
