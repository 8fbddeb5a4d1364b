// Small parts of the HIP language that one compiler or another lacks.
#pragma once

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
  template <class Real,                                                                            \
            class = kiln_device::EnableIf<kiln_device::Number<Real>::kFloat && sizeof(Real) == 4>> \
  __device__ __forceinline__ float name(Real x) {                                                  \
    return name##f(x);                                                                             \
  }
KILN_FLOAT_OVERLOAD(rsqrt)
KILN_FLOAT_OVERLOAD(rcbrt)
KILN_FLOAT_OVERLOAD(exp10)
KILN_FLOAT_OVERLOAD(sinpi)
KILN_FLOAT_OVERLOAD(cospi)
KILN_FLOAT_OVERLOAD(erfinv)
KILN_FLOAT_OVERLOAD(erfcinv)
KILN_FLOAT_OVERLOAD(normcdf)
KILN_FLOAT_OVERLOAD(normcdfinv)
#undef KILN_FLOAT_OVERLOAD
