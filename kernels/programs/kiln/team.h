// The work-items that share a row of a sweep, and how they merge what each has found.
#pragma once

#include "reducers.h"

namespace kiln_kernels {

/// Each merger leaves every member with the whole team's Partial. The whole workgroup calls it,
/// once.
template <typename Reducer>
struct Team {
  __device__ __forceinline__ explicit Team(const SweepLaunch& launch)
      : size(launch.team_size),
        span(1U << launch.team_bits),
        gap(1U << launch.gap_bits),
        member(threadIdx.x >> launch.gap_bits & (span - 1)),
        index((threadIdx.x >> (launch.gap_bits + launch.team_bits) << launch.gap_bits) +
              (threadIdx.x & (gap - 1))) {}

  /// For members that are neighbours.
  __device__ __forceinline__ void MergeNeighbours(Partial& own) const {
    own = Reducer::Across({1, min(size, kShuffleWidth)}, own);
    if (size <= kShuffleWidth) return;
    __shared__ Partial posted[kLargeGroupSize / kShuffleWidth];
    if (member % kShuffleWidth == 0) posted[threadIdx.x / kShuffleWidth] = own;
    __syncthreads();
    const unsigned parts = span / kShuffleWidth;
    const unsigned part = member & (parts - 1);
    own = Reducer::Across({1, parts}, part < size / kShuffleWidth ? posted[index * parts + part]
                                                                  : Reducer::Nothing());
  }

  /// For teams that are interleaved over the whole workgroup. The members share out the rows, so
  /// that none merges them all.
  template <int kRows>
  __device__ __forceinline__ void MergeInterleaved(Partial (&own)[kRows]) const {
    if (size == 1) return;
    __shared__ Partial posted[kRows][kGroupSize];
#pragma unroll
    for (int row = 0; row < kRows; ++row) posted[row][threadIdx.x] = own[row];
    __syncthreads();

    // Each wave takes one row, or more waves do where one has too few lanes for the teams.
    const unsigned width = max(gap, kShuffleWidth);
    const unsigned lane = threadIdx.x & (width - 1);
    for (unsigned first = 0; first < kRows; first += kGroupSize / width) {
      const unsigned row = first + threadIdx.x / width;
      Partial merged = Reducer::Nothing();
      for (unsigned other = lane; other < kGroupSize && row < kRows; other += width)
        merged = Reducer::Merge(merged, posted[row][other]);
      merged = Reducer::Across({gap, width}, merged);
      if (lane < gap && row < kRows) posted[row][lane] = merged;
    }
    __syncthreads();
#pragma unroll
    for (int row = 0; row < kRows; ++row) own[row] = posted[row][index];
  }

  unsigned size;
  unsigned span;  ///< The power of two that covers it.
  unsigned gap;
  unsigned member;
  unsigned index;  ///< Among the workgroup's teams.
};

}  // namespace kiln_kernels
