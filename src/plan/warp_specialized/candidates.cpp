// The few tilings among which a layer's default is chosen, with m for the extent that varies. They
// come from a search for those that lose least on the layers of bench/workloads/fitted.txt.

#include "plan/warp_specialized/strategy.hpp"

#include <algorithm>

namespace kiln {
namespace {

constexpr int kMostResidentBytesOfK = 512;
constexpr int kLongBytesOfK = 4096;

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

/// The resident form first, for where it fits.
std::vector<WarpSpecializedTuning> OrResident(const WarpSpecializedTuning& tuning) {
  std::vector alternatives{tuning, tuning};
  alternatives.front().is_resident = true;
  return alternatives;
}

bool MakesPairs(std::int64_t extent, int side) { return CeilDiv(extent, side) % 2 == 0; }

}  // namespace

auto WarpSpecializedStrategy::CandidatesForGemm(std::int64_t fixed) const -> Candidates {
  const int side = FitSide(fixed);
  const int small = std::min(side, WarpSpecializedPipeline::kLeftRows);
  const int whole = FitSide(fixed, {128, 64});
  const int pairs = MakesPairs(fixed, whole) ? 2 : 1;
  Candidates candidates{LargeCandidate(fixed),
                        {{.m = 192, .n = side, .cluster_n = MakesPairs(fixed, side) ? 2 : 1}},
                        {{.m = 160, .n = whole, .cluster_n = pairs}},
                        {{.m = 96, .n = whole}},
                        {{.m = 64, .n = small, .ping_pong_consumers = 2}},
                        {{.m = 32, .n = 64, .ping_pong_consumers = 2}},
                        {{.m = 128, .n = whole, .split_k = 2, .cluster_n = pairs}},
                        {{.m = 96, .n = whole, .split_k = 2, .cluster_m = 2}},
                        {{.m = 16, .n = 128, .split_k = 2}}};
  if (side > small)
    candidates.push_back(OrResident({.m = 64, .n = side, .ping_pong_consumers = 2}));
  if (fixed <= 128) {
    candidates.push_back({{.m = 128, .n = small, .ping_pong_consumers = 2}});
    return candidates;
  }
  const int wide = FitSide(fixed, {256, 224, 192, 160});
  candidates.push_back({{.m = 128, .n = wide, .cluster_m = 2}});
  candidates.push_back({{.m = 128, .n = wide, .split_k = 2}});
  candidates.push_back({{.m = 64, .n = 64, .ping_pong_consumers = 2, .cluster_m = 2}});
  return candidates;
}

auto WarpSpecializedStrategy::CandidatesForPixels(std::int64_t fixed) const -> Candidates {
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
  Candidates candidates{LargeCandidate(fixed), {taking_turns(64, small, false)}};
  if (side > small) {
    candidates.push_back(
        {with_pairs({.m = Promotes() ? 160 : 192, .n = side, .has_halo = PrefersHalo(side)})});
  }
  // With short sums, the writes of a wide tile have nothing to hide behind.
  if (const auto wide = FitWideSide(fixed); wide && BytesOfK() > kMostResidentBytesOfK) {
    const bool is_long = has_window_ && BytesOfK() > kLongBytesOfK;
    // Only the widest tells more than the candidate before.
    candidates.insert(wide == 256 ? candidates.end() - 1 : candidates.end(),
                      {{.m = 128, .n = *wide, .cluster_m = is_long ? 2 : 1}});
  }
  candidates.push_back({taking_turns(128, small, has_halo)});
  candidates.push_back({{.m = 64, .n = small, .split_k = 2}});
  if (small > 32) candidates.push_back({with_pairs({.m = 64, .n = 32})});
  // For a layer that has room for more.
  if (side > small)
    candidates.push_back(OrResident({.m = 64, .n = side, .ping_pong_consumers = 2}));
  for (const int m : {160, 96}) candidates.push_back(OrResident(taking_turns(m, 64, has_halo)));

  // A layer may need 8 kernels in all. Where n varies, each tiling has one for each width of store.
  // Copies, the filling of gaps and the sum after split-K have kernels too.
  const std::size_t most = MainPart().sizes[N].varies     ? 3
                           : task_.repack != Repack::None ? 4
                           : task_.decomposition.has_gaps ? 6
                                                          : 7;
  candidates.resize(std::min(candidates.size(), most));
  return candidates;
}

bool WarpSpecializedStrategy::PrefersHalo(int side) const {
  return CanHaveHalo() && (side < 128 || task_.convolution()->w.dims.back() > 3);
}

auto WarpSpecializedStrategy::LargeCandidate(std::int64_t fixed) const -> Alternatives {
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
auto WarpSpecializedStrategy::CandidatesForWeights(std::int64_t large, std::int64_t small) const
    -> Candidates {
  const std::int64_t units = task_.options.compute_units;
  const std::int64_t batch = MainPart().sizes[Batch].number;
  const auto candidate = [&](int m, int n, std::int64_t rows) {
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
  std::vector tunings{candidate(64, side, large), candidate(128, side, large),
                      candidate(192, side, large),
                      small % 256 == 0 ? candidate(128, 256, large) : candidate(256, side, large)};
  if (sums_images_) {
    // Smaller batches need the tiled kernels as well, so there is room for only two.
    tunings = {tunings[1], tunings[3]};
  } else if (side > WarpSpecializedPipeline::kLeftRows) {
    for (const int m : {64, 192}) tunings.push_back(candidate(m, 64, large));
  }
  if (CanHaveHalo() && MainPart().sizes[channel_role_].number == large &&
      SideForRowOfTaps() >= WarpSpecializedPipeline::kLeftRows) {
    const auto& filter = task_.convolution()->w.dims;
    const std::int64_t rows_of_taps = large / (filter[1] * filter.back());
    tunings.push_back(candidate(SideForRowOfTaps(), side, rows_of_taps * SideForRowOfTaps()));
    WarpSpecializedTuning& with_halo = tunings.back();
    with_halo.has_halo = true;
    // One side must be WGMMA's left one.
    if (with_halo.m % WarpSpecializedPipeline::kLeftRows != 0)
      with_halo.n = static_cast<int>(RoundUp(side, WarpSpecializedPipeline::kLeftRows));
  }
  Candidates candidates;
  for (const WarpSpecializedTuning& tuning : tunings) {
    if (tuning.m <= RoundUp(large, WarpSpecializedPipeline::kLeftRows))
      candidates.push_back({tuning});
  }
  return candidates;
}

}  // namespace kiln
