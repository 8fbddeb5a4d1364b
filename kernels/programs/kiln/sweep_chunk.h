// The part of a row that a sweep has in registers. It needs sweep.h's preamble.
#pragma once

#include "team.h"

using namespace kiln_kernels;

using Reducer = REDUCER;
using AllStrides = ArrayOf<SweepStrides, kTensors>;

// What is loaded only just before its store, to save registers. On AMD that load would also wait
// for the store before it.
#ifdef KILN_BACKEND_HIP
constexpr int kLoadedLate = 0;
#else
constexpr int kLoadedLate = kCached;
#endif

/// An element's place in its row.
struct Place {
  unsigned coordinates[kReducedDims];
};

/// Where one row, and those in the lanes after it, lie in each tensor.
class Row {
 public:
  __device__ __forceinline__ Row(const Addresses& tensors, const AllStrides& strides,
                                 const SweepShape& shape, Long index)
      : shape_(shape), strides_(strides) {
    Long offsets[kTensors] = {};
#pragma unroll
    for (int dim = 0; dim < kSweepDims; ++dim) {
      if (dim >= shape.kept.rank) continue;  // HIP 5.2 cannot unroll a loop with a break.
      const Long outer = dim + 1 < shape.kept.rank ? Divide(index, shape.kept.divisors[dim]) : 0;
      const Long coordinate = index - outer * shape.kept.extents[dim];
      if (dim == 0) channel_ = static_cast<unsigned>(coordinate);
      AllSlots::ForEach([&](auto slot) KILN_INLINE {
        using Tensor = decltype(slot);
        if (dim > 0 || Tensor::kAccess != kGrouped)
          offsets[Tensor::kIndex] += coordinate * strides.values[Tensor::kIndex].kept[dim];
      });
      index = outer;
    }
    AllSlots::ForEach([&](auto slot) KILN_INLINE {
      using Tensor = decltype(slot);
      // In bytes, or else NVRTC adds the row's offset again for every load.
      starts_[Tensor::kIndex] = static_cast<char*>(tensors.values[Tensor::kIndex]) +
                                offsets[Tensor::kIndex] * sizeof(typename Tensor::Bits);
    });
  }

  __device__ __forceinline__ Place PlaceOf(unsigned index) const {
    Place place;
#pragma unroll
    for (int dim = 0; dim + 1 < kReducedDims; ++dim) {
      const unsigned outer = Divide(index, shape_.reduced.divisors[dim]);
      place.coordinates[dim] = index - outer * static_cast<unsigned>(shape_.reduced.extents[dim]);
      index = outer;
    }
    place.coordinates[kReducedDims - 1] = index;
    return place;
  }

  template <typename Tensor>
  __device__ __forceinline__ auto* Start(Tensor /*slot*/) const {
    return static_cast<typename Tensor::Bits*>(starts_[Tensor::kIndex]);
  }

  /// Gives the function from a slot and a lane to an address. With vectors along the row, a
  /// contiguous tensor's stride is known.
  template <bool kHasVectorsAlong = false>
  __device__ __forceinline__ auto At(Place place) const {
    return [this, place](auto slot, int lane) KILN_INLINE {
      using Tensor = decltype(slot);
      const SweepStrides& strides = strides_.values[Tensor::kIndex];
      auto* start = Start(slot);
      Long offset = 0;
#pragma unroll
      for (int dim = 0; dim < kReducedDims; ++dim) {
        const bool is_unit = kHasVectorsAlong && dim == 0 && Tensor::kAccess == kContiguous;
        if (Tensor::kSource != kPerRow)
          offset += Long{place.coordinates[dim]} * (is_unit ? 1 : strides.reduced[dim]);
      }
      if (Tensor::kAccess == kGrouped)
        return start + Divide(channel_ + lane, shape_.group) * strides.kept[0] + offset;
      return start + lane * (kInnermostIsKept ? strides.kept[0] : Long{strides.reduced[0]}) +
             offset;
    };
  }

 private:
  const SweepShape& shape_;
  const AllStrides& strides_;
  void* starts_[kTensors];
  unsigned channel_ = 0;
};

/// One work-item's vectors of a chunk: every team.size'th, from its own.
///
/// A ragged row is no whole number of vectors. It is read as the aligned ones that cover it, less
/// the lanes that are in other rows, and its indices count from the first of those vectors.
template <int kWidth, bool kIsRagged>
class Chunk {
 public:
  static constexpr int kTurns = kWidth == 1 ? kNarrowTurns : kWideTurns;
  static constexpr int kRows = kInnermostIsKept ? kWidth : 1;
  static constexpr int kStep = kWidth / kRows;

  __device__ __forceinline__ Chunk(const Scalars& scalars, const Row& row,
                                   const Team<Reducer>& team, unsigned row_length,
                                   unsigned split_end)
      : scalars_(scalars),
        row_(row),
        team_(team),
        row_length_(row_length),
        head_(kIsRagged ? reinterpret_cast<unsigned long long>(row.Start(Slot0())) /
                              sizeof(Slot0::Bits) % kWidth
                        : 0),
        end_(min(split_end, head_ + row_length)) {}

  __device__ __forceinline__ unsigned End() const { return end_; }
  __device__ __forceinline__ unsigned Length() const { return team_.size * kTurns * kStep; }

  __device__ __forceinline__ void LoadTerms(unsigned start) {
    Load<kInTerms, 0, kStreamed | kCached>(start);
  }
  /// What else the results need.
  __device__ __forceinline__ void LoadRest(unsigned start) {
    Load<kInElementResults, kInTerms, kStreamed | (kCached - kLoadedLate)>(start);
  }

  __device__ __forceinline__ void AddTo(Partial (&partials)[kRows], bool is_first) const {
    Partial own[kRows];
#pragma unroll
    for (int row = 0; row < kRows; ++row) own[row] = Reducer::Of(Terms{*this, row});
    if (!is_first) {
#pragma unroll
      for (int row = 0; row < kRows; ++row) own[row] = Reducer::Merge(partials[row], own[row]);
    }
#pragma unroll
    for (int row = 0; row < kRows; ++row) partials[row] = own[row];
  }

  __device__ __forceinline__ void Write(const Pair (&totals)[kRows]) const {
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      if (!Has(turn)) continue;
      Vectors inputs = inputs_[turn].With(per_row_);
      inputs.template Load<kInElementResults, kInTerms, kLoadedLate>(At(IndexOf(turn)));
      WriteResults<ElementResults, kWidth>(
          scalars_.values,
          [&](int lane) KILN_INLINE { return inputs.ValuesOf(lane, totals[lane % kRows]); },
          At(IndexOf(turn)), LanesOf(turn));
    }
  }

 private:
  // A ragged row may start anywhere in a vector, but a parameter starts with one.
  using Vectors = InputVectors<kWidth, typename LaneByLane<kIsRagged ? kCached : 0, Inputs>::List>;

  /// Of one row, as reducers.h wants them.
  struct Terms {
    /// Each turn by itself first.
    template <int kFolded = kTurns, typename ValueOf, typename Combine>
    __device__ __forceinline__ Partial Fold(Partial nothing, ValueOf value_of,
                                            Combine combine) const {
      Partial total = nothing;
#pragma unroll
      for (int turn = 0; turn < kFolded; ++turn) {
        if (!chunk.Has(turn)) continue;
        const auto value_at = [&](int lane) KILN_INLINE {
          const auto element = chunk.inputs_[turn].With(chunk.per_row_).ValuesOf(row + lane);
          const Partial value = value_of(Pair{First(element.values, chunk.scalars_.values),
                                              Second(element.values, chunk.scalars_.values)});
          const bool counts = (chunk.LanesOf(turn) >> lane & 1) != 0;
          return Partial{counts ? value.first : nothing.first,
                         counts ? value.second : nothing.second,
                         counts ? value.count : nothing.count};
        };
        Partial part = value_at(0);
#pragma unroll
        for (int lane = 1; lane < kStep; ++lane) part = combine(part, value_at(lane));
        total = turn == 0 ? part : combine(total, part);
      }
      return total;
    }

    template <typename ValueOf, typename Combine>
    __device__ __forceinline__ Partial FoldFirst(Partial nothing, ValueOf value_of,
                                                 Combine combine) const {
      return Fold<1>(nothing, value_of, combine);
    }

    const Chunk& chunk;
    int row;
  };

  /// Past the end it reads the last again, so that no branch parts the loads.
  template <int kUses, int kSkipped, int kSources>
  __device__ __forceinline__ void Load(unsigned start) {
    first_ = start + team_.member * kStep;
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      const unsigned index = min(IndexOf(turn), (end_ - 1) / kStep * kStep);
      inputs_[turn].template Load<kUses, kSkipped, kSources>(At(index));
    }
    per_row_.template Load<kUses, kSkipped, kPerRow>(row_.At({}));
  }

  __device__ __forceinline__ unsigned IndexOf(int turn) const {
    return first_ + turn * team_.size * kStep;
  }
  __device__ __forceinline__ bool Has(int turn) const { return IndexOf(turn) < end_; }

  /// A bit for each lane that is in the row.
  __device__ __forceinline__ unsigned LanesOf(int turn) const {
    if (!kIsRagged) return kAllLanes<kWidth>;
    const unsigned before_end = (1U << min(end_ - IndexOf(turn), unsigned{kWidth})) - 1;
    return turn == 0 && IndexOf(turn) == 0 ? before_end >> head_ << head_ : before_end;
  }

  __device__ __forceinline__ auto At(unsigned index) const {
    if constexpr (kIsRagged) {
      return [this, index](auto slot, int lane) KILN_INLINE {
        const int first = static_cast<int>(index - head_);
        if (decltype(slot)::kAccess == kContiguous) return row_.Start(slot) + first + lane;
        const unsigned inside = min(static_cast<unsigned>(max(first + lane, 0)), row_length_ - 1);
        return row_.At({{inside}})(slot, 0);
      };
    } else {
      return row_.template At<(kStep > 1)>(row_.PlaceOf(index));
    }
  }

  const Scalars& scalars_;
  const Row& row_;
  const Team<Reducer>& team_;
  unsigned row_length_;
  unsigned head_;
  unsigned end_;
  unsigned first_ = 0;  // The work-item's first index in the chunk that is loaded.
  Vectors per_row_{};
  Vectors inputs_[kTurns] = {};
};
