// The tensors' types, and vectors of them.
#pragma once

#include <hip/hip_fp16.h>
#ifdef KILN_BACKEND_CUDA
#include <hip/hip_bf16.h>
#else
#include <kiln/narrow_float.h>  // All that is needed of hip_bf16.h, which is slow to parse.
#endif

#include "arguments.h"

// __forceinline__, for a lambda. With everything inlined first, LLVM optimises an unrolled loop
// once, and not again in each function around it, which takes a third off a compile.
#ifdef KILN_BACKEND_HIP
#define KILN_INLINE __attribute__((always_inline))
#else
#define KILN_INLINE
#endif

namespace kiln_kernels {

__device__ __forceinline__ Long Divide(Long dividend, Divisor divisor) {
  return static_cast<Long>(__umul64hi(2ull * dividend, divisor.multiplier) >> divisor.shift);
}

/// For numbers below 2^31.
__device__ __forceinline__ unsigned Divide(unsigned dividend, Divisor divisor) {
  const auto multiplier = static_cast<unsigned>((divisor.multiplier + 0xffffffff) >> 32);
  return __umulhi(2 * dividend, multiplier) >> divisor.shift;
}

#ifdef KILN_BACKEND_HIP
// HIP's __log2f takes a subnormal for zero, and its __fdividef is a full division.
__device__ __forceinline__ float Log2(float x) { return log2f(x); }
__device__ __forceinline__ float Reciprocal(float x) { return __builtin_amdgcn_rcpf(x); }
#else
__device__ __forceinline__ float Log2(float x) { return __log2f(x); }
__device__ __forceinline__ float Reciprocal(float x) { return __fdividef(1.0f, x); }
#endif

/// It may flush a subnormal result, which saves exp2f's scaling on the way in and out.
__device__ __forceinline__ float Exp2(float x) {
#if defined(KILN_BACKEND_CUDA)
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
#elif defined(KILN_BACKEND_HIP) && __clang_major__ >= 18
  return __builtin_amdgcn_exp2f(x);
#else
  return exp2f(x);
#endif
}

/// Every kernel starts with this. On Hopper it is launched while the one before it still runs.
__device__ __forceinline__ void AwaitEarlierKernels() {
#if defined(KILN_BACKEND_CUDA) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
#endif
}

struct f32 {
  using Bits = float;
  static __device__ __forceinline__ float Decode(Bits bits) { return bits; }
  static __device__ __forceinline__ Bits Encode(float value) { return value; }
};

struct f16 {
  using Bits = unsigned short;
  static __device__ __forceinline__ float Decode(Bits bits) {
    return __half2float(__ushort_as_half(bits));
  }
  static __device__ __forceinline__ Bits Encode(float value) {
    return __half_as_ushort(__float2half(value));
  }
};

struct bf16 {
  using Bits = unsigned short;
  static __device__ __forceinline__ float Decode(Bits bits) {
    return __uint_as_float(unsigned{bits} << 16);
  }
  static __device__ __forceinline__ Bits Encode(float value) {
#ifdef KILN_BACKEND_CUDA
    return __bfloat16_as_ushort(__float2bfloat16(value));
#else
    return kiln_device::Bfloat16Format::Encode(value);
#endif
  }
};

/// Only ever read.
template <typename Integer>
struct IntegerType {
  using Bits = Integer;
  static __device__ __forceinline__ float Decode(Bits bits) { return static_cast<float>(bits); }
};
using i8 = IntegerType<signed char>;
using i32 = IntegerType<int>;

template <typename Type, int kWidth>
struct Vector {
  using Bits = typename Type::Bits;
  static constexpr int kBytes = kWidth * sizeof(Bits);

  static __device__ __forceinline__ Vector At(const void* tensor, Long offset) {
    return *reinterpret_cast<const Vector*>(static_cast<const Bits*>(tensor) + offset);
  }
  static __device__ __forceinline__ Vector Gather(const void* tensor, Long offset, Long stride) {
    const Bits* first = static_cast<const Bits*>(tensor) + offset;
    Vector vector;
    const Bits repeated = *first;
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) vector.lanes[lane] = repeated;
    if (stride == 0) return vector;
#pragma unroll
    for (int lane = 1; lane < kWidth; ++lane) vector.lanes[lane] = first[lane * stride];
    return vector;
  }

  __device__ __forceinline__ void StoreAt(void* tensor, Long offset) const {
    *reinterpret_cast<Vector*>(static_cast<Bits*>(tensor) + offset) = *this;
  }

  __device__ __forceinline__ float operator[](int lane) const { return Type::Decode(lanes[lane]); }
  __device__ __forceinline__ void Set(int lane, float value) { lanes[lane] = Type::Encode(value); }

  alignas(kBytes < kVectorBytes ? kBytes : kVectorBytes) Bits lanes[kWidth];
};

}  // namespace kiln_kernels

/// Defines a kernel for groups of up to `most_threads`, which makes the call that follows.
#define KILN_KERNEL(name, most_threads, parameters, ...)                       \
  extern "C" __global__ void __launch_bounds__(most_threads) name parameters { \
    kiln_kernels::AwaitEarlierKernels();                                       \
    __VA_ARGS__;                                                               \
  }

/// Defines the kernels name_wide and name_narrow from a function template over the vector width.
#define KILN_BOTH_WIDTHS(name, Function, parameters, arguments)               \
  KILN_KERNEL(name##_wide, kGroupSize, parameters, Function<kWide> arguments) \
  KILN_KERNEL(name##_narrow, kGroupSize, parameters, Function<1> arguments)
