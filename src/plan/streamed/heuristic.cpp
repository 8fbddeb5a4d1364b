// The default tunings, and the space around them.

#include "plan/streamed/streamed.hpp"

#include <algorithm>
#include <map>

namespace kiln {
namespace {

constexpr int kLeastStepsInStreamedSlice = 4;

constexpr int kMostResidentK = 256;
constexpr int kLongK = 2048;
constexpr int kFewestStages = 3;
constexpr int kMostTilesAhead = 4;

/// It trades padding against the reuse that a larger side brings.
std::int64_t CostOfSide(std::int64_t extent, int side) {
  constexpr int kOverhead = 32;
  return CeilDiv(extent, side) * (side + kOverhead);
}

/// The best side up to 128.
int FitSide(std::int64_t extent) {
  return std::ranges::min({128, 96, 64, 32, 16}, {},
                          [&](int side) { return CostOfSide(extent, side); });
}

/// The same past 128, or nothing if each would pad more than FitSide does.
std::optional<int> FitWideSide(std::int64_t extent) {
  const std::int64_t most = RoundUp(extent, FitSide(extent));
  std::vector sides{256, 224, 192, 160};
  std::erase_if(sides, [&](int side) { return RoundUp(extent, side) > most; });
  if (sides.empty()) return std::nullopt;
  return std::ranges::min(sides, {}, [&](int side) { return CostOfSide(extent, side); });
}

Tuning Transposed(Tuning tuning) {
  std::swap(tuning.m, tuning.n);
  std::swap(tuning.cluster_m, tuning.cluster_n);
  return tuning;
}

bool MakesPairs(std::int64_t extent, int side) { return CeilDiv(extent, side) % 2 == 0; }

}  // namespace

int Streamed::DepthFor(const Tuning& tuning) const {
  if (task_.SumsPixels()) return kWidestLine;
  if (tuning.has_halo || !CanMergeTaps(MainPart())) return LineAlong(MainPart(), K, kWidestLine);
  Contraction merged = MainPart();
  MergeTaps(merged);
  return LineAlong(merged, K, kWidestLine);
}

bool Streamed::FitWaves(Tuning& tuning) const {
  tuning.instruction = kInstruction;
  // The wider the right operand, the less is read from LDS for each product.
  std::optional<std::pair<int, Tuning>> best;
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

bool Streamed::FitStages(Tuning& tuning) const {
  KernelSpec spec = Arrange(tuning, MainPart());
  // Groups that read the same rows fall out of step if they can run far ahead.
  const bool has_siblings =
      tuning.is_resident &&
      !spec.grid.digits[spec.grid.is_m_fastest ? Grid::OfM : Grid::OfN].value.Is(1);
  tuning.stages = static_cast<int>(std::min<std::int64_t>(
      kMaxStages, has_siblings ? kMostTilesAhead * spec.steps.number : kMaxStages));
  for (; tuning.stages >= kFewestStages; --tuning.stages) {
    ArrangeLds(tuning, spec);
    if (std::cmp_less_equal(spec.lds_bytes, task_.options.target.limits().lds_bytes))
      return !WhyUnfit(tuning, spec);
  }
  return false;
}

int Streamed::SplitFor(const Tuning& tuning) const {
  Tuning whole = tuning;
  whole.split = 1;
  const KernelSpec spec = Arrange(whole, MainPart());
  const std::int64_t wanted =
      task_.options.compute_units / (spec.grid.count.number * spec.grid.ClusterSize());
  const std::int64_t possible = spec.steps.number / kLeastStepsInStreamedSlice;
  return Tuning::NearestSplit(std::min(wanted, possible));
}

// With m for the extent that varies, and the more telling first.
std::vector<std::vector<Tuning>> Streamed::RungsForAnySize(std::int64_t fixed) const {
  const int side = FitSide(fixed);
  const int small = std::min(side, Streaming::kLeftRows);
  const bool has_halo = CanHaveHalo() && (side < 128 || task_.convolution()->w.dims.back() > 3);
  const int pairs = MakesPairs(fixed, side) ? 2 : 1;
  Tuning teams{.m = side > 64 ? 128 : 192, .n = side, .teams = 2, .has_halo = has_halo};
  if (side == 64 && has_halo) teams.m = 224;  // The longer, the less of it is margin.
  Tuning resident = teams;
  resident.is_resident = true;
  Tuning shared = teams;
  // With more tiles than two, the cache does the sharing as well.
  if (fixed <= 2 * side) {
    shared.cluster_m = 3 - pairs;
    shared.cluster_n = pairs;
  }
  std::vector<std::vector<Tuning>> rungs{{resident, shared},
                                         {{.m = 64, .n = small, .cluster_m = 2}}};
  // A larger operand would leave the other too few stages.
  if (side == 128 && MainPart().sizes[K].number > kMostResidentK) rungs[0] = {shared};
  if (side > Streaming::kLeftRows)
    rungs.push_back({{.m = 192, .n = side, .cluster_n = pairs, .has_halo = has_halo}});
  if (const auto wide = FitWideSide(fixed)) {
    const bool is_long = has_window_ && MainPart().sizes[K].number > kLongK;
    // Only the widest tells more than the rung before.
    rungs.insert(wide == 256 ? rungs.end() - 1 : rungs.end(),
                 {{.m = 128, .n = *wide, .cluster_m = is_long ? 2 : 1}});
  }
  rungs.push_back({{.m = 128, .n = small}});
  rungs.push_back({{.m = 64, .n = small, .split = 2}});
  if (task_.convolution() == nullptr) {
    rungs.push_back({{.m = 32, .n = 64}});
    rungs.push_back({{.m = 16, .n = 128, .split = 2}});
  }
  return rungs;
}

// With m for the larger extent. Only k varies, so a tile is always split or never.
std::vector<std::vector<Tuning>> Streamed::RungsForWeights(std::int64_t large,
                                                           std::int64_t small) const {
  const std::int64_t units = task_.options.compute_units;
  const std::int64_t batch = MainPart().sizes[Batch].number;
  const auto rung = [&](int m, int n, std::int64_t rows) {
    const std::int64_t tiles = batch * CeilDiv(rows, m) * CeilDiv(small, n);
    const bool splits = 2 * tiles <= units && task_.options.allows_workspace;
    Tuning tuning{.m = m, .n = n, .split = splits ? 2 : 1};
    // One round of 192 is for layers that memory does not limit.
    if (m == 192 && tiles <= units) return tuning;
    tuning.cluster_n = MakesPairs(small, n) ? 2 : 1;
    tuning.cluster_m = tuning.cluster_n == 1 && MakesPairs(rows, m) ? 2 : 1;
    return tuning;
  };

  const int side = FitSide(small);
  std::vector tunings{rung(64, side, large), rung(128, side, large), rung(192, side, large),
                      small % 256 == 0 ? rung(128, 256, large) : rung(256, side, large)};
  if (CanHaveHalo() && MainPart().sizes[channel_role_].number == large &&
      SideForRowOfTaps() >= Streaming::kLeftRows) {
    const auto& filter = task_.convolution()->w.dims;
    const std::int64_t rows_of_taps = large / (filter[1] * filter.back());
    tunings.push_back(rung(SideForRowOfTaps(), side, rows_of_taps * SideForRowOfTaps()));
    tunings.back().has_halo = true;
  }
  std::vector<std::vector<Tuning>> rungs;
  for (const Tuning& tuning : tunings) {
    if (tuning.m <= RoundUp(large, Streaming::kLeftRows)) rungs.push_back({tuning});
  }
  return rungs;
}

std::vector<Tuning> Streamed::Defaults() const {
  Contraction part = MainPart();
  if (CanMergeTaps(part)) MergeTaps(part);
  if (has_window_ && part.Innermost(channel_role_)->extent.value.number < Streaming::kDepth)
    return {};
  const bool is_transposed = part.sizes[M].Rank() < part.sizes[N].Rank();
  const std::int64_t large = part.sizes[is_transposed ? N : M].number;
  const std::int64_t small = part.sizes[is_transposed ? M : N].number;
  auto rungs = task_.SumsPixels() ? RungsForWeights(large, small) : RungsForAnySize(small);
  // The copies' kernels, and a second width of store, count against a layer's few.
  constexpr std::size_t kFewRungs = 3;
  if (!task_.SumsPixels() && (part.sizes[N].varies || task_.repack != Repack::None))
    rungs.resize(kFewRungs);

  std::vector<Tuning> tunings;
  for (const std::vector<Tuning>& alternatives : rungs) {
    for (Tuning tuning : alternatives) {
      if (is_transposed) tuning = Transposed(tuning);
      tuning.k = DepthFor(tuning);
      if ((tuning.split > 1 && !task_.options.allows_workspace) || !FitWaves(tuning) ||
          !FitStages(tuning))
        continue;
      // Of all that a rung sets, only a halo changes what the copy engine is asked to map.
      const bool is_known = std::ranges::count(tunings, tuning.has_halo, &Tuning::has_halo) != 0;
      if (!is_known && WhyInvalid(tuning)) continue;
      tunings.push_back(tuning);
      break;
    }
  }
  // Fetching the image once for a row of taps beats any other tile, if slices can fill the device.
  if (task_.SumsPixels() && task_.options.allows_workspace && !tunings.empty() &&
      tunings.back().has_halo)
    return {tunings.back()};
  return tunings;
}

Tuning Streamed::Choose(const std::vector<Tuning>& defaults) const {
  std::multimap<double, Tuning> by_cost;
  for (Tuning tuning : defaults) {
    if (tuning.split > 1) tuning.split = std::max(2, SplitFor(tuning));
    by_cost.emplace(EstimateNanoseconds(tuning), tuning);
  }
  for (const auto& [cost, tuning] : by_cost) {
    if (!WhyInvalid(tuning)) return tuning;
  }
  return defaults.front();  // Valid, with its split as it was.
}

std::vector<Tuning> Streamed::Space() const {
  constexpr std::size_t kMostTunings = 128;
  std::multimap<double, Tuning> by_cost;
  const auto add = [&](Tuning tuning) {
    if (!FitWaves(tuning) || !FitStages(tuning)) return;
    by_cost.emplace(EstimateNanoseconds(tuning), tuning);
    if (!task_.options.allows_workspace || tuning.teams > 1 || tuning.is_resident) return;
    tuning.split = SplitFor(tuning);
    if (tuning.split > 1 && FitStages(tuning)) by_cost.emplace(EstimateNanoseconds(tuning), tuning);
  };
  const auto add_variants = [&](Tuning tuning) {
    for (const auto& [cluster_m, cluster_n] : {std::pair(1, 1), {2, 1}, {1, 2}}) {
      tuning.cluster_m = cluster_m;
      tuning.cluster_n = cluster_n;
      for (const bool has_halo : {false, true}) {
        for (const bool is_resident : {false, true}) {
          tuning.has_halo = has_halo;
          tuning.is_resident = is_resident;
          tuning.k = DepthFor(tuning);
          add(tuning);
          // A short line takes the copy engine as long as a whole one, so padding may pay.
          if (std::exchange(tuning.k, kWidestLine) < kWidestLine) add(tuning);
        }
      }
    }
  };
  const auto sides = [&](Role role) {
    std::vector<int> extents{16, 32, 64, 96, 128, 160, 192, 224, 256};
    const std::int64_t most = RoundUp(MainPart().sizes[role].number, Streaming::kLeftRows);
    std::erase_if(extents, [&](int extent) { return extent > most; });
    return extents;
  };
  for (const int m : sides(M)) {
    for (const int n : sides(N)) {
      for (const int teams : {1, 2}) add_variants({.m = m, .n = n, .teams = teams});
    }
  }
  std::vector<Tuning> space;
  for (const auto& [cost, tuning] : by_cost) {
    if (space.size() < kMostTunings && !WhyInvalid(tuning)) space.push_back(tuning);
  }
  return space;
}

}  // namespace kiln
