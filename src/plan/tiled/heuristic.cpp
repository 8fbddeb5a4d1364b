// The default tuning, and the space around it.

#include "plan/tiled/tiled.hpp"

#include <bit>
#include <map>
#include <ranges>
#include <span>

namespace kiln {
namespace {

constexpr int kLargeTile = 128;
constexpr int kSmallTile = 64;
constexpr int kLeastTile = 16;
constexpr int kMostThreads = 256;
constexpr int kLeastRounds = 4;
constexpr int kLeastStepsInSlice = 8;
constexpr int kLeastStepsInModelledSlice = 2;

/// A further default for mma.sync. Its m lies along the extent that varies, or else the larger one.
struct MmaTile {
  int most_m;
  int most_n;
  int depth_bytes;
  int waves;
  bool splits_k = false;
};

// These add most to the plain tiles on the layers of bench/workloads/fitted.txt.
constexpr MmaTile kMmaTilesForGemm[]{{64, 128, 32, 2}, {32, 64, 32, 2}, {64, 256, 64, 4}};
constexpr MmaTile kMmaTilesForChannelsLast[]{{32, 128, 128, 4, true}};
constexpr MmaTile kMmaTilesForChannelsFirst[]{{128, 64, 64, 2}};
constexpr MmaTile kMmaTilesForWeights[]{
    {64, 256, 128, 8, true}, {64, 256, 64, 4}, {32, 128, 128, 4, true}};

/// The tile that best trades padding against the reuse that a larger one brings. An extent that
/// varies counts as long, so that its value does not choose the kernel.
int FitTile(Scalar size, int least, int most) {
  if (size.varies) return most;
  constexpr int kOverhead = 48;
  const auto cost = [&](int tile) { return CeilDiv(size.number, tile) * (tile + kOverhead); };
  int best = most;
  for (int tile = most / 2; tile >= least; tile /= 2) {
    if (cost(tile) < cost(best)) best = tile;
  }
  return best;
}

bool IsTooDeep(Scalar k, int depth) { return !k.varies && k.number <= depth * 3 / 4; }

void SpreadWaves(TiledTuning& tuning, const Instruction& instruction, int waves) {
  tuning.waves_m = tuning.waves_n = 1;
  for (; waves > 1; waves /= 2) {
    const int down = tuning.m / tuning.waves_m / instruction.m;
    const int across = tuning.n / tuning.waves_n / instruction.n;
    if (down >= across && down > 1) {
      tuning.waves_m *= 2;
    } else if (across > 1) {
      tuning.waves_n *= 2;
    }
  }
}

std::vector<int> PowersOfTwo(std::int64_t least, std::int64_t most) {
  std::vector<int> powers{static_cast<int>(least)};
  while (powers.back() < most) powers.push_back(2 * powers.back());
  return powers;
}

}  // namespace

std::int64_t Tiled::WorkgroupCount(const TiledTuning& tuning) const {
  const Contraction& part = task_.MainPart();
  return part.sizes[Batch].number * CeilDiv(part.sizes[M].number, tuning.m) *
         CeilDiv(part.sizes[N].number, tuning.n);
}

// For problems whose many bounds leave room for only a few loads in each thread.
TiledTuning Tiled::AnyValidTuning() const {
  TiledTuning tuning;
  for (const Instruction& instruction : instructions_) {
    for (const auto& [m, n] : {std::pair(kSmallTile, kSmallTile),
                               {kSmallTile, kLeastTile},
                               {kLeastTile, kSmallTile},
                               {kLeastTile, kLeastTile}}) {
      tuning = {instruction.Name(), m, n, LeastDepth(instruction)};
      SpreadWaves(tuning, instruction, kMostThreads / instruction.wave_size);
      if (!WhyInvalid(tuning)) return tuning;
    }
  }
  return tuning;
}

TiledTuning Tiled::TuningForTile(int most_m, int most_n) const {
  const Contraction& part = task_.MainPart();
  TiledTuning tuning{.m = FitTile(part.sizes[M], kLeastTile, most_m),
                     .n = FitTile(part.sizes[N], kLeastTile, most_n)};
  const bool is_too_narrow_for_blocks =
      instructions_.front().HasBlocks() && std::min(tuning.m, tuning.n) < kSmallTile;
  const Instruction& instruction = instructions_[is_too_narrow_for_blocks ? 1 : 0];
  tuning.instruction = instruction.Name();
  if (instruction.family == Family::Vector) {
    tuning.k = FitTile(part.sizes[K], 1, kLargeTile);
    return tuning;
  }

  // On NVIDIA, fewer and larger waves are quicker, with whole cache lines of k if registers allow.
  const bool is_mma = instruction.family == Family::Mma;
  const int results = tuning.m * tuning.n;
  const int threads = instruction.HasBlocks() ? std::max(kMostThreads / 2, results / 64)
                                              : std::min(kMostThreads, results / 8);
  const int depth_bytes = is_mma                                              ? 128
                          : instruction.IsPlain() && !instruction.HasBlocks() ? 32
                                                                              : 64;
  tuning.k = std::max(LeastDepth(instruction), depth_bytes / BytesOf(task_.problem.OperandType()));
  if (is_mma) {
    if (IsTooDeep(part.sizes[K], tuning.k)) tuning.k /= 2;
    SpreadWaves(tuning, instruction, std::min(threads, kMostThreads / 2) / instruction.wave_size);
    TiledTuning shallower = tuning;
    shallower.k /= 2;
    const bool is_valid = !WhyInvalid(tuning);
    if ((!is_valid || HasManyCheckedLoads(tuning)) && !WhyInvalid(shallower)) return shallower;
    if (is_valid) return tuning;
  }
  SpreadWaves(tuning, instruction, threads / instruction.wave_size);

  while (WhyInvalid(tuning) && tuning.k > LeastDepth(instruction)) tuning.k /= 2;
  if (!WhyInvalid(tuning)) return tuning;
  if (std::max(tuning.m, tuning.n) == kLeastTile) return AnyValidTuning();
  return tuning.m >= tuning.n ? TuningForTile(tuning.m / 2, tuning.n)
                              : TuningForTile(tuning.m, tuning.n / 2);
}

std::vector<TiledTuning> Tiled::MmaTunings() const {
  const Instruction& instruction = instructions_.front();
  const int bytes = BytesOf(task_.problem.OperandType());
  // Without WGMMA, tiles serve every layer, and more of them would mean too many kernels.
  if (instruction.family != Family::Mma || bytes == 1 || !HasWgmma(task_.options.target)) return {};
  const auto& sizes = task_.MainPart().sizes;
  std::span<const MmaTile> tiles = kMmaTilesForChannelsLast;
  if (sizes[N].varies) tiles = kMmaTilesForChannelsFirst;
  if (task_.convolution() == nullptr) tiles = kMmaTilesForGemm;
  if (task_.SumsPixels()) tiles = kMmaTilesForWeights;

  std::vector<TiledTuning> tunings;
  for (auto [m, n, depth_bytes, waves, splits_k] : tiles) {
    if (sizes[N].Rank() > sizes[M].Rank()) std::swap(m, n);
    TiledTuning tuning{instruction.Name(), FitTile(sizes[M], kLeastTile, m),
                       FitTile(sizes[N], kLeastTile, n), depth_bytes / bytes};
    while (tuning.k > LeastDepth(instruction) && IsTooDeep(sizes[K], tuning.k)) tuning.k /= 2;
    SpreadWaves(tuning, instruction, waves);
    tuning.split_k = splits_k ? 2 : 1;
    if (!WhyInvalid(tuning) && !HasManyCheckedLoads(tuning)) tunings.push_back(tuning);
  }
  return tunings;
}

// A layer has few outcomes whatever its batch and image size.
std::vector<TiledTuning> Tiled::Defaults() const {
  // Threads can gather any layout, so only a search can tell whether a copy pays.
  if (task_.repack == Repack::Channels) return {};
  const auto& sizes = task_.MainPart().sizes;
  std::vector<TiledTuning> tunings;
  const auto add = [&](const TiledTuning& tuning) {
    if (std::ranges::count(tunings, tuning) == 0) tunings.push_back(tuning);
  };
  add(TuningForTile(kLargeTile, kLargeTile));
  // A sum over pixels is long enough to be split instead.
  if (!task_.SumsPixels() || !task_.options.allows_workspace) {
    // Where n varies, so does the width of the stores, and a third tile would mean two more
    // kernels.
    if (!sizes[N].varies) add(TuningForTile(kLargeTile, kSmallTile));
    if (task_.convolution() == nullptr && IsModelled()) {
      add(TuningForTile(kSmallTile, kLargeTile));
      add(TuningForTile(kSmallTile / 2, kSmallTile));
    }
    add(TuningForTile(kSmallTile, kSmallTile));
  }
  const auto can_split = [&](const TiledTuning& tuning) {
    return task_.options.allows_workspace && (sizes[K].varies || MostSlices(tuning) > 1);
  };
  for (TiledTuning split_k : {IsModelled() ? tunings.front() : tunings.back(), tunings.back()}) {
    split_k.split_k = 2;
    if (can_split(split_k)) add(split_k);
  }
  for (const TiledTuning& tuning : MmaTunings()) {
    if (tuning.split_k == 1 || can_split(tuning)) add(tuning);
  }
  return tunings;
}

bool Tiled::IsModelled() const { return task_.options.target.backend() == Backend::Cuda; }

std::int64_t Tiled::MostSlices(const TiledTuning& tuning) const {
  return CeilDiv(task_.MainPart().sizes[K].number, tuning.k) /
         (IsModelled() ? kLeastStepsInModelledSlice : kLeastStepsInSlice);
}

TiledTuning Tiled::WithSplitK(TiledTuning tuning, int workgroups_per_unit) const {
  const std::int64_t wanted =
      std::int64_t{workgroups_per_unit} * task_.options.compute_units / WorkgroupCount(tuning);
  tuning.split_k = Tuning::NearestSplitK(std::min(wanted, MostSlices(tuning)));
  return tuning;
}

TiledTuning Tiled::Cheapest(const std::vector<TiledTuning>& defaults) const {
  std::vector<TiledTuning> tunings;
  for (const TiledTuning& tuning : defaults) {
    if (tuning.split_k == 1) {
      tunings.push_back(tuning);
      continue;
    }
    for (const int workgroups_per_unit : {1, 2, 4}) {
      // Unsplit, it could be a kernel that is not among the layer's.
      const TiledTuning split = WithSplitK(tuning, workgroups_per_unit);
      if (split.split_k > 1) tunings.push_back(split);
    }
  }
  return std::ranges::min(tunings, {}, [&](const auto& each) { return EstimateCycles(each); });
}

TiledTuning Tiled::Choose(const std::vector<TiledTuning>& defaults) const {
  if (IsModelled()) return Cheapest(defaults);
  const auto& sizes = task_.MainPart().sizes;
  // With few rounds of workgroups, the last round's idle units cost more than half a tile does.
  // Where n varies, the next tile is a quarter.
  std::int64_t rounds = sizes[N].varies ? 1 : kLeastRounds;
  for (const TiledTuning& tuning : defaults) {
    // A batch of small matrices has many workgroups, whatever the tile.
    const bool is_half_empty = tuning.m > kSmallTile && sizes[M].number <= kSmallTile;
    if (tuning.split_k == 1 && !is_half_empty &&
        WorkgroupCount(tuning) >= std::exchange(rounds, 1) * task_.options.compute_units)
      return tuning;
  }
  const TiledTuning& last = defaults.back();
  return last.split_k == 1 ? last : WithSplitK(last, task_.IsOnHost() ? 1 : 2);
}

std::vector<TiledTuning> Tiled::Space() const {
  constexpr int kMostWaves = 8;
  constexpr int kMostDepthBytes = 128;
  const Contraction& part = task_.MainPart();
  const DataType type = task_.problem.OperandType();
  const auto tiles = [&](Role role) {
    return PowersOfTwo(kLeastTile,
                       std::min<std::int64_t>(part.sizes[role].number, Tuning::kMaxTile));
  };

  const Family family = InstructionOf(TuningForTile(kLargeTile, kLargeTile)).family;
  std::multimap<double, TiledTuning> by_cost;
  const auto add_variants = [&](TiledTuning tuning) {
    if (WhyInvalid(tuning)) return;
    // Where k counts pixels, the loads form a chain, and a long one is very slow to compile.
    if (task_.SumsPixels() && HasManyCheckedLoads(tuning)) return;
    const auto [a, b] = MakeTiling(tuning, part).operands;
    const int most_stages = a.is_async || b.is_async ? 4 : 2;
    const std::int64_t most_split =
        !task_.options.allows_workspace
            ? 1
            : std::min(CeilDiv(part.sizes[K].number, tuning.k) / kLeastStepsInSlice,
                       4 * std::int64_t{task_.options.compute_units} / WorkgroupCount(tuning));
    for (tuning.stages = 2; tuning.stages <= most_stages; ++tuning.stages) {
      for (const int split_k : PowersOfTwo(1, most_split)) {
        tuning.split_k = split_k;
        if (!WhyInvalid(tuning)) by_cost.emplace(EstimateCycles(tuning), tuning);
      }
    }
  };
  for (const Instruction& instruction : instructions_) {
    if (instruction.family != family && family != Family::Dot) continue;
    const auto depths = instruction.family == Family::Vector
                            ? PowersOfTwo(kLeastTile, Tuning::kMaxTile)
                            : PowersOfTwo(LeastDepth(instruction), kMostDepthBytes / BytesOf(type));
    for (const int m : tiles(M)) {
      for (const int n : tiles(N)) {
        for (const int k : depths) {
          for (const int waves : PowersOfTwo(1, kMostWaves)) {
            TiledTuning tuning{instruction.Name(), m, n, k};
            SpreadWaves(tuning, instruction, waves);
            if (tuning.waves_m * tuning.waves_n == waves) add_variants(tuning);
          }
        }
      }
    }
  }
  const auto space = std::views::values(by_cost);
  return {space.begin(), space.end()};
}

}  // namespace kiln
