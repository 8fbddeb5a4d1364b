// How batch norm's work-items go through their tensors, and add up what they find. The macros
// FIRST, SECOND and RESULT name the types.
#pragma once

#include "elements.h"

namespace kiln_kernels {

constexpr int kWide = kVectorBytes / sizeof(FIRST::Bits);

/// A vector from each tensor that is read.
template <int kWidth>
struct Inputs {
  Vector<FIRST, kWidth> first;
  Vector<SECOND, kWidth> second;
};

__device__ __forceinline__ void AddTo(Pair& sum, Pair more) {
  sum = {sum.first + more.first, sum.second + more.second};
}

/// Sums each lane over `count` work-items that are `gap` apart, into the one whose `rank` is 0.
/// The whole group calls it, once.
template <int kThreads, int kWidth>
__device__ __forceinline__ void SumOverGroup(Pair (&sums)[kWidth], unsigned rank, unsigned count,
                                             unsigned gap) {
  __shared__ Pair posted[kWidth][kThreads];
  while (count > 1) {
    const unsigned half = (count + 1) / 2;
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) {
      if (rank >= half && rank < count) posted[lane][threadIdx.x] = sums[lane];
    }
    __syncthreads();
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) {
      if (rank + half < count) AddTo(sums[lane], posted[lane][threadIdx.x + half * gap]);
    }
    count = half;
  }
}

__device__ __forceinline__ int RowsInBand(const Walk& walk, unsigned band) {
  const Long left = walk.rows - band * walk.rows_per_band;
  return static_cast<int>(left < walk.rows_per_band ? left : walk.rows_per_band);
}

struct Row {
  Long outer;
  Long inner;
};

/// One work-item's part: a vector of columns, in every `height`th row of a band.
template <int kWidth>
class Walker {
 public:
  /// Groups go backwards in a pass that follows a sum, whose last rows are still in the cache.
  __device__ __forceinline__ Walker(const Walk& walk, const Tensors& tensors,
                                    bool goes_backwards = false)
      : walk_(walk),
        tensors_(tensors),
        height_(kGroupSize / walk.tile_vectors),
        rank_(threadIdx.x / walk.tile_vectors) {
    const unsigned group = goes_backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    band_ = group / walk.tiles;
    vector_ = group % walk.tiles * walk.tile_vectors + threadIdx.x % walk.tile_vectors;
  }

  __device__ __forceinline__ bool IsIdle() const {
    return vector_ >= walk_.vectors.extent || rank_ >= height_;
  }
  __device__ __forceinline__ int BandRows() const { return RowsInBand(walk_, band_); }
  __device__ __forceinline__ Row RowOfBand(Long index) const {
    return RowAt(band_ * walk_.rows_per_band + index);
  }
  __device__ __forceinline__ unsigned Channel(int lane) const {
    return Column(lane) / walk_.columns_per_channel;
  }

  template <bool kHasSecond>
  __device__ __forceinline__ Inputs<kWidth> Read(Row row) const {
    Inputs<kWidth> inputs{Vector<FIRST, kWidth>::At(tensors_.first, Offset(row, kFirst))};
    if (kHasSecond)
      inputs.second = Vector<SECOND, kWidth>::At(tensors_.second, Offset(row, kSecond));
    return inputs;
  }

  /// Calls use(inputs) for each row, with several read ahead.
  template <bool kHasSecond, typename Use>
  __device__ __forceinline__ void ForEachRow(Use use) const {
    const Row step = RowAt(height_);
    Row next = RowOfBand(rank_);
    for (int first = 0; Has(first); first += kUnroll) {
      Inputs<kWidth> inputs[kUnroll];
#pragma unroll
      for (int turn = 0; turn < kUnroll; ++turn, next = After(next, step)) {
        if (Has(first + turn)) inputs[turn] = Read<kHasSecond>(next);
      }
#pragma unroll
      for (int turn = 0; turn < kUnroll; ++turn) {
        if (Has(first + turn)) use(inputs[turn]);
      }
    }
  }

  /// Writes compute(numbers_of(channel), inputs, lane) over a band of kUnroll rows for each
  /// work-item. The whole group calls it, and finds each column's numbers while the rows travel.
  template <bool kHasSecond, typename NumbersOf, typename Compute>
  __device__ __forceinline__ void MapRows(NumbersOf numbers_of, Compute compute) const {
    const Row step = RowAt(height_);
    Row next = RowOfBand(rank_);
    Inputs<kWidth> inputs[kUnroll] = {};
    Long offsets[kUnroll];
#pragma unroll
    for (int turn = 0; turn < kUnroll; ++turn, next = After(next, step)) {
      if (Has(turn)) inputs[turn] = Read<kHasSecond>(next);
      offsets[turn] = Offset(next, kResult);
    }

    __shared__ decltype(numbers_of(0)) numbers[kWidth][kMostTileVectors];
    const unsigned place = threadIdx.x % walk_.tile_vectors;
    if (rank_ < kWidth && !IsIdle()) numbers[rank_][place] = numbers_of(Channel(rank_));
    __syncthreads();
    if (IsIdle()) return;

    Vector<RESULT, kWidth> results[kUnroll];
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) {
      const auto own = numbers[lane][place];
#pragma unroll
      for (int turn = 0; turn < kUnroll; ++turn)
        results[turn].Set(lane, compute(own, inputs[turn], lane));
    }
#pragma unroll
    for (int turn = 0; turn < kUnroll; ++turn) {
      if (Has(turn)) results[turn].StoreAt(tensors_.result, offsets[turn]);
    }
  }

  /// Whether this work-item is left with the band's sums. The whole group calls it.
  __device__ __forceinline__ bool SumOverBand(Pair (&sums)[kWidth]) const {
    SumOverGroup<kGroupSize>(sums, rank_, height_, walk_.tile_vectors);
    return rank_ == 0 && !IsIdle();
  }

  __device__ __forceinline__ Pair& PairOf(Pair* pairs, int lane) const {
    return pairs[Long{Column(lane)} * walk_.bands + band_];
  }

 private:
  __device__ __forceinline__ unsigned Column(int lane) const { return vector_ * kWidth + lane; }

  __device__ __forceinline__ bool Has(int turn) const {
    return !IsIdle() && rank_ + turn * height_ < BandRows();
  }

  __device__ __forceinline__ Row After(Row row, Row step) const {
    const Row sum{row.outer + step.outer, row.inner + step.inner};
    const Long extent = walk_.inner_rows.extent;
    return sum.inner < extent ? sum : Row{sum.outer + 1, sum.inner - extent};
  }

  __device__ __forceinline__ Row RowAt(Long index) const {
    const Long outer = walk_.outer_rows.extent == 1 ? 0 : Divide(index, walk_.inner_extent);
    return {outer, index - outer * walk_.inner_rows.extent};
  }

  __device__ __forceinline__ Long Offset(Row row, Position position) const {
    return vector_ * walk_.vectors.strides[position] +
           row.outer * walk_.outer_rows.strides[position] +
           row.inner * walk_.inner_rows.strides[position];
  }

  const Walk& walk_;
  const Tensors& tensors_;
  int height_;
  int rank_;
  unsigned band_;
  unsigned vector_;
};

/// For a group that finishes one channel: gives work-item 0 the sum of term(pair, band) over the
/// channel's pairs.
template <typename Term>
__device__ __forceinline__ Pair SumOverChannel(const Walk& walk, const Pair* pairs, Term term) {
  const unsigned count = walk.columns_per_channel * walk.bands;
  Pair sum[1] = {};
  for (unsigned index = threadIdx.x; index < count; index += kFinishGroupSize)
    AddTo(sum[0], term(pairs[Long{blockIdx.x} * count + index], index % walk.bands));
  SumOverGroup<kFinishGroupSize>(sum, threadIdx.x, kFinishGroupSize, 1);
  return sum[0];
}

template <typename Type = PARAMETER>
__device__ __forceinline__ float OfChannel(const void* vector, unsigned channel) {
  return Type::Decode(static_cast<const typename Type::Bits*>(vector)[channel]);
}

__device__ __forceinline__ void SetChannel(void* vector, unsigned channel, float value) {
  static_cast<PARAMETER::Bits*>(vector)[channel] = PARAMETER::Encode(value);
}

/// One channel's numbers. Both directions use Apply, so that they agree on an activation's corner.
struct alignas(16) Normalizer {
  static __device__ __forceinline__ Normalizer Of(const Normalization& all, unsigned channel) {
    const auto statistic = [&](const void* vector) KILN_INLINE {
      return all.is_variance ? OfChannel(vector, channel) : OfChannel<f32>(vector, channel);
    };
    const float spread = statistic(all.spread);
    const float inverse_deviation = all.is_variance ? rsqrtf(spread + all.epsilon) : spread;
    return {statistic(all.mean), inverse_deviation,
            OfChannel(all.scale, channel) * inverse_deviation,
            all.bias != nullptr ? OfChannel(all.bias, channel) : 0.0f};
  }

  __device__ __forceinline__ float Apply(float x) const { return fmaf(x - mean, gain, bias); }

  float mean;
  float inverse_deviation;
  float gain;
  float bias;
};

}  // namespace kiln_kernels
