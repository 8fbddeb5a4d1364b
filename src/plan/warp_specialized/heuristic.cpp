// The default tunings, and the space around them.

#include "plan/warp_specialized/strategy.hpp"

#include <algorithm>
#include <map>

namespace kiln {
namespace {

constexpr int kLeastStepsInWgmmaSlice = 4;

constexpr int kMostResidentBytesOfK = 512;
constexpr int kLongBytesOfK = 4096;
constexpr int kFewestStages = 3;
constexpr int kMostTilesAhead = 4;

/// It trades padding against the reuse that a larger side brings.
std::int64_t CostOfSide(std::int64_t extent, int side) {
  constexpr int kOverhead = 32;
  return CeilDiv(extent, side) * (side + kOverhead);
}

int FitSide(std::int64_t extent, std::initializer_list<int> sides = {128, 96, 64, 32, 16}) {
  return std::ranges::min(sides, {}, [&](int side) { return CostOfSide(extent, side); });
}

/// The best side past 128, or nothing if each would pad more than FitSide does.
std::optional<int> FitWideSide(std::int64_t extent) {
  const std::int64_t most = RoundUp(extent, FitSide(extent));
  std::vector sides{256, 224, 192, 160};
  std::erase_if(sides, [&](int side) { return RoundUp(extent, side) > most; });
  if (sides.empty()) return std::nullopt;
  return std::ranges::min(sides, {}, [&](int side) { return CostOfSide(extent, side); });
}

WarpSpecializedTuning Transposed(WarpSpecializedTuning tuning) {
  std::swap(tuning.m, tuning.n);
  std::swap(tuning.cluster_m, tuning.cluster_n);
  return tuning;
}

/// The resident form first, for where it fits.
std::vector<WarpSpecializedTuning> OrResident(const WarpSpecializedTuning& tuning) {
  std::vector alternatives{tuning, tuning};
  alternatives.front().is_resident = true;
  return alternatives;
}

bool MakesPairs(std::int64_t extent, int side) { return CeilDiv(extent, side) % 2 == 0; }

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

// The lists below have m for the extent that varies. They come from a search for the few tilings
// that lose least on the layers of bench/workloads/fitted.txt.

auto WarpSpecializedStrategy::RungsForGemm(std::int64_t fixed) const -> Rungs {
  const int side = FitSide(fixed);
  const int small = std::min(side, WarpSpecializedPipeline::kLeftRows);
  const int whole = FitSide(fixed, {128, 64});
  const int pairs = MakesPairs(fixed, whole) ? 2 : 1;
  Rungs rungs{LargeRung(fixed),
              {{.m = 192, .n = side, .cluster_n = MakesPairs(fixed, side) ? 2 : 1}},
              {{.m = 160, .n = whole, .cluster_n = pairs}},
              {{.m = 96, .n = whole}},
              {{.m = 64, .n = small, .ping_pong_consumers = 2}},
              {{.m = 32, .n = 64, .ping_pong_consumers = 2}},
              {{.m = 128, .n = whole, .split_k = 2, .cluster_n = pairs}},
              {{.m = 96, .n = whole, .split_k = 2, .cluster_m = 2}},
              {{.m = 16, .n = 128, .split_k = 2}}};
  if (side > small) rungs.push_back(OrResident({.m = 64, .n = side, .ping_pong_consumers = 2}));
  if (fixed <= 128) {
    rungs.push_back({{.m = 128, .n = small, .ping_pong_consumers = 2}});
    return rungs;
  }
  const int wide = FitSide(fixed, {256, 224, 192, 160});
  rungs.push_back({{.m = 128, .n = wide, .cluster_m = 2}});
  rungs.push_back({{.m = 128, .n = wide, .split_k = 2}});
  rungs.push_back({{.m = 64, .n = 64, .ping_pong_consumers = 2, .cluster_m = 2}});
  return rungs;
}

auto WarpSpecializedStrategy::RungsForPixels(std::int64_t fixed) const -> Rungs {
  const int side = FitSide(fixed);
  const int small = std::min(side, WarpSpecializedPipeline::kLeftRows);
  const auto with_pairs = [&](WarpSpecializedTuning tuning) {
    tuning.cluster_n = MakesPairs(fixed, tuning.n) ? 2 : 1;
    return tuning;
  };
  const auto taking_turns = [&](int m, int n, bool has_halo) {
    return with_pairs({.m = m, .n = n, .ping_pong_consumers = 2, .has_halo = has_halo});
  };
  const bool has_halo = CanHaveHalo();
  Rungs rungs{LargeRung(fixed), {taking_turns(64, small, false)}};
  if (side > small) {
    rungs.push_back(
        {with_pairs({.m = Promotes() ? 160 : 192, .n = side, .has_halo = PrefersHalo(side)})});
  }
  // With short sums, the writes of a wide tile have nothing to hide behind.
  if (const auto wide = FitWideSide(fixed); wide && BytesOfK() > kMostResidentBytesOfK) {
    const bool is_long = has_window_ && BytesOfK() > kLongBytesOfK;
    // Only the widest tells more than the rung before.
    rungs.insert(wide == 256 ? rungs.end() - 1 : rungs.end(),
                 {{.m = 128, .n = *wide, .cluster_m = is_long ? 2 : 1}});
  }
  rungs.push_back({taking_turns(128, small, has_halo)});
  rungs.push_back({{.m = 64, .n = small, .split_k = 2}});
  if (small > 32) rungs.push_back({with_pairs({.m = 64, .n = 32})});
  // For a layer that has room for more.
  if (side > small) rungs.push_back(OrResident({.m = 64, .n = side, .ping_pong_consumers = 2}));
  for (const int m : {160, 96}) rungs.push_back(OrResident(taking_turns(m, 64, has_halo)));
  return rungs;
}

bool WarpSpecializedStrategy::PrefersHalo(int side) const {
  return CanHaveHalo() && (side < 128 || task_.convolution()->w.dims.back() > 3);
}

std::vector<WarpSpecializedTuning> WarpSpecializedStrategy::LargeRung(std::int64_t fixed) const {
  const int side = FitSide(fixed);
  const int pairs = MakesPairs(fixed, side) ? 2 : 1;
  if (Promotes()) return {{.m = 128, .n = side, .cluster_m = 3 - pairs, .cluster_n = pairs}};
  WarpSpecializedTuning tuning{.m = side > 64 ? 128 : 192,
                               .n = side,
                               .ping_pong_consumers = 2,
                               .has_halo = PrefersHalo(side)};
  if (side == 64 && tuning.has_halo) tuning.m = 224;  // The longer, the less of it is margin.
  std::vector alternatives = OrResident(tuning);
  // With more tiles than two, the cache shares a convolution's image as well.
  if (fixed <= 2 * side) {
    alternatives.back().cluster_m = 3 - pairs;
    alternatives.back().cluster_n = pairs;
  } else if (task_.convolution() == nullptr) {
    alternatives.back().cluster_m = 2;
  }
  // A larger operand would leave the other too few stages.
  if (side == 128 && BytesOfK() > kMostResidentBytesOfK) return {alternatives.back()};
  return alternatives;
}

// With m for the larger extent. Only k varies, so a tile is always split or never.
auto WarpSpecializedStrategy::RungsForWeights(std::int64_t large, std::int64_t small) const
    -> Rungs {
  const std::int64_t units = task_.options.compute_units;
  const std::int64_t batch = MainPart().sizes[Batch].number;
  const auto rung = [&](int m, int n, std::int64_t rows) {
    const std::int64_t tiles = batch * CeilDiv(rows, m) * CeilDiv(small, n);
    const bool splits = 2 * tiles <= units && task_.options.allows_workspace;
    WarpSpecializedTuning tuning{.m = m, .n = n, .split_k = splits ? 2 : 1};
    // One round of 192 is for layers that memory does not limit.
    if (m == 192 && tiles <= units) return tuning;
    tuning.cluster_n = MakesPairs(small, n) ? 2 : 1;
    tuning.cluster_m = tuning.cluster_n == 1 && MakesPairs(rows, m) ? 2 : 1;
    return tuning;
  };

  const int side = FitSide(small);
  std::vector tunings{rung(64, side, large), rung(128, side, large), rung(192, side, large),
                      small % 256 == 0 ? rung(128, 256, large) : rung(256, side, large)};
  if (side > WarpSpecializedPipeline::kLeftRows) {
    for (const int m : {64, 192}) tunings.push_back(rung(m, 64, large));
  }
  if (CanHaveHalo() && MainPart().sizes[channel_role_].number == large &&
      SideForRowOfTaps() >= WarpSpecializedPipeline::kLeftRows) {
    const auto& filter = task_.convolution()->w.dims;
    const std::int64_t rows_of_taps = large / (filter[1] * filter.back());
    tunings.push_back(rung(SideForRowOfTaps(), side, rows_of_taps * SideForRowOfTaps()));
    WarpSpecializedTuning& with_halo = tunings.back();
    with_halo.has_halo = true;
    // One side must be WGMMA's left one.
    if (with_halo.m % WarpSpecializedPipeline::kLeftRows != 0)
      with_halo.n = static_cast<int>(RoundUp(side, WarpSpecializedPipeline::kLeftRows));
  }
  Rungs rungs;
  for (const WarpSpecializedTuning& tuning : tunings) {
    if (tuning.m <= RoundUp(large, WarpSpecializedPipeline::kLeftRows)) rungs.push_back({tuning});
  }
  return rungs;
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
  const bool is_gemm = task_.convolution() == nullptr;
  Rungs rungs = is_gemm              ? RungsForGemm(small)
                : task_.SumsPixels() ? RungsForWeights(large, small)
                                     : RungsForPixels(small);
  if (!is_gemm && !task_.SumsPixels()) {
    // A second width of store, the copies and the filling of gaps count against a layer's few.
    const std::size_t most = part.sizes[N].varies           ? 3
                             : task_.repack != Repack::None ? 4
                             : task_.decomposition.has_gaps ? 6
                                                            : 7;
    rungs.resize(std::min(rungs.size(), most));
  }

  std::vector<WarpSpecializedTuning> tunings;
  for (const std::vector<WarpSpecializedTuning>& alternatives : rungs) {
    for (WarpSpecializedTuning tuning : alternatives) {
      if (is_transposed) tuning = Transposed(tuning);
      // One warpgroup promotes its sums while the other multiplies, so they cannot take turns.
      if (Promotes()) tuning.ping_pong_consumers = 1;
      tuning.k = DefaultDepthFor(tuning);
      if ((tuning.split_k > 1 && !task_.options.allows_workspace) || !FitWaves(tuning) ||
          !FitStages(tuning))
        continue;
      // Of all that a rung sets, only a halo changes what TMA is asked to map.
      const bool is_known =
          std::ranges::count(tunings, tuning.has_halo, &WarpSpecializedTuning::has_halo) != 0;
      if (!is_known && WhyInvalid(tuning)) continue;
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
