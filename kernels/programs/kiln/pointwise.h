// The kernels of a pointwise expression. Before this, the library puts its function Evaluate, and
// the macros RESULT and INPUTS for the types and SCALARS for the count. INPUTS starts with a comma.

#include "elements.h"

using namespace kiln_kernels;

constexpr int kWide = kVectorBytes / sizeof(RESULT::Bits);

/// A vector from each input.
template <int kWidth, typename... Types>
struct InputVectors {
  static constexpr int kCount = 0;

  template <typename Load>
  __device__ __forceinline__ void Fill(Load, int) {}
  __device__ __forceinline__ void CopyLane(int, float*) const {}
};

template <int kWidth, typename First, typename... Rest>
struct InputVectors<kWidth, First, Rest...> {
  static constexpr int kCount = 1 + sizeof...(Rest);

  /// Calls load(vector, position) for each.
  template <typename Load>
  __device__ __forceinline__ void Fill(Load load, int position) {
    load(first, position);
    rest.Fill(load, position + 1);
  }

  __device__ __forceinline__ void CopyLane(int lane, float* values) const {
    *values = first[lane];
    rest.CopyLane(lane, values + 1);
  }

  Vector<First, kWidth> first;
  InputVectors<kWidth, Rest...> rest;
};

template <int kWidth>
using Inputs = InputVectors<kWidth INPUTS>;

// The result is at position 0.
constexpr int kTensors = 1 + Inputs<1>::kCount;

struct Addresses {
  void* values[kTensors];
};

struct AllStrides {
  Strides of[kTensors];
};

struct Scalars {
  float values[SCALARS + 1];
};

template <int kWidth>
__device__ __forceinline__ void Write(const Inputs<kWidth>& inputs, const Scalars& scalars,
                                      void* result, Long offset) {
  Vector<RESULT, kWidth> vector;
#pragma unroll
  for (int lane = 0; lane < kWidth; ++lane) {
    float values[kTensors];
    inputs.CopyLane(lane, values);
    vector.Set(lane, Evaluate(values, scalars.values));
  }
  vector.StoreAt(result, offset);
}

template <int kWidth>
__device__ __forceinline__ Inputs<kWidth> ReadDense(const Addresses& tensors, Long offset) {
  Inputs<kWidth> inputs;
  inputs.Fill([&](auto& vector, int position)
                  KILN_INLINE { vector = vector.At(tensors.values[position], offset); },
              1);
  return inputs;
}

/// For aligned tensors with one layout and no gaps.
extern "C" __global__ void __launch_bounds__(kGroupSize)
    kiln_dense(Addresses tensors, Scalars scalars, Long count) {
  AwaitEarlierKernels();
  constexpr int kTurns = Inputs<1>::kCount <= kMostUnrolledInputs ? kUnroll : 1;
  constexpr Long kStep = kGroupSize * kWide;
  const Long whole = count - count % kWide;
  for (Long start = blockIdx.x * kTurns * kStep + threadIdx.x * kWide; start < whole;
       start += gridDim.x * kTurns * kStep) {
    Inputs<kWide> inputs[kTurns];
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      const Long offset = start + turn * kStep;
      if (offset < whole) inputs[turn] = ReadDense<kWide>(tensors, offset);
    }
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      const Long offset = start + turn * kStep;
      if (offset < whole) Write<kWide>(inputs[turn], scalars, tensors.values[0], offset);
    }
  }
  const Long last = whole + threadIdx.x;
  if (blockIdx.x == 0 && last < count)
    Write<1>(ReadDense<1>(tensors, last), scalars, tensors.values[0], last);
}

/// `count` and the first extent are in vectors. `whole_vectors` has a bit for each tensor that can
/// be read in those; the others are read an element at a time.
template <int kWidth, int kTurns, typename Index>
__device__ __forceinline__ void MapStrided(const Addresses& tensors, const Scalars& scalars,
                                           Long first, Long count, const Extents& extents,
                                           const AllStrides& strides, unsigned whole_vectors) {
  Index offsets[kTurns][kTensors] = {};
  Index rest[kTurns];
#pragma unroll
  for (int turn = 0; turn < kTurns; ++turn) {
    // Past the end it reads the first again, so that no branch parts the loads.
    const Long index = first + turn * kGroupSize;
    rest[turn] = static_cast<Index>(index < count ? index : first);
  }
#pragma unroll
  for (int dim = 0; dim < kMostDims; ++dim) {
    if (dim >= extents.rank) continue;  // HIP 5.2 cannot unroll a loop with a break.
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      const Index outer = Divide(rest[turn], extents.divisors[dim]);
      const Index coordinate =
          (rest[turn] - outer * static_cast<Index>(extents.values[dim])) * (dim == 0 ? kWidth : 1);
#pragma unroll
      for (int position = 0; position < kTensors; ++position)
        offsets[turn][position] +=
            coordinate * static_cast<Index>(strides.of[position].values[dim]);
      rest[turn] = outer;
    }
  }
  Inputs<kWidth> inputs[kTurns];
  const auto read = [&](unsigned whole) KILN_INLINE {
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      inputs[turn].Fill(
          [&](auto& vector, int position) KILN_INLINE {
            if ((whole >> position & 1) != 0) {
              vector = vector.At(tensors.values[position], offsets[turn][position]);
            } else {
              vector = vector.Gather(tensors.values[position], offsets[turn][position],
                                     strides.of[position].values[0]);
            }
          },
          1);
    }
  };
  // With a constant there are no branches, at whose ends each load would be waited for.
  constexpr unsigned kAll = (1U << kTensors) - 1;
  if (kWidth == 1 || whole_vectors == kAll) {
    read(kAll);
  } else {
    read(whole_vectors);
  }
#pragma unroll
  for (int turn = 0; turn < kTurns; ++turn) {
    if (first + turn * kGroupSize < count)
      Write<kWidth>(inputs[turn], scalars, tensors.values[0], offsets[turn][0]);
  }
}

/// For tensors that span less than 2^31 elements.
extern "C" __global__ void __launch_bounds__(kGroupSize)
    kiln_strided_wide(Addresses tensors, Scalars scalars, Long count, Extents extents,
                      AllStrides strides, unsigned whole_vectors) {
  AwaitEarlierKernels();
  const unsigned first = blockIdx.x * kStridedUnroll * kGroupSize + threadIdx.x;
  if (first < count)
    MapStrided<kWide, kStridedUnroll, unsigned>(tensors, scalars, first, count, extents, strides,
                                                whole_vectors);
}

extern "C" __global__ void __launch_bounds__(kGroupSize)
    kiln_strided_narrow(Addresses tensors, Scalars scalars, Long count, Extents extents,
                        AllStrides strides, unsigned whole_vectors) {
  AwaitEarlierKernels();
  for (Long index = Long{blockIdx.x} * kGroupSize + threadIdx.x; index < count;
       index += Long{gridDim.x} * kGroupSize)
    MapStrided<1, 1, Long>(tensors, scalars, index, count, extents, strides, whole_vectors);
}
