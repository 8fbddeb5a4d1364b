// The default tunings, and the space around them.

#include "plan/streamed/streamed.hpp"

#include <cmath>
#include <map>

namespace kiln {
namespace {

constexpr int kLeastStepsInStreamedSlice = 4;

double Overlap(double a, double b) { return std::pow(std::pow(a, 4) + std::pow(b, 4), 0.25); }

}  // namespace

bool Streamed::FitWaves(Tuning& tuning) const {
  tuning.instruction = kInstruction;
  if (tuning.k == 0) {
    Contraction part = MainPart();
    if (!tuning.has_halo && CanMergeTaps(part)) MergeTaps(part);
    tuning.k = pixel_role_ == K ? kWidestLine : LineAlong(part, K, kWidestLine);
  }
  // The wider the right operand, the less is read from LDS for each product.
  std::optional<std::pair<int, Tuning>> best;
  for (const auto& [waves_m, waves_n] : {std::pair(2, 1), {1, 2}, {1, 1}}) {
    for (const bool is_swapped : {false, true}) {
      tuning.waves_m = waves_m;
      tuning.waves_n = waves_n;
      tuning.is_swapped = is_swapped;
      const int width = is_swapped ? tuning.m / waves_m : tuning.n / waves_n;
      if ((!best || width > best->first) && !WhyMisshapen(tuning)) best = {width, tuning};
    }
  }
  if (best) tuning = best->second;
  return best.has_value();
}

bool Streamed::Complete(Tuning& tuning) const {
  KernelSpec spec = Arrange(tuning, MainPart());
  for (tuning.stages = kMaxStages; tuning.stages > 2; --tuning.stages) {
    spec.streaming.buffers = 0;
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
  return static_cast<int>(
      std::clamp<std::int64_t>(std::min(wanted, possible), 1, Tuning::kMaxSplit));
}

double Streamed::EstimateCycles(const Tuning& tuning) const {
  const KernelSpec spec = Arrange(tuning, MainPart());
  const Streaming& streaming = spec.streaming;
  const double m = tuning.m;
  const double n = tuning.n;
  const double k = tuning.k;
  const double taps = streaming.taps;
  double filled = 0;
  double fetched = 0;
  double lines = 0;
  for (const Ring& ring : streaming.rings) {
    if (ring.is_resident) continue;
    const double share = ring.has_halo ? 1 / taps : 1;
    filled += share * ring.FilledBytes();
    fetched += share * ring.FilledBytes() / ring.sharers;
    lines += share * ring.lines * ring.columns / ring.sharers;
  }
  const double right = tuning.is_swapped ? m / tuning.waves_m : n / tuning.waves_n;
  const double multiply = m * n * k / 2048;
  const double lds = (m * n / right * k * 2 * (1 + right / 64) + filled) / 128;
  const double step = Overlap(std::max(multiply, lds * 0.8), std::max(fetched / 45, lines * 2)) +
                      20 + 400.0 / tuning.stages / tuning.stages;
  const double main = step * taps * static_cast<double>(spec.steps.number);
  const double sums = m * n / (tuning.waves_m * tuning.waves_n);
  const double write = 200 + sums * (streaming.buffers == 0                      ? 0.2
                                     : tuning.has_halo || spec.result_vector < 8 ? 0.12
                                                                                 : 0.07);
  const double rounds =
      static_cast<double>(CeilDiv(spec.grid.count.number, spec.grid.stride.number));
  const double busy = tuning.teams == 2 ? rounds * std::max(main, (main + write) / 2) + write
                                        : rounds * (main + write);
  const double groups = static_cast<double>(spec.grid.stride.number * spec.grid.ClusterSize());
  const double parts = static_cast<double>(parts_.size());
  const double memory = task_.problem.BytesMoved() / parts / std::min(1700.0, groups * 30);
  const double partials =
      spec.is_partial
          ? 3000 + static_cast<double>(spec.grid.count.number * spec.grid.ClusterSize()) * m * n *
                       4 / 2500
          : 0;
  return Overlap(busy, memory) + partials + step;
}

std::vector<Tuning> Streamed::Defaults() const {
  const Contraction& part = MainPart();
  if (has_window_ && part.Innermost(channel_role_)->extent.value.number < Streaming::kDepth &&
      !CanMergeTaps(part))
    return {};
  const bool is_n_fixed = !(part.sizes[M].Rank() < part.sizes[N].Rank());
  const std::int64_t fixed = part.sizes[is_n_fixed ? N : M].number;
  std::vector<Tuning> tunings;
  const auto add = [&](int along, int across, int waves_along, int waves_across, int teams,
                       bool along_is_right, int split = 1) {
    Tuning tuning{.m = is_n_fixed ? along : across,
                  .n = is_n_fixed ? across : along,
                  .waves_m = is_n_fixed ? waves_along : waves_across,
                  .waves_n = is_n_fixed ? waves_across : waves_along,
                  .split = split,
                  .teams = teams,
                  .is_swapped = along_is_right == is_n_fixed};
    if ((split == 1 || task_.options.allows_workspace) && FitWaves(tuning) && Complete(tuning) &&
        !WhyInvalid(tuning))
      tunings.push_back(tuning);
  };
  if (fixed > 64) add(128, 128, 1, 1, 2, false);
  if (fixed <= 64) add(256, 64, 1, 1, 2, true);
  if (fixed >= 256) add(128, 256, 2, 1, 1, false);
  if (fixed >= 128) add(192, 128, 1, 2, 1, true);
  add(128, 64, 2, 1, 1, false);
  add(128, fixed > 64 ? 128 : 64, 2, 1, 1, false, 2);
  return tunings;
}

Tuning Streamed::Choose(const std::vector<Tuning>& defaults) const {
  std::optional<std::pair<double, Tuning>> best;
  for (Tuning tuning : defaults) {
    if (tuning.split > 1) tuning.split = std::max(2, SplitFor(tuning));
    const double cycles = EstimateCycles(tuning);
    if (!best || cycles < best->first) best = {cycles, tuning};
  }
  return best->second;
}

std::vector<Tuning> Streamed::Space() const {
  constexpr std::size_t kMostTunings = 128;
  std::multimap<double, Tuning> by_cost;
  const auto add = [&](Tuning tuning) {
    if (!FitWaves(tuning)) return;
    if (Complete(tuning)) by_cost.emplace(EstimateCycles(tuning), tuning);
    if (!task_.options.allows_workspace || tuning.teams > 1 || tuning.is_resident ||
        tuning.stages < 2)
      return;
    tuning.split = SplitFor(tuning);
    if (tuning.split > 1 && Complete(tuning)) by_cost.emplace(EstimateCycles(tuning), tuning);
  };
  const auto add_variants = [&](Tuning tuning) {
    for (const auto& [cluster_m, cluster_n] : {std::pair(1, 1), {2, 1}, {1, 2}}) {
      tuning.cluster_m = cluster_m;
      tuning.cluster_n = cluster_n;
      for (const bool has_halo : {false, true}) {
        for (const bool is_resident : {false, true}) {
          tuning.has_halo = has_halo;
          tuning.is_resident = is_resident;
          add(tuning);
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
