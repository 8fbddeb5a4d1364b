// All of batch norm's training in one launch, for tensors so small that a group can take whole
// channels. Its time is that of a few trips to memory, so it starts as many loads as it can at
// once.
#pragma once

#include "activation.h"
#include "moments.h"

using namespace kiln_kernels;

/// Merges columns of one length.
template <int kWidth>
__device__ __forceinline__ Pair Merged(const Pair (&columns)[kWidth], float rows) {
  float shift = 0.0f;
#pragma unroll
  for (int lane = 1; lane < kWidth; ++lane) shift += columns[lane].first - columns[0].first;
  Pair all{columns[0].first + shift / kWidth, 0.0f};
#pragma unroll
  for (int lane = 0; lane < kWidth; ++lane) {
    const float distance = columns[lane].first - all.first;
    all.second += fmaf(rows * distance, distance, columns[lane].second);
  }
  return all;
}

/// A work-item's rows of one vector of columns: every `height`th, from its rank. The walk has one
/// band, and offsets fit 32 bits.
template <int kWidth>
class SmallColumn {
 public:
  static constexpr int kTurns = kWidth == 1 ? kSmallNarrowTurns : kSmallWideTurns;

  __device__ __forceinline__ SmallColumn(const Walk& walk, const Tensors& tensors)
      : height(blockDim.x / walk.tile_vectors),
        rank(threadIdx.x / walk.tile_vectors),
        vector(blockIdx.x * walk.tile_vectors + threadIdx.x % walk.tile_vectors),
        rows(vector < walk.vectors.extent ? static_cast<unsigned>(walk.rows) : 0),
        walk_(walk),
        tensors_(tensors) {}

  __device__ __forceinline__ unsigned RoundRows() const { return height * kTurns; }

  __device__ __forceinline__ Vector<FIRST, kWidth> Read(unsigned row) const {
    return Vector<FIRST, kWidth>::At(tensors_.first, Offset(row, kFirst));
  }

  /// Past the end it reads the last row again, so that no branch parts the loads.
  __device__ __forceinline__ void Load(unsigned first) {
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn)
      inputs_[turn] = Read(min(first + turn * height + rank, rows - 1));
  }

  /// Calls use(input, row) for those that were loaded.
  template <typename Use>
  __device__ __forceinline__ void ForEachRow(unsigned first, Use use) const {
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      const unsigned row = first + turn * height + rank;
      if (row < rows) use(inputs_[turn], row);
    }
  }

  __device__ __forceinline__ unsigned Offset(unsigned row, Position position) const {
    const auto stride = [&](const Axis& axis)
                            KILN_INLINE { return static_cast<unsigned>(axis.strides[position]); };
    const unsigned carry =
        stride(walk_.outer_rows) -
        static_cast<unsigned>(walk_.inner_rows.extent) * stride(walk_.inner_rows);
    return vector * stride(walk_.vectors) + row * stride(walk_.inner_rows) +
           Divide(row, walk_.inner_extent) * carry;
  }

  unsigned height;
  unsigned rank;
  unsigned vector;
  unsigned rows;  ///< None, if the vector is past the last.

 private:
  const Walk& walk_;
  const Tensors& tensors_;
  Vector<FIRST, kWidth> inputs_[kTurns] = {};
};

/// A channel is a column, or a vector of them. Only the last round of loads stays in registers, and
/// the others are read again, from the cache.
template <int kWidth>
__device__ __forceinline__ void Train(const Walk& walk, const Tensors& tensors,
                                      const Normalization& all, Parameters with,
                                      const StatisticsWriter& writer) {
  SmallColumn<kWidth> column(walk, tensors);
  const unsigned place = threadIdx.x % walk.tile_vectors;
  const bool is_one_channel = walk.columns_per_channel != 1;
  const bool finishes = column.rank < (is_one_channel ? 1 : kWidth) && column.rows > 0;
  const unsigned channel = is_one_channel ? column.vector : column.vector * kWidth + column.rank;
  const float scale = finishes ? OfChannel(all.scale, channel) : 0.0f;
  const float bias = finishes ? OfChannel(all.bias, channel) : 0.0f;
  const Pair running = finishes ? writer.RunningOf(channel) : Pair{};

  Vector<FIRST, kWidth> pivot{};
  Pair sums[kWidth] = {};
  unsigned last = 0;
  if (column.rows > 0) {
    column.Load(0);
    pivot = Pivot<kWidth>(column.rows, [&](unsigned row) KILN_INLINE { return column.Read(row); });
    for (;; column.Load(last += column.RoundRows())) {
      column.ForEachRow(
          last, [&](const auto& input, unsigned) KILN_INLINE { AddDistances(sums, input, pivot); });
      if (last + column.RoundRows() >= column.rows) break;
    }
  }
  SumOverGroup<kSmallGroupSize>(sums, column.rank, column.height, walk.tile_vectors);

  __shared__ Pair posted[kWidth][kMostTileVectors];
  __shared__ Normalizer normalizers[kWidth][kMostTileVectors];
  if (column.rank == 0) {
    ToMoments(sums, pivot, static_cast<float>(column.rows));
    if (is_one_channel) sums[0] = Merged(sums, static_cast<float>(column.rows));
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) posted[lane][place] = sums[lane];
  }
  __syncthreads();
  if (finishes) {
    const Pair own = posted[column.rank][place];
    const float inverse_deviation = writer.Write(channel, own, walk.channel_elements, running);
    normalizers[column.rank][place] =
        Normalizer{own.first, inverse_deviation, scale * inverse_deviation, bias};
  }
  __syncthreads();
  if (column.rows == 0) return;

  Normalizer channels[kWidth];
#pragma unroll
  for (int lane = 0; lane < kWidth; ++lane)
    channels[lane] = normalizers[is_one_channel ? 0 : lane][place];
  for (;; column.Load(last -= column.RoundRows())) {
    column.ForEachRow(last, [&](const auto& input, unsigned row) KILN_INLINE {
      Vector<RESULT, kWidth> result;
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane)
        result.Set(lane, Activate(channels[lane].Apply(input[lane]), with));
      result.StoreAt(tensors.result, column.Offset(row, kResult));
    });
    if (last == 0) return;
  }
}

#define KILN_TRAIN(name, width)                                                      \
  KILN_KERNEL(                                                                       \
      name, kSmallGroupSize,                                                         \
      (Walk walk, Tensors tensors, Normalization all, Parameters with, float* means, \
       float* inverse_deviations, RunningStatistics running),                        \
      Train<width>(walk, tensors, all, with, {all.epsilon, means, inverse_deviations, running}))

KILN_TRAIN(kiln_train_wide, kWide)
KILN_TRAIN(kiln_train_half, kWide / 2)
KILN_TRAIN(kiln_train_narrow, 1)
