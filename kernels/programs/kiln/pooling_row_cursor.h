// The cursor of pooling.h for a 3x3 window over planes of aligned rows, which have a padding of 1
// on the left, and kStride inputs for each output. A work-item takes a vector of one row.
#pragma once

#include "pooling_cursor.h"

template <int kStride>
class RowCursor {
 public:
  using Vectors = InputVectors<kWide, Inputs>;
  using Results = ElementResults;

  __device__ __forceinline__ RowCursor(const Addresses& tensors, const AllStrides& strides,
                                       const PoolingShape& shape, unsigned index, bool /*is_input*/)
      : tensors_(tensors), strides_(strides), height_(shape.axes[1]), width_(shape.axes[2]) {
    w_ = Take(index, shape.by_vectors, shape.vectors) * kWide;
    h_ = Take(index, height_.by_result_extent, height_.output_extent);
    channel_ = Take(index, shape.by_channels, shape.channels);
    batch_ = index;
  }

  __device__ __forceinline__ int Lanes() const { return kWide; }
  __device__ __forceinline__ auto Here() const { return At(h_, w_); }

  template <typename Use>
  __device__ __forceinline__ void ForEachTap(Use use) const {
    const int first = w_ * kStride, end = first + kStride * kWide;
    Vectors vectors[kSide][kStride] = {};
    InputVectors<1, Inputs> before[kSide] = {}, after[kSide] = {};
#pragma unroll
    for (int row = 0; row < kSide; ++row) {
      // It loads a neighbour in place of padding, so that no branch parts the loads.
      const int h = min(max(Top() + row, 0), height_.input_extent - 1);
#pragma unroll
      for (int part = 0; part < kStride; ++part)
        vectors[row][part].template Load<kInTerms>(At(h, first + part * kWide));
      before[row].template Load<kInTerms>(At(h, max(first - 1, 0)));
      if (kStride == 1)
        after[row].template Load<kInTerms>(At(h, min(end, width_.input_extent - 1)));
    }
#pragma unroll
    for (int row = 0; row < kSide; ++row) {
      if (!IsInside(height_, Top() + row)) continue;
#pragma unroll
      for (int each = 0; each < kWide * kSide; ++each) {
        const int lane = each / kSide, tap = row * kSide + each % kSide;
        const int column = lane * kStride + each % kSide - 1;
        if (column < 0) {
          if (first > 0) use(lane, before[row].ValuesOf(0).values[kTotals], tap);
        } else if (column == kStride * kWide) {
          if (end < width_.input_extent) use(lane, after[row].ValuesOf(0).values[kTotals], tap);
        } else {
          use(lane, vectors[row][column / kWide].ValuesOf(column % kWide).values[kTotals], tap);
        }
      }
    }
  }

  __device__ __forceinline__ int CountedHere(int lane) const {
    const bool may_be_at_edge = lane == 0 || lane == kWide - 1;
    return CountedInRun(height_, Top(), kSide) *
           (may_be_at_edge ? CountedInRun(width_, (w_ + lane) * kStride - 1, kSide) : kSide);
  }

 private:
  static constexpr int kSide = 3;

  __device__ __forceinline__ int Top() const { return h_ * height_.stride - height_.pad_before; }

  __device__ __forceinline__ auto At(int h, int w) const {
    return [this, h, w](auto slot, int lane) KILN_INLINE {
      using Tensor = decltype(slot);
      const PoolingStrides& strides = strides_.values[Tensor::kIndex];
      const unsigned step = Tensor::kAccess == kContiguous ? 1 : strides.axes[2];
      return SampleOf<Tensor>(tensors_, strides_, batch_) +
             (channel_ * strides.channel + h * strides.axes[1] + (w + lane) * step);
    };
  }

  const Addresses& tensors_;
  const AllStrides& strides_;
  const PoolingAxis& height_;
  const PoolingAxis& width_;
  unsigned batch_;
  unsigned channel_;
  int h_;
  int w_;
};
