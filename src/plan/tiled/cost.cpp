// A model of a tiled kernel's time, fitted to an H100's. On other vendors' GPUs it only orders a
// search.

#include "plan/tiled/tiled.hpp"

#include <cmath>

namespace kiln {
namespace {

// For one compute unit, in cycles and bytes per cycle.
constexpr double kMatrixBytesPerCycle = 1820;  // Multiply-adds, times the operands' size.
constexpr double kPlainProductsPerCycle = 115;
constexpr double kBlockProductsPerCycle = 149;
constexpr double kLdsBytesPerCycle = 360;
constexpr double kCacheBytesPerCycle = 28;
constexpr double kStoredBytesPerCycle = 34;
constexpr double kPartialBytesPerCycle = 8.8;
constexpr double kLoadLatency = 1060;
constexpr double kCyclesForAsyncLoad = 1.2;
constexpr double kCyclesForStagedLoad = 2.6;
constexpr double kCyclesForBarrier = 31;
constexpr double kCyclesToStartWorkgroup = 2340;
constexpr double kCyclesToLaunch = 440;
/// A wave that has its SIMD to itself takes this many times its share of the work.
constexpr double kPaceOfLoneWave = 1.2;

/// Work that overlaps, though never fully.
double Overlapped(std::initializer_list<double> times) {
  double sum_of_squares = 0;
  for (const double time : times) sum_of_squares += time * time;
  return std::sqrt(sum_of_squares);
}

}  // namespace

double Tiled::EstimateCycles(const TiledTuning& tuning) const {
  const Contraction& part = task_.MainPart();
  const auto size = [&](Role role) { return static_cast<double>(part.sizes[role].number); };
  const double m = tuning.m;
  const double n = tuning.n;
  const double k = tuning.k;
  const double units = task_.options.compute_units;
  const double workgroups =
      size(Batch) * std::ceil(size(M) / m) * std::ceil(size(N) / n) * tuning.split_k;
  const double workgroups_per_unit = std::ceil(workgroups / units);
  const double steps = std::ceil(size(K) / k / tuning.split_k);
  const double sum_bytes = tuning.split_k > 1 ? 4 * workgroups * m * n : 0;
  const double sum =
      sum_bytes / units / kPartialBytesPerCycle + (sum_bytes > 0 ? kCyclesToLaunch : 0);

  const TiledPipeline tiling = MakeTiling(tuning, part);
  const Architecture* architecture = task_.options.target.architecture();
  const double bytes = BytesOf(task_.problem.OperandType());
  if (tiling.instruction.family == Family::Vector || architecture == nullptr ||
      architecture->compute_unit.simds == 0) {
    constexpr double kProductsForCopy = 24;
    return workgroups_per_unit * steps * (m * n * (k + 4) + kProductsForCopy * (m + n) * k) + sum;
  }

  const Occupancy occupancy = ComputeOccupancy(
      *architecture, {.vgprs = static_cast<unsigned>(EstimateRegisters(tiling, part)),
                      .lds_bytes = static_cast<std::size_t>(tiling.LdsBytes()),
                      .group_size = static_cast<unsigned>(tiling.Threads()),
                      .wave_size = static_cast<unsigned>(tiling.instruction.wave_size)});
  const double resident =
      std::clamp<double>(occupancy.groups_per_cu, 1, std::max(1.0, workgroups_per_unit));
  const double simds_for_wave =
      1.0 * architecture->compute_unit.simds / (tuning.waves_m * tuning.waves_n);

  double work = m * n * k /
                (tiling.instruction.HasBlocks() ? kBlockProductsPerCycle
                 : tiling.instruction.IsPlain() ? kPlainProductsPerCycle
                                                : kMatrixBytesPerCycle / bytes);
  for (const Staging& staging : tiling.operands) {
    work += staging.rows * k / staging.vector / tiling.instruction.wave_size *
            (staging.is_async ? kCyclesForAsyncLoad : kCyclesForStagedLoad);
  }
  const int lead = std::ranges::all_of(tiling.operands, &Staging::is_async) ? tuning.stages - 1 : 1;
  const double latency = kLoadLatency / lead + kPaceOfLoneWave * work * simds_for_wave;
  const double fragments = (m * (tuning.waves_n + 1) + n * (tuning.waves_m + 1)) * k * bytes;
  const double step =
      Overlapped({work * std::max(1.0, simds_for_wave / resident), fragments / kLdsBytesPerCycle,
                  (m + n) * k * bytes / kCacheBytesPerCycle, latency / resident}) +
      kCyclesForBarrier / resident;
  const double store =
      m * n * (sum_bytes > 0 ? 4 : BytesOf(task_.problem.Result().type)) / kStoredBytesPerCycle;
  const double workgroup = Overlapped({steps * step, store}) + kCyclesToStartWorkgroup / resident;
  return workgroups_per_unit * workgroup + sum;
}

}  // namespace kiln
