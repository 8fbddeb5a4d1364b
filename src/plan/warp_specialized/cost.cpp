// A model of a warp-specialised kernel's time, fitted to an H200's with no operand in the cache.
// docs/performance.md has the problems, and says how well it does on others.

#include "plan/cost.hpp"
#include "plan/warp_specialized/strategy.hpp"
#include "problem/traffic.hpp"

namespace kiln {
namespace {

// In nanoseconds, on one compute unit.
constexpr double kForProduct = 2.6e-4;
constexpr double kForLdsByte = 2.9e-3;
constexpr double kForResidentByte = 9.05e-3;
constexpr double kForCopiedBox = 13.3;
constexpr double kForCopiedLine = 0.557;
constexpr double kForLinePastEdge = 0.901;
constexpr double kFetchLatency = 238;
constexpr double kFetchLatencyForBusyUnit = 4.7;
/// However small the tile, each WGMMA waits for the one before it.
constexpr double kForByteOfDepth = 0.812;
constexpr double kForStepInCluster = 20.9;
constexpr double kForPass = 58.3;
constexpr double kForResultByTma = 0.0349;
constexpr double kForResultByThreads = 0.0534;
constexpr double kForStoreByThreads = 0.0816;
constexpr double kForStoreFromRegisters = 0.42;
constexpr double kForPartialSum = 0.105;
constexpr double kForEpilogueElement = 0.6;
constexpr double kToStartSecondWarpgroup = 520;
constexpr double kToStartSecondConsumer = 71.8;
/// What a step loses when no other warpgroup multiplies while one promotes its sums.
constexpr double kLonePromotionShare = 0.264;
/// Of the last write, this share is not hidden by other workgroups' reads.
constexpr double kLastWriteShare = 0.155;

// And on the whole device.
constexpr double kForCacheByte = 5.37e-5;
/// A line that straddles two of the cache's costs this many times as much.
constexpr double kStraddleFactor = 2.11;
constexpr double kForMemoryByte = 1.96e-4;
/// Of an operand that several clusters read, this share comes from memory twice.
constexpr double kRereadShare = 0.506;
constexpr double kForReductionKernel = 779;
constexpr double kForSlice = 37.5;
constexpr double kForPartialByte = 3.78e-4;

/// One part of a problem, as it is arranged for a tuning.
class Estimate {
 public:
  Estimate(const Task& task, const WarpSpecializedTuning& tuning, const KernelSpec& spec)
      : task_(task),
        tuning_(tuning),
        spec_(spec),
        pipeline_(spec.As<WarpSpecializedPipeline>()),
        grid_(spec.grid),
        clusters_{grid_.ClustersAlongM().number, grid_.extents[Grid::OfN].value.number},
        units_(Real(grid_.stride.number * grid_.ClusterSize())),
        rounds_(Real(CeilDiv(grid_.count.number, grid_.stride.number))),
        warpgroups_(tuning.waves_m * tuning.waves_n) {}

  /// `bytes` must pass through memory at least once.
  double Nanoseconds(double bytes, bool is_stored_by_tma) const {
    const double multiply = Step() * Real(spec_.steps.number * pipeline_.taps);
    const double write = Write(is_stored_by_tma);
    const bool takes_turns = tuning_.ping_pong_consumers > 1;
    const double later_tile =
        takes_turns ? MostlyOverlapped({multiply, (multiply + write) / 2}) : multiply + write;
    double busy = multiply + write + later_tile * (rounds_ - 1);
    double reread = 0;
    for (const IndexMap operand : {A, B}) {
      const Ring& ring = pipeline_.rings[operand];
      if (ring.is_resident) {
        busy += kForResidentByte * ring.FilledBytes() * ring.stages * units_ /
                task_.options.compute_units;
        continue;
      }
      const double readers = Real(clusters_[operand == A ? B : A]);
      const double span = Real(task_.TensorOf(spec_.contraction, operand).SpanBytes());
      reread += kRereadShare * std::min(span, bytes) * (1 - 1 / readers);
    }
    const double start =
        (warpgroups_ - 1) * kToStartSecondWarpgroup + (takes_turns ? kToStartSecondConsumer : 0);
    return start + PartlyOverlapped({busy, (bytes + reread) * kForMemoryByte}) +
           kLastWriteShare * write + Reduction();
  }

 private:
  /// On average, for the workgroup that meets the edge most often.
  double ShareOfRowsPastEdge(IndexMap operand) const {
    const std::int64_t side = operand == A ? tuning_.m : tuning_.n;
    const std::int64_t clusters = clusters_[operand];
    const std::int64_t covered =
        clusters * side * (operand == A ? grid_.cluster_m : grid_.cluster_n);
    const std::int64_t past = covered - spec_.contraction.sizes[RowsOf(operand)].number;
    const bool is_m_fastest = grid_.is_m_fastest || grid_.stacked_m.value.number > 1;
    const bool stays_at_edge =
        (operand == A) == is_m_fastest && grid_.stride.number % clusters == 0;
    return Real(std::min(past, side)) / Real(side) /
           (stays_at_edge ? 1 : std::min(rounds_, Real(clusters)));
  }

  bool DoLinesStraddle(IndexMap operand) const {
    const Ring& ring = pipeline_.rings[operand];
    const Dim& across = *spec_.contraction.Innermost(ring.is_along_k ? RowsOf(operand) : K);
    return across.steps[operand].number % ring.line_elements != 0;
  }

  double Step() const {
    double filled = 0;
    double fetched = 0;
    double copying = 0;
    double latency = 0;
    for (const IndexMap operand : {A, B}) {
      const Ring& ring = pipeline_.rings[operand];
      if (ring.is_resident) continue;
      const double share = ring.has_halo ? 1.0 / pipeline_.taps : 1;
      const double for_line = kForCopiedLine + kForLinePastEdge * ShareOfRowsPastEdge(operand);
      filled += share * ring.FilledBytes();
      fetched += share * ring.FilledBytes() / ring.multicast *
                 (DoLinesStraddle(operand) ? kStraddleFactor : 1);
      copying += share * ring.columns * (kForCopiedBox + for_line * ring.lines / ring.multicast);
      latency = std::max(latency, share * (kFetchLatency + kFetchLatencyForBusyUnit * units_) /
                                      std::max(1, ring.stages - 1));
    }
    const int depth_bytes = tuning_.k * pipeline_.rings[A].element_bytes;
    // Of 16-bit elements, or as many bytes of others.
    const double products = tuning_.m * tuning_.n * depth_bytes / 2.0;
    const double read =
        2 * products * (1.0 / RightRows(tuning_) + 1.0 / WarpSpecializedPipeline::kLeftRows);
    const bool promotes_alone = IsFloat8(spec_.TypeOf(A)) && warpgroups_ == 1;
    return (grid_.ClusterSize() - 1) * kForStepInCluster +
           (promotes_alone ? 1 + kLonePromotionShare : 1) *
               MostlyOverlapped({products * kForProduct, (read + filled) * kForLdsByte,
                                 fetched * units_ * kForCacheByte, copying, latency,
                                 depth_bytes * kForByteOfDepth});
  }

  double Write(bool is_by_tma) const {
    double for_result =
        spec_.is_partial ? kForPartialSum : kForStoreFromRegisters / spec_.result_vector;
    if (pipeline_.buffers > 0) {
      for_result = kForPass / (WarpSpecializedPipeline::kLeftRows * pipeline_.pass_width) +
                   (is_by_tma ? kForResultByTma
                              : kForResultByThreads + kForStoreByThreads / spec_.result_vector);
    }
    for (const auto& [operand, tensor] : task_.epilogue.tensors) {
      if (!spec_.is_partial && tensor.dims == task_.problem.Result().dims)
        for_result += kForEpilogueElement;
    }
    return for_result * tuning_.m * tuning_.n / warpgroups_;
  }

  double Reduction() const {
    if (!spec_.is_partial) return 0;
    const auto& sizes = spec_.contraction.sizes;
    const double bytes = 4 * Real(sizes[Batch].number * sizes[M].number * sizes[N].number);
    return kForReductionKernel + tuning_.split_k * (kForSlice + bytes * kForPartialByte);
  }

  const Task& task_;
  const WarpSpecializedTuning& tuning_;
  const KernelSpec& spec_;
  const WarpSpecializedPipeline& pipeline_;
  const Grid& grid_;
  std::array<std::int64_t, 2> clusters_;  // Along each operand's rows.
  double units_;
  double rounds_;
  int warpgroups_;  // That share a tile.
};

}  // namespace

double WarpSpecializedStrategy::EstimateNanoseconds(const WarpSpecializedTuning& tuning) const {
  double bytes = BytesTouched(task_.problem);
  for (const auto& [operand, tensor] : task_.epilogue.tensors)
    bytes += Real(tensor.ElementCount() * BytesOf(tensor.type));
  const KernelSpec spec = Arrange(tuning, MainPart());
  return Estimate(task_, tuning, spec)
      .Nanoseconds(bytes / Real(std::ssize(parts_)), MapResult(spec).has_value());
}

}  // namespace kiln
