// How a work-item of pooling.h finds its taps. It takes one position of a vector of channels in
// either layout, so its lanes share all the indexing. This needs pooling.h's preamble.
#pragma once

#include "slots.h"

using namespace kiln_kernels;

using AllStrides = ArrayOf<PoolingStrides, kTensors>;

/// The taps along the width that are loaded together.
constexpr int kTapsInFlight = 3;

/// An average's taps along one axis.
__device__ __forceinline__ int CountedTaps(const PoolingAxis& axis, int output) {
  const int start = output * axis.stride - axis.pad_before;
  const auto taps_before = [&](int bound) KILN_INLINE {
    const auto distance = static_cast<unsigned>(max(bound - start, 0) + axis.dilation - 1);
    return min(static_cast<int>(Divide(distance, axis.by_dilation)), axis.window);
  };
  return taps_before(axis.counted_end) - taps_before(axis.counted_begin);
}

/// The same, for taps that are neighbours.
__device__ __forceinline__ int CountedInRun(const PoolingAxis& axis, int first, int taps) {
  return min(first + taps, axis.counted_end) - max(first, axis.counted_begin);
}

__device__ __forceinline__ bool IsInside(const PoolingAxis& axis, int input) {
  return static_cast<unsigned>(input) < static_cast<unsigned>(axis.input_extent);
}

/// Takes the fastest coordinate off an index.
__device__ __forceinline__ unsigned Take(unsigned& index, Divisor divisor, unsigned extent) {
  const unsigned whole = index;
  index = Divide(whole, divisor);
  return whole - index * extent;
}

template <typename Tensor>
__device__ __forceinline__ auto* SampleOf(const Addresses& tensors, const AllStrides& strides,
                                          unsigned batch) {
  using Bits = typename Tensor::Bits;
  // In bytes, or else NVRTC joins it to the offset in the sample, and works out both for every
  // load.
  return reinterpret_cast<Bits*>(static_cast<char*>(tensors.values[Tensor::kIndex]) +
                                 batch * strides.values[Tensor::kIndex].batch * sizeof(Bits));
}

/// A work-item's position in the result.
///
/// Unless kSide is 0, the window is a square of that side, with no dilation, in an image that is no
/// smaller. The channels are then whole vectors, and either they or the width are contiguous.
template <bool kIsWide, int kSide>
class Cursor {
 public:
  // A narrow kernel has as many lanes as a wide one.
  using Vectors = InputVectors<kWide, typename LaneByLane<kIsWide ? 0 : kAnySource, Inputs>::List>;
  using Results = typename LaneByLane<kIsWide ? 0 : kAnySource, ElementResults>::List;

  __device__ __forceinline__ Cursor(const Addresses& tensors, const AllStrides& strides,
                                    const PoolingShape& shape, unsigned index, bool is_input)
      : tensors_(tensors), strides_(strides), shape_(shape) {
    if (kInnermostIsKept) channel_ = Take(index, shape.by_vectors, shape.vectors) * kWide;
#pragma unroll
    for (int axis = kPoolingAxes - 1; axis >= 0; --axis) {
      const PoolingAxis& along = shape.axes[axis];
      at_[axis] = kSide != 0 && axis == 0
                      ? 0
                      : Take(index, along.by_result_extent,
                             is_input ? along.input_extent : along.output_extent);
    }
    if (!kInnermostIsKept) channel_ = Take(index, shape.by_vectors, shape.vectors) * kWide;
    batch_ = index;
  }

  __device__ __forceinline__ int Lanes() const {
    return kIsWide || kSide != 0 ? kWide : min(static_cast<int>(shape_.channels - channel_), kWide);
  }

  /// Gives the function from a slot and a lane to an address. A spare lane repeats the last.
  __device__ __forceinline__ auto At(int d, int h, int w) const {
    return [this, d, h, w](auto slot, int lane) KILN_INLINE {
      using Tensor = decltype(slot);
      const PoolingStrides& strides = strides_.values[Tensor::kIndex];
      return SampleOf<Tensor>(tensors_, strides_, batch_) +
             ((channel_ + min(lane, Lanes() - 1)) * strides.channel +
              (d * strides.axes[0] + h * strides.axes[1] + w * strides.axes[2]));
    };
  }
  __device__ __forceinline__ auto Here() const { return At(at_[0], at_[1], at_[2]); }

  /// Calls use(lane, value, tap) for this output's window, in order.
  template <typename Use>
  __device__ __forceinline__ void ForEachTap(Use use) const {
    if constexpr (kSide != 0) {
      ForEachTapOfSquare(use);
    } else {
      ForEachTapOfAny(use);
    }
  }

  /// Calls use(inputs, tap, counted taps) for each output whose window has this input, in order.
  template <typename Use>
  __device__ __forceinline__ void ForEachWindow(Use use) const {
    ForEachOutput(0, [&](int d, int tap_d) KILN_INLINE {
      ForEachOutput(1, [&](int h, int tap_h) KILN_INLINE {
        ForEachOutput(2, [&](int w, int tap_w) KILN_INLINE {
          Vectors inputs{};
          inputs.template Load<kInTerms>(At(d, h, w));
          use(inputs, (tap_d * shape_.axes[1].window + tap_h) * shape_.axes[2].window + tap_w,
              Counted(d, h, w));
        });
      });
    });
  }

  __device__ __forceinline__ int CountedHere(int /*lane*/) const {
    if (kSide == 0) return Counted(at_[0], at_[1], at_[2]);
    return CountedInRun(shape_.axes[1], InputOf(1, 0), kSide) *
           CountedInRun(shape_.axes[2], InputOf(2, 0), kSide);
  }

 private:
  /// It loads the nearest square that is inside the image, all at once and at constant offsets.
  template <typename Use>
  __device__ __forceinline__ void ForEachTapOfSquare(Use use) const {
    const int top = InputOf(1, 0), left = InputOf(2, 0);
    const int h = min(max(top, 0), shape_.axes[1].input_extent - kSide);
    const int w = min(max(left, 0), shape_.axes[2].input_extent - kSide);
    Vectors taps[kSide][kSide] = {};
#pragma unroll
    for (int row = 0; row < kSide; ++row) {
#pragma unroll
      for (int column = 0; column < kSide; ++column) {
        taps[row][column].template Load<kInTerms>([&](auto slot, int lane) KILN_INLINE {
          return kInnermostIsKept ? At(0, h + row, w + column)(slot, lane)
                                  : At(0, h + row, w)(slot, lane) + column;
        });
      }
    }
#pragma unroll
    for (int row = 0; row < kSide; ++row) {
#pragma unroll
      for (int column = 0; column < kSide; ++column) {
        const auto tap_h = static_cast<unsigned>(h + row - top);
        const auto tap_w = static_cast<unsigned>(w + column - left);
        if (tap_h >= kSide || tap_w >= kSide) continue;
#pragma unroll
        for (int lane = 0; lane < kWide; ++lane)
          use(lane, taps[row][column].ValuesOf(lane).values[kTotals],
              static_cast<int>(tap_h * kSide + tap_w));
      }
    }
  }

  template <typename Use>
  __device__ __forceinline__ void ForEachTapOfAny(Use use) const {
    const PoolingAxis &depth = shape_.axes[0], &height = shape_.axes[1], &width = shape_.axes[2];
    for (int tap_d = 0; tap_d < depth.window; ++tap_d) {
      const int d = InputOf(0, tap_d);
      if (!IsInside(depth, d)) continue;
      for (int tap_h = 0; tap_h < height.window; ++tap_h) {
        const int h = InputOf(1, tap_h);
        if (!IsInside(height, h)) continue;
        for (int first = 0; first < width.window; first += kTapsInFlight) {
          Vectors taps[kTapsInFlight] = {};
          bool counts[kTapsInFlight];
#pragma unroll
          for (int turn = 0; turn < kTapsInFlight; ++turn) {
            // It loads a neighbour in place of padding, so that no branch parts the loads.
            const int w = InputOf(2, min(first + turn, width.window - 1));
            counts[turn] = first + turn < width.window && IsInside(width, w);
            taps[turn].template Load<kInTerms>(At(d, h, min(max(w, 0), width.input_extent - 1)));
          }
#pragma unroll
          for (int turn = 0; turn < kTapsInFlight; ++turn) {
            if (!counts[turn]) continue;
            const int tap = (tap_d * height.window + tap_h) * width.window + first + turn;
#pragma unroll
            for (int lane = 0; lane < kWide; ++lane)
              use(lane, taps[turn].ValuesOf(lane).values[kTotals], tap);
          }
        }
      }
    }
  }

  __device__ __forceinline__ int InputOf(int axis, int tap) const {
    const PoolingAxis& along = shape_.axes[axis];
    return at_[axis] * along.stride - along.pad_before + tap * along.dilation;
  }

  __device__ __forceinline__ int Counted(int d, int h, int w) const {
    return CountedTaps(shape_.axes[0], d) * CountedTaps(shape_.axes[1], h) *
           CountedTaps(shape_.axes[2], w);
  }

  template <typename Use>
  __device__ __forceinline__ void ForEachOutput(int axis, Use use) const {
    const PoolingAxis& along = shape_.axes[axis];
    const auto divide = [](int dividend, Divisor divisor) KILN_INLINE {
      return static_cast<int>(Divide(static_cast<unsigned>(dividend), divisor));
    };
    const int padded = at_[axis] + along.pad_before;
    const int earliest = max(padded - (along.window - 1) * along.dilation, 0);
    const int last = min(divide(padded, along.by_stride), along.output_extent - 1);
    for (int output = divide(earliest + along.stride - 1, along.by_stride); output <= last;
         ++output) {
      const int reach = padded - output * along.stride;
      const int tap = divide(reach, along.by_dilation);
      if (tap * along.dilation == reach) use(output, tap);
    }
  }

  const Addresses& tensors_;
  const AllStrides& strides_;
  const PoolingShape& shape_;
  unsigned batch_;
  unsigned channel_;
  int at_[kPoolingAxes];
};
