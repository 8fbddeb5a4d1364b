// The default tuning, and the space around it.

#include "plan/interleaved/strategy.hpp"

#include <map>
#include <ranges>

namespace kiln {
namespace {

constexpr int kLeastSide = 32;
constexpr int kUsualSide = 128;
constexpr int kShortestSlice = 4;
constexpr std::size_t kSpaceSize = 128;

/// A tile: along the extent that varies, and along the other.
struct Sides {
  int along;
  int across;
};

// The first of each serves any size. The others trade reuse against a grid that fills its rounds.
constexpr std::array kCdnaTiles =
    std::to_array<Sides>({{128, 128}, {224, 256}, {192, 256}, {192, 128}, {160, 128}});
constexpr std::array kDirectTiles =
    std::to_array<Sides>({{256, 128}, {256, 256}, {192, 256}, {128, 128}});
constexpr std::array kRdnaTiles = std::to_array<Sides>({{128, 128}, {96, 128}});

/// No longer than it need be to cover a compiled-in extent.
int FitSide(int side, Scalar extent) {
  if (extent.varies) return side;
  while (side % 64 == 0 && side / 2 >= extent.number) side /= 2;
  return side;
}

}  // namespace

std::optional<InterleavedTuning> Interleaved::TuningForTile(int m, int n) const {
  const int depth_bytes = instruction_.family == Family::Wmma ? 64 : 128;
  // With direct loads, LLVM shuffles accumulators between the register files past 128 of them.
  const int direct_waves = m * n > kUsualSide * kUsualSide ? 8 : 4;
  const int most_stages = direct_waves == 8 ? 3 : 2;  // Two smaller workgroups share a unit.
  for (const auto& [stages, waves] :
       {std::pair(most_stages, direct_waves), {2, direct_waves}, {1, 4}, {1, 8}}) {
    if (waves == 8 && stages == 1 && instruction_.family == Family::Mfma) break;
    const int waves_m = m >= 4 * n || (waves == 8 && m > n) ? 4 : n >= 4 * m && waves == 4 ? 1 : 2;
    InterleavedTuning tuning{instruction_.Name(), m,     n, depth_bytes / element_bytes_, waves_m,
                             waves / waves_m,     stages};
    if (task_.SumsPixels() && task_.options.allows_workspace) {
      while (!FitsBuffers(tuning) && tuning.split_k < Tuning::kMaxSplitK) tuning.split_k *= 2;
    }
    if (!WhyInvalid(tuning)) return tuning;
  }
  return std::nullopt;
}

std::vector<InterleavedTuning> Interleaved::Defaults() const {
  const auto& sizes = task_.decomposition.parts[main_part_].sizes;
  const auto is_narrow = [](Scalar size) { return !size.varies && size.number <= kLeastSide / 2; };
  if (is_narrow(sizes[M]) || is_narrow(sizes[N])) return {};
  // Only some sizes could do without the copies, and they would double a strided layer's kernels.
  if (task_.repack == Repack::None && sizes[N].varies && task_.decomposition.has_gaps) return {};

  std::vector<InterleavedTuning> tunings;
  const auto add = [&](Sides sides) {
    if (sizes[N].Rank() > sizes[M].Rank()) std::swap(sides.along, sides.across);
    const int m = FitSide(sides.along, sizes[M]);
    const int n = FitSide(sides.across, sizes[N]);
    // A transposed side needs a whole line.
    auto tuning = TuningForTile(m, n);
    if (!tuning) tuning = TuningForTile(m == kLeastSide ? 2 * m : m, n == kLeastSide ? 2 * n : n);
    if (tuning && std::ranges::count(tunings, *tuning) == 0) tunings.push_back(*tuning);
  };
  std::span<const Sides> tiles = kCdnaTiles;
  if (HasLoadsToLds()) tiles = kDirectTiles;
  if (instruction_.family == Family::Wmma) tiles = kRdnaTiles;

  if (task_.SumsPixels()) {
    // Split-K fills the grid, so the widest tile that the weights fill is enough.
    const auto fills = [&](Role role) {
      return RoundUp(sizes[role].number, 256) * 7 <= sizes[role].number * 8;
    };
    if (instruction_.family == Family::Mfma) {
      if (fills(M) && fills(N) && HasLoadsToLds()) add({256, 256});
      if (tunings.empty() && fills(sizes[N].Rank() > sizes[M].Rank() ? N : M))
        add({256, kUsualSide});
    }
    if (tunings.empty()) add(tiles.front());
  } else {
    // A channels-first layer has kernels enough, with its copies and two widths of store.
    const bool is_channels_first =
        sizes[N].varies || (task_.repack == Repack::Channels && task_.convolution() != nullptr);
    std::ranges::for_each(tiles.first(is_channels_first ? 1 : tiles.size()), add);
  }
  if (tunings.empty()) return {};
  const std::size_t whole_tiles = tunings.size();
  if (task_.convolution() == nullptr) {
    for (const int rows : {2 * kLeastSide, kLeastSide}) add({rows, kUsualSide});
  }

  const bool is_long = sizes[K].varies || sizes[K].number >= 2 * kShortestSlice * tunings[0].k;
  for (std::size_t index = 0, count = tunings.size(); index < count; ++index) {
    InterleavedTuning split = tunings[index];
    if (!is_long || !task_.options.allows_workspace || split.split_k > 1 ||
        (index > 0 && index < whole_tiles))
      continue;
    split.split_k = 2;
    if (!WhyInvalid(split)) tunings.push_back(split);
  }
  return tunings;
}

InterleavedTuning Interleaved::WithBestSplit(InterleavedTuning tuning) const {
  const std::int64_t least = tuning.split_k;
  const std::int64_t most = CeilDiv(task_.MainPart().sizes[K].number, tuning.k) / kShortestSlice;
  std::optional<InterleavedTuning> best;
  for (const std::int64_t rounds : {1, 2, 4}) {
    const std::int64_t filling = rounds * task_.options.compute_units / WorkgroupCount(tuning);
    tuning.split_k = Tuning::NearestSplitK(std::max(least, std::min(filling, most)));
    if (!best || (tuning != *best && EstimateCycles(tuning) < EstimateCycles(*best))) best = tuning;
  }
  return *best;
}

InterleavedTuning Interleaved::Choose(const std::vector<InterleavedTuning>& defaults) const {
  const auto& sizes = task_.MainPart().sizes;
  // A small tile waits for LDS or memory most of the time, so it is only for a small extent.
  const bool is_large = std::min(sizes[M].number, sizes[N].number) >= Tuning::kMaxTile;
  const int least_results = kUsualSide * (HasLoadsToLds() ? 2 * kUsualSide : 96);
  InterleavedTuning best = defaults.front();
  double least_cycles = HUGE_VAL;
  for (InterleavedTuning tuning : defaults) {
    if (is_large && tuning.m * tuning.n < least_results) continue;
    if (tuning.split_k > 1) tuning = WithBestSplit(tuning);
    if (const double cycles = EstimateCycles(tuning); cycles < least_cycles) {
      least_cycles = cycles;
      best = tuning;
    }
  }
  return best;
}

std::vector<InterleavedTuning> Interleaved::Space() const {
  const auto& sizes = task_.MainPart().sizes;
  std::multimap<double, InterleavedTuning> by_cost;
  const auto add = [&](InterleavedTuning tuning) {
    // Among 64 banks, a 16-bit tile that is transposed in registers has conflicts.
    if (tuning.stages == 1 && element_bytes_ == 2 && HasLoadsToLds()) return;
    if (!WhyInvalid(tuning)) by_cost.emplace(EstimateCycles(tuning), tuning);
    tuning.split_k = 2;
    if (!task_.options.allows_workspace || sizes[K].number < 2 * kShortestSlice * tuning.k ||
        WorkgroupCount(tuning) > 2 * task_.options.compute_units || WhyInvalid(tuning))
      return;
    tuning = WithBestSplit(tuning);
    by_cost.emplace(EstimateCycles(tuning), tuning);
  };
  const auto longest = [&](Role role) {
    return std::min<std::int64_t>(RoundUp(sizes[role].number, 64), Tuning::kMaxTile);
  };
  for (int m = kLeastSide; m <= longest(M); m += kLeastSide) {
    for (int n = kLeastSide; n <= longest(N); n += kLeastSide) {
      for (const auto& [waves_m, waves_n] : {std::pair(2, 2), {4, 1}, {1, 4}, {4, 2}, {2, 4}}) {
        for (const auto& [depth_bytes, stages, is_ping_pong] : {std::tuple(128, 1, false),
                                                                {64, 1, false},
                                                                {128, 2, false},
                                                                {128, 3, false},
                                                                {128, 4, false},
                                                                {128, 2, true}})
          add({instruction_.Name(), m, n, depth_bytes / element_bytes_, waves_m, waves_n, stages, 1,
               is_ping_pong});
      }
    }
  }
  std::vector<InterleavedTuning> space = Defaults();
  std::erase_if(space, [](const InterleavedTuning& tuning) { return tuning.split_k > 1; });
  for (const auto& [cycles, tuning] : by_cost) {
    if (space.size() < kSpaceSize && std::ranges::count(space, tuning) == 0)
      space.push_back(tuning);
  }
  return space;
}

}  // namespace kiln
