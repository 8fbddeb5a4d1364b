// A rough model of a tuning's time, from the pipes' published rates. No card has checked it.

#include "plan/cost.hpp"
#include "plan/interleaved/strategy.hpp"

namespace kiln {
namespace {

// For one compute unit, in cycles and bytes per cycle.
constexpr double kL1BytesPerCycle = 48;
constexpr double kDramBytesPerCycle = 8;
constexpr double kCyclesForBarriers = 100;
constexpr double kCyclesForPrologue = 2500;
constexpr double kCyclesForLaunch = 4000;

/// For a 16 by 16 tile on one SIMD.
double MatrixBytesOfKPerCycle(const Task& task) {
  if (task.problem.OperandType() == DataType::F32)
    return task.problem.allows_tf32 && task.Has("HasXCC") ? 2 : 0.5;
  if (task.Has("HasMFMA_16x16x32_f16")) return 4;
  return task.Has("HasMFMA_fp8") || task.Has("HasWMMA_f32_16x16x16_f8") ? 2 : 1;
}

}  // namespace

double Interleaved::EstimateCycles(const InterleavedTuning& tuning) const {
  const auto& sizes = task_.decomposition.parts[main_part_].sizes;
  const InterleavedPipeline pipeline = MakePipeline(tuning, main_part_);
  const ComputeUnit& unit = architecture_.compute_unit;
  const double units = task_.options.compute_units;
  const double workgroups = Real(WorkgroupCount(tuning) * tuning.split_k);
  const double rounds = std::ceil(workgroups / units);
  const double steps = Real(CeilDiv(CeilDiv(sizes[K].number, tuning.k), tuning.split_k));

  const auto [accumulators, others] = EstimateRegisters(pipeline);
  const auto resident =
      std::min<double>({rounds, std::floor(1.0 * unit.lds_bytes / pipeline.LdsBytes()),
                        std::floor(std::floor(1.0 * architecture_.registers.vgprs_per_simd /
                                              (accumulators + others)) *
                                   unit.simds / (tuning.waves_m * tuning.waves_n))});

  const double results = tuning.m * tuning.n;
  const double depth_bytes = tuning.k * element_bytes_;
  const double multiply = results / 256 / unit.simds * depth_bytes / MatrixBytesOfKPerCycle(task_);
  const double lds_bytes =
      (tuning.m * (tuning.waves_n + 1) + tuning.n * (tuning.waves_m + 1)) * depth_bytes;
  const double step =
      MostlyOverlapped({multiply, lds_bytes / (4.0 * unit.lds_banks * unit.hardware_units),
                        pipeline.StageBytes() / kL1BytesPerCycle}) +
      kCyclesForBarriers / resident;
  const bool is_split = tuning.split_k > 1;
  // A unit gets more of the memory's bandwidth while others are idle.
  const double store = results * (is_split ? 4 : BytesOf(task_.problem.Result().type)) /
                       std::min(kL1BytesPerCycle, kDramBytesPerCycle * units * rounds / workgroups);
  // Only another workgroup can hide one's start and its epilogue.
  const double workgroup =
      (resident > 1 ? MostlyOverlapped({steps * step, store}) : steps * step + store) +
      kCyclesForPrologue / resident;
  const double reduction = kCyclesForLaunch + 4 * workgroups * results / units / kDramBytesPerCycle;
  return rounds * workgroup + (is_split ? reduction : 0);
}

}  // namespace kiln
