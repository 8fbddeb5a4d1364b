// Batch norm's means and variances, in one pass. Every sum is of distances from one of its own
// terms, so a large mean cancels before anything is squared.
#pragma once

#include "walk.h"

namespace kiln_kernels {

/// The median of three rows, since one far from the rest would bring the cancellation back.
template <int kWidth, typename Read>
__device__ __forceinline__ Vector<FIRST, kWidth> Pivot(unsigned rows, Read read) {
  const auto a = read(0), b = read(rows / 3), c = read(rows * 2 / 3);
  Vector<FIRST, kWidth> pivot;
#pragma unroll
  for (int lane = 0; lane < kWidth; ++lane)
    pivot.Set(lane, fmaxf(fminf(a[lane], b[lane]), fminf(fmaxf(a[lane], b[lane]), c[lane])));
  return pivot;
}

template <int kWidth>
__device__ __forceinline__ void AddDistances(Pair (&sums)[kWidth],
                                             const Vector<FIRST, kWidth>& input,
                                             const Vector<FIRST, kWidth>& pivot) {
#pragma unroll
  for (int lane = 0; lane < kWidth; ++lane) {
    const float distance = input[lane] - pivot[lane];
    AddTo(sums[lane], {distance, distance * distance});
  }
}

/// From those sums to each column's mean and squared deviations.
template <int kWidth>
__device__ __forceinline__ void ToMoments(Pair (&sums)[kWidth], const Vector<FIRST, kWidth>& pivot,
                                          float rows) {
  const float share = 1.0f / rows;
#pragma unroll
  for (int lane = 0; lane < kWidth; ++lane) {
    const float shift = sums[lane].first * share;
    sums[lane] = {pivot[lane] + shift, sums[lane].second - sums[lane].first * shift};
  }
}

/// Where a channel's statistics go. The two that are saved may be null.
struct StatisticsWriter {
  __device__ __forceinline__ Pair RunningOf(unsigned channel) const {
    if (running.mean == nullptr) return {};
    return {OfChannel(running.mean, channel), OfChannel(running.variance, channel)};
  }

  __device__ __forceinline__ void SetRunning(unsigned channel, Pair next) const {
    SetChannel(running.next_mean, channel, next.first);
    SetChannel(running.next_variance, channel, next.second);
  }

  /// From its mean and its squared deviations, and RunningOf it. Gives the inverse deviation.
  __device__ __forceinline__ float Write(unsigned channel, Pair moments, float count,
                                         Pair before) const {
    const float variance = moments.second < 0.0f ? 0.0f : moments.second / count;
    const float inverse_deviation = 1.0f / sqrtf(variance + epsilon);
    if (means != nullptr) {
      means[channel] = moments.first;
      inverse_deviations[channel] = inverse_deviation;
    }
    if (running.mean == nullptr) return inverse_deviation;
    const float unbiased = count > 1.0f ? variance * (count / (count - 1.0f)) : variance;
    const float kept = 1.0f - running.momentum;
    SetRunning(channel, {kept * before.first + running.momentum * moments.first,
                         kept * before.second + running.momentum * unbiased});
    return inverse_deviation;
  }

  float epsilon;
  float* means;
  float* inverse_deviations;
  RunningStatistics running;
};

}  // namespace kiln_kernels
