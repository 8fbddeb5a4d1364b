// A model of a warp-specialised kernel's time, fitted to an H100's and an H200's with no operand in
// the cache. docs/performance.md has the problems, and says how well it does on others.

#include "plan/warp_specialized/strategy.hpp"
#include "problem/traffic.hpp"

#include <cmath>

namespace kiln {
namespace {

// In nanoseconds, on one compute unit.
constexpr double kForProduct = 1.77e-4;
constexpr double kForLdsByte = 3.38e-3;
constexpr double kForFetchedByte = 2.85e-3;
constexpr double kForResidentByte = 0.0126;
constexpr double kForCopiedLine = 0.87;
constexpr double kForCopiedPixel = 1.7;
constexpr double kForLinePastEdge = 1.06;
constexpr double kForTransposedLinePastEdge = 0.42;
constexpr double kFetchLatency = 530;
constexpr double kForStep = 46;
constexpr double kForTile = 208;
constexpr double kForPass = 44;
constexpr double kForResultByTma = 0.075;
constexpr double kForResultByThreads = 0.089;
constexpr double kForStoreByThreads = 0.087;
constexpr double kForResultFromRegisters = 0.214;
constexpr double kForEpilogueElement = 0.6;
constexpr double kForMemoryByteOfOneUnit = 7.2e-3;
constexpr double kToStartCluster = 190;
constexpr double kToStartSecondWarpgroup = 790;
/// What a step loses when it must keep time with another workgroup, or with another consumer.
constexpr double kClusterShare = 0.019;
constexpr double kPingPongShare = 0.095;
/// Of the last write, this share is not hidden by other workgroups' reads.
constexpr double kLastWriteShare = 0.21;

// And on the whole device.
constexpr double kForCacheByte = 4.76e-5;
constexpr double kForMemoryByte = 3e-4;
constexpr double kForReductionKernel = 740;
constexpr double kForPartialByte = 5.6e-4;
/// A kernel sets itself up on the units that the one before leaves idle, if there are enough.
constexpr double kToSetUp = 390;
/// Of an operand that several clusters read, these shares come from memory twice: of what they all
/// ask for at once as they start, and of the whole.
constexpr double kFirstBytes = 3.4e7;
constexpr double kRereadShareOfFirst = 0.71;
constexpr double kRereadShare = 0.072;
/// The cache serves reads of one line in turn, which tells on a tiny operand.
constexpr double kForReadOfSameLine = 2.1;
constexpr double kCacheLineBytes = 128;

/// Work that overlaps, almost fully.
double Concurrent(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += time * time * time * time;
  return std::sqrt(std::sqrt(sum));
}

double Real(std::int64_t number) { return static_cast<double>(number); }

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
        rounds_(Real(CeilDiv(grid_.count.number, grid_.stride.number))) {}

  /// `bytes` must pass through memory at least once.
  double Nanoseconds(double bytes, bool has_window) const {
    const double multiply = Step(has_window) * Real(spec_.steps.number * pipeline_.taps);
    const double write = Write();
    const double later_tile = std::max(multiply, (multiply + write) / tuning_.ping_pong_consumers);
    double busy = multiply + write + later_tile * (rounds_ - 1);
    double reread = 0;
    double queued = 0;
    for (const IndexMap operand : {A, B}) {
      const Ring& ring = pipeline_.rings[operand];
      if (ring.is_resident) {
        busy += kForResidentByte * ring.FilledBytes() * ring.stages * units_ /
                task_.options.compute_units;
        continue;
      }
      const double readers = Real(Readers(operand));
      const double span = Real(task_.TensorOf(spec_.contraction, operand).SpanBytes());
      const double read = std::min(span, bytes);
      reread += (kRereadShareOfFirst * std::min(read, kFirstBytes) + kRereadShare * read) *
                (1 - 1 / readers);
      queued = std::max(queued, readers * kForReadOfSameLine * kCacheLineBytes / ring.LineBytes());
    }
    const double memory =
        (bytes + reread) * Concurrent({kForMemoryByte, kForMemoryByteOfOneUnit / units_});
    return Start() + Concurrent({busy, memory, queued}) + kLastWriteShare * write + Reduction();
  }

 private:
  /// The clusters that need each tile of the operand.
  std::int64_t Readers(IndexMap operand) const { return clusters_[operand == A ? B : A]; }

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

  double Step(bool has_window) const {
    double filled = 0;
    double fetched = 0;
    double copying = 0;
    double latency = 0;
    for (const IndexMap operand : {A, B}) {
      const Ring& ring = pipeline_.rings[operand];
      const double share = ring.is_resident ? 0 : ring.has_halo ? 1.0 / pipeline_.taps : 1;
      const bool is_im2col = has_window && operand == spec_.contraction.bounded;
      filled += share * ring.FilledBytes();
      fetched += share * ring.FilledBytes() / ring.multicast;
      copying += share * ring.lines * ring.columns / ring.multicast *
                 ((is_im2col ? kForCopiedPixel : kForCopiedLine) +
                  (ring.is_along_k ? kForLinePastEdge : kForTransposedLinePastEdge) *
                      ShareOfRowsPastEdge(operand));
      latency = std::max(latency, share * kFetchLatency / std::max(1, ring.stages - 1));
    }
    // Of 16-bit elements, or as many bytes of others.
    const double products =
        tuning_.m * tuning_.n * tuning_.k * pipeline_.rings[A].element_bytes / 2.0;
    const double read =
        2 * products * (1.0 / RightRows(tuning_) + 1.0 / WarpSpecializedPipeline::kLeftRows);
    const bool takes_turns = tuning_.ping_pong_consumers > 1 && rounds_ > 1;
    const double pace =
        1 + (grid_.ClusterSize() - 1) * kClusterShare + (takes_turns ? kPingPongShare : 0);
    return kForStep + pace * Concurrent({products * kForProduct, (read + filled) * kForLdsByte,
                                         fetched * kForFetchedByte,
                                         fetched * units_ * kForCacheByte, copying, latency});
  }

  double Write() const {
    double for_result = kForResultFromRegisters;
    if (pipeline_.buffers > 0) {
      const bool is_by_threads = tuning_.has_halo || spec_.result_vector * 2 < kChunkBytes;
      for_result = kForPass / (WarpSpecializedPipeline::kLeftRows * pipeline_.pass_width) +
                   (is_by_threads ? kForResultByThreads + kForStoreByThreads / spec_.result_vector
                                  : kForResultByTma);
    }
    for (const auto& [operand, tensor] : task_.epilogue.tensors) {
      if (!spec_.is_partial && tensor.dims == task_.problem.Result().dims)
        for_result += kForEpilogueElement;
    }
    return kForTile + for_result * tuning_.m * tuning_.n / tuning_.waves_m / tuning_.waves_n;
  }

  double Start() const {
    return (grid_.ClusterSize() - 1) * kToStartCluster +
           (tuning_.waves_m * tuning_.waves_n - 1) * kToStartSecondWarpgroup +
           (2 * units_ > task_.options.compute_units ? kToSetUp : 0);
  }

  double Reduction() const {
    const double bytes = 4 * Real(grid_.count.number * grid_.ClusterSize() * tuning_.m * tuning_.n);
    return spec_.is_partial ? kForReductionKernel + bytes * kForPartialByte : 0;
  }

  const Task& task_;
  const WarpSpecializedTuning& tuning_;
  const KernelSpec& spec_;
  const WarpSpecializedPipeline& pipeline_;
  const Grid& grid_;
  std::array<std::int64_t, 2> clusters_;  // Along each operand's rows.
  double units_;
  double rounds_;
};

}  // namespace

double WarpSpecializedStrategy::EstimateNanoseconds(const WarpSpecializedTuning& tuning) const {
  double bytes = BytesTouched(task_.problem);
  for (const auto& [operand, tensor] : task_.epilogue.tensors)
    bytes += Real(tensor.ElementCount() * BytesOf(tensor.type));
  const KernelSpec spec = Arrange(tuning, MainPart());
  return Estimate(task_, tuning, spec).Nanoseconds(bytes / Real(std::ssize(parts_)), has_window_);
}

}  // namespace kiln
