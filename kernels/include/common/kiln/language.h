// Small parts of the HIP language that one compiler or another lacks.
#pragma once

#include <kiln/math_names.h>
#include <kiln/traits.h>

#ifndef __HIPCC__
#define __HIPCC__ 1
#endif
#ifndef __HIP_DEVICE_COMPILE__
#define __HIP_DEVICE_COMPILE__ 1
#endif

#ifndef hipThreadIdx_x
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
#endif

#ifndef HIP_DYNAMIC_SHARED
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#endif

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

template <class Value>
__device__ __forceinline__ Value __ldg(const Value* address) {
  return *address;
}

// With only the double form of these, a float argument would quietly be computed in double.
#define KILN_FLOAT_OVERLOAD(name)                                                                  \
  template <class Real>                                                                            \
  __device__ __forceinline__ kiln_device::EnableIf<kiln_device::IsSame<Real, float>::value, float> \
  name(Real x) {                                                                                   \
    return name##f(x);                                                                             \
  }
KILN_FOR_EACH_EXTRA_MATH(KILN_FLOAT_OVERLOAD)
#undef KILN_FLOAT_OVERLOAD

KILN_FALLBACK void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
