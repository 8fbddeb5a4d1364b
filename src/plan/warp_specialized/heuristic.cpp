// Completes a tuning from its tile, and lists those that a search tries.

#include "plan/warp_specialized/strategy.hpp"

#include <algorithm>
#include <map>

namespace kiln {
namespace {

constexpr int kLeastStepsInWgmmaSlice = 4;
constexpr int kFewestStages = 3;
constexpr int kMostTilesAhead = 4;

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
  const bool has_groups = task_.convolution() != nullptr && !MainPart().sizes[Batch].Is(1);
  if (shortest == WidestLine() || has_groups || !FitWaves(tuning)) return shortest;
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
    std::vector<int> extents(kSides.begin(), kSides.end());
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
