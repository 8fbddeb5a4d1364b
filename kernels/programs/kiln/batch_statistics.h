// Each channel's mean and variance: the moments of each band, and then their merger.

#include "moments.h"

using namespace kiln_kernels;

template <int kWidth>
__device__ __forceinline__ void Moments(const Walk& walk, const Tensors& tensors, Pair* pairs) {
  const Walker<kWidth> walker(walk, tensors);
  Pair sums[kWidth] = {};
  Vector<FIRST, kWidth> pivot{};
  if (!walker.IsIdle()) {
    pivot = Pivot<kWidth>(walker.BandRows(), [&](unsigned row) KILN_INLINE {
      return walker.template Read<false>(walker.RowOfBand(row)).first;
    });
    walker.template ForEachRow<false>([&](const Inputs<kWidth>& inputs)
                                          KILN_INLINE { AddDistances(sums, inputs.first, pivot); });
  }
  if (!walker.SumOverBand(sums)) return;
  ToMoments(sums, pivot, static_cast<float>(walker.BandRows()));
#pragma unroll
  for (int lane = 0; lane < kWidth; ++lane) walker.PairOf(pairs, lane) = sums[lane];
}

KILN_BOTH_WIDTHS(kiln_moments, Moments, (Walk walk, Tensors tensors, Pair* pairs),
                 (walk, tensors, pairs))

extern "C" __global__ void __launch_bounds__(kFinishGroupSize)
    kiln_statistics(Walk walk, const Pair* pairs, float epsilon, float* means,
                    float* inverse_deviations, RunningStatistics running) {
  AwaitEarlierKernels();
  const unsigned channel = blockIdx.x;
  const StatisticsWriter writer{epsilon, means, inverse_deviations, running};
  if (walk.rows == 0) {
    if (running.mean != nullptr && threadIdx.x == 0)
      writer.SetRunning(channel, writer.RunningOf(channel));
    return;
  }
  const float pivot = pairs[Long{channel} * walk.columns_per_channel * walk.bands].first;
  const Pair sum = SumOverChannel(walk, pairs, [&](Pair moments, unsigned band) KILN_INLINE {
    const float distance = moments.first - pivot;
    const float weighted = distance * static_cast<float>(RowsInBand(walk, band));
    return Pair{weighted, fmaf(weighted, distance, moments.second)};
  });
  if (threadIdx.x != 0) return;

  const float count = walk.channel_elements;
  const float shift = sum.first / count;
  writer.Write(channel, {pivot + shift, fmaf(-sum.first, shift, sum.second)}, count,
               writer.RunningOf(channel));
}
