// A model of a warp-specialised kernel's time, fitted to an H100's with no operand in the cache.

#include "plan/warp_specialized/strategy.hpp"
#include "problem/traffic.hpp"

#include <cmath>

namespace kiln {
namespace {

// In nanoseconds, on one compute unit.
constexpr double kForProduct = 3.1e-4;
constexpr double kForLdsByte = 3.4e-3;
constexpr double kForFetchedByte = 8e-3;
constexpr double kForCopiedLine = 1;
constexpr double kForLinePastEdge = 4;
constexpr double kFetchLatency = 870;
constexpr double kForStep = 12;
constexpr double kForTile = 140;
constexpr double kForResultByTma = 0.065;
constexpr double kForResultByThreads = 0.032;
constexpr double kForStoreByThreads = 0.052;
constexpr double kForPartialSum = 0.06;
constexpr double kForMemoryByteOfOneUnit = 0.01;
/// What a step loses when it must keep time with another workgroup, or with another consumer.
constexpr double kClusterShare = 0.033;
constexpr double kPingPongShare = 0.022;
// And on the whole device.
constexpr double kForMemoryByte = 3.15e-4;
constexpr double kForReductionKernel = 1380;
constexpr double kForPartialByte = 5e-4;
/// Of an operand that several clusters read, this share comes from memory twice.
constexpr double kRereadShare = 0.06;

/// Work that overlaps, almost fully.
double Concurrent(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += time * time * time * time;
  return std::sqrt(std::sqrt(sum));
}

double StepNanoseconds(const WarpSpecializedTuning& tuning, const KernelSpec& spec) {
  const auto& pipeline = spec.As<WarpSpecializedPipeline>();
  double filled = 0;
  double fetched = 0;
  double copying = 0;
  double latency = 0;
  for (const IndexMap operand : {A, B}) {
    const Ring& ring = pipeline.rings[operand];
    const double share = ring.is_resident ? 0 : ring.has_halo ? 1.0 / pipeline.taps : 1;
    filled += share * ring.FilledBytes();
    fetched += share * ring.FilledBytes() / ring.multicast;
    const std::int64_t rows = spec.contraction.sizes[RowsOf(operand)].number;
    const int past_edge =
        ring.is_along_k && rows < ring.lines ? ring.lines - static_cast<int>(rows) : 0;
    copying += share * (ring.lines * ring.columns * kForCopiedLine + past_edge * kForLinePastEdge) /
               ring.multicast;
    latency = std::max(latency, share * kFetchLatency / std::max(1, ring.stages - 1));
  }
  // Of 16-bit elements, or as many bytes of others.
  const double products = tuning.m * tuning.n * tuning.k * pipeline.rings[A].element_bytes / 2.0;
  const double read =
      2 * products * (1.0 / RightRows(tuning) + 1.0 / WarpSpecializedPipeline::kLeftRows);
  const double pace = 1 + (tuning.cluster_m * tuning.cluster_n - 1) * kClusterShare +
                      (tuning.ping_pong_consumers - 1) * kPingPongShare;
  return kForStep + pace * Concurrent({products * kForProduct, (read + filled) * kForLdsByte,
                                       fetched * kForFetchedByte, copying, latency});
}

double WriteNanoseconds(const WarpSpecializedTuning& tuning, const KernelSpec& spec) {
  const bool is_by_threads = tuning.has_halo || spec.result_vector * 2 < kChunkBytes;
  const double for_sum = spec.As<WarpSpecializedPipeline>().buffers == 0 ? kForPartialSum
                         : is_by_threads
                             ? kForResultByThreads + kForStoreByThreads / spec.result_vector
                             : kForResultByTma;
  return kForTile + for_sum * tuning.m * tuning.n / tuning.waves_m / tuning.waves_n;
}

}  // namespace

double WarpSpecializedStrategy::EstimateNanoseconds(const WarpSpecializedTuning& tuning) const {
  const KernelSpec spec = Arrange(tuning, MainPart());
  const Grid& grid = spec.grid;
  const auto real = [](std::int64_t number) { return static_cast<double>(number); };
  const double step = StepNanoseconds(tuning, spec);
  const double multiply = step * real(spec.steps.number * spec.As<WarpSpecializedPipeline>().taps);
  const double write = WriteNanoseconds(tuning, spec);
  const double later_tile = std::max(multiply, (multiply + write) / tuning.ping_pong_consumers);
  const double busy =
      multiply + write + later_tile * real(CeilDiv(grid.count.number, grid.stride.number) - 1);

  double bytes = BytesTouched(task_.problem);
  for (const auto& [operand, tensor] : task_.epilogue.tensors)
    bytes += real(tensor.ElementCount() * BytesOf(tensor.type));
  bytes /= real(std::ssize(parts_));
  for (const auto& [operand, readers] : {std::pair(A, Grid::OfN), std::pair(B, Grid::OfM)}) {
    if (spec.As<WarpSpecializedPipeline>().rings[operand].is_resident) continue;
    bytes += kRereadShare * real(task_.TensorOf(MainPart(), operand).SpanBytes()) *
             (1 - 1 / real(grid.extents[readers].value.number));
  }
  const double units = real(grid.stride.number * grid.ClusterSize());
  const double memory = bytes * Concurrent({kForMemoryByte, kForMemoryByteOfOneUnit / units});
  const double partial_bytes =
      4 * real(grid.count.number * grid.ClusterSize() * tuning.m * tuning.n);
  return Concurrent({busy, memory}) + (step + write) / 3 +
         (spec.is_partial ? kForReductionKernel + partial_bytes * kForPartialByte : 0);
}

}  // namespace kiln
