// The tensors' types, which the macros FIRST, SECOND and RESULT name, and vectors of them.
#pragma once

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

#include "arguments.h"

namespace kiln_kernels {

struct f32 {
  using Bits = float;
  static __device__ float Decode(Bits bits) { return bits; }
  static __device__ Bits Encode(float value) { return value; }
};

struct f16 {
  using Bits = unsigned short;
  static __device__ float Decode(Bits bits) { return __half2float(__ushort_as_half(bits)); }
  static __device__ Bits Encode(float value) { return __half_as_ushort(__float2half(value)); }
};

struct bf16 {
  using Bits = unsigned short;
  static __device__ float Decode(Bits bits) { return __uint_as_float(unsigned{bits} << 16); }
  static __device__ Bits Encode(float value) {
    return __bfloat16_as_ushort(__float2bfloat16(value));
  }
};

constexpr int kWide = kVectorBytes / sizeof(FIRST::Bits);

template <typename Type, int kWidth>
struct Vector {
  using Bits = typename Type::Bits;
  static constexpr int kBytes = kWidth * sizeof(Bits);

  static __device__ Vector At(const void* tensor, Long offset) {
    return *reinterpret_cast<const Vector*>(static_cast<const Bits*>(tensor) + offset);
  }
  __device__ void StoreAt(void* tensor, Long offset) const {
    *reinterpret_cast<Vector*>(static_cast<Bits*>(tensor) + offset) = *this;
  }

  __device__ float operator[](int lane) const { return Type::Decode(lanes[lane]); }
  __device__ void Set(int lane, float value) { lanes[lane] = Type::Encode(value); }

  alignas(kBytes < kVectorBytes ? kBytes : kVectorBytes) Bits lanes[kWidth];
};

/// A vector from each tensor that is read.
template <int kWidth>
struct Inputs {
  Vector<FIRST, kWidth> first;
  Vector<SECOND, kWidth> second;
};

}  // namespace kiln_kernels
