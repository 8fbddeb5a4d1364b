// A model of a tiled kernel's time, fitted to an H200's. On other vendors' GPUs it only orders a
// search.

#include "plan/cost.hpp"
#include "plan/tiled/tiled.hpp"
#include "problem/traffic.hpp"

namespace kiln {
namespace {

// For one compute unit, in cycles and bytes per cycle.
constexpr double kMatrixBytesPerCycle = 3060;  // Multiply-adds, times the operands' size.
constexpr double kPlainProductsPerCycle = 115;
constexpr double kBlockProductsPerCycle = 149;
constexpr double kLdsBytesPerCycle = 304;
constexpr double kCacheBytesPerCycle = 48.4;
constexpr double kStoredBytesPerCycle = 31.8;
constexpr double kLoadLatency = 698;
// For one wave.
constexpr double kCyclesForStep = 30.7;
constexpr double kCyclesForLoad = 2.02;
constexpr double kCyclesToSetUpLoad = 6.09;
constexpr double kCyclesForStore = 2.68;
/// Where k counts pixels, each load carries its own coordinate for each bound.
constexpr double kCyclesForCarry = 5.41;
/// A wave that has its SIMD to itself takes this many times its share of the work.
constexpr double kPaceOfLoneWave = 1.39;

// For the whole device.
constexpr double kCyclesForMemoryByte = 3.25e-4;
constexpr double kCyclesForReductionKernel = 683;
constexpr double kCyclesForSlice = 16.6;
constexpr double kCyclesForPartialByte = 7.35e-4;

}  // namespace

double Tiled::EstimateCycles(const TiledTuning& tuning) const {
  const Contraction& part = task_.MainPart();
  const auto size = [&](Role role) { return Real(part.sizes[role].number); };
  const double m = tuning.m;
  const double n = tuning.n;
  const double k = tuning.k;
  const double units = task_.options.compute_units;
  const double workgroups =
      size(Batch) * std::ceil(size(M) / m) * std::ceil(size(N) / n) * tuning.split_k;
  const double workgroups_per_unit = std::ceil(workgroups / units);
  const double steps = std::ceil(size(K) / k / tuning.split_k);
  const bool is_partial = tuning.split_k > 1;
  const double for_slice =
      kCyclesForSlice + 4 * size(Batch) * size(M) * size(N) * kCyclesForPartialByte;
  const double sum = is_partial ? kCyclesForReductionKernel + tuning.split_k * for_slice : 0;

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
  const int waves = tuning.waves_m * tuning.waves_n;
  const double lanes = tiling.instruction.wave_size;
  const double simds_for_wave = 1.0 * architecture->compute_unit.simds / waves;

  double work =
      waves * kCyclesForStep + m * n * k /
                                   (tiling.instruction.HasBlocks() ? kBlockProductsPerCycle
                                    : tiling.instruction.IsPlain() ? kPlainProductsPerCycle
                                                                   : kMatrixBytesPerCycle / bytes);
  double set_up = 0;
  for (const IndexMap operand : {A, B}) {
    const Staging& staging = tiling.operands[operand];
    const double loads = staging.rows * k / staging.vector / lanes;
    const int carries = task_.SumsPixels() ? part.BoundCount(operand) : 0;
    work += loads * (kCyclesForLoad + carries * kCyclesForCarry);
    set_up += loads * kCyclesToSetUpLoad * simds_for_wave;
  }
  const int lead = std::ranges::all_of(tiling.operands, &Staging::is_async) ? tuning.stages - 1 : 1;
  const double latency = kLoadLatency / lead + kPaceOfLoneWave * work * simds_for_wave;
  const double fragments = (m * (tuning.waves_n + 1) + n * (tuning.waves_m + 1)) * k * bytes;
  const double step = PartlyOverlapped(
      {work * std::max(1.0, simds_for_wave / resident), fragments / kLdsBytesPerCycle,
       (m + n) * k * bytes / kCacheBytesPerCycle, latency / resident});
  const int result_bytes = is_partial ? 4 : BytesOf(task_.problem.Result().type);
  const double store = m * n *
                       (result_bytes / kStoredBytesPerCycle +
                        kCyclesForStore / lanes / task_.VectorWidth(part, Result, N));
  const double workgroup =
      PartlyOverlapped({(steps + tuning.stages - 1) * step, store}) + set_up / resident;
  const double memory = BytesTouched(task_.problem) * kCyclesForMemoryByte /
                        Real(std::max<std::ptrdiff_t>(1, std::ssize(task_.decomposition.parts)));
  return PartlyOverlapped({workgroups_per_unit * workgroup, memory}) + sum;
}

}  // namespace kiln
