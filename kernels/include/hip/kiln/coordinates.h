// Replaces hipRTC's threadIdx, blockIdx, blockDim and gridDim.
//
// hipRTC's blockDim is the size of the running group, which is smaller in a partial last group and
// there breaks blockIdx.x * blockDim.x + threadIdx.x. This one is the size given at the launch.
// hipRTC 5 also makes the members proxy objects, which printf and templates take for structs.
#pragma once

#define KILN_COORDINATE(axis, expression)              \
  __declspec(property(get = Get##axis)) unsigned axis; \
  static __device__ __forceinline__ unsigned Get##axis() { return expression; }

#define KILN_COORDINATES(name, get_x, get_y, get_z)                                   \
  struct __kiln_##name##_t {                                                          \
    KILN_COORDINATE(x, get_x)                                                         \
    KILN_COORDINATE(y, get_y)                                                         \
    KILN_COORDINATE(z, get_z)                                                         \
    __device__ __forceinline__ operator dim3() const { return dim3(x, y, z); }        \
    __device__ __forceinline__ operator uint3() const { return make_uint3(x, y, z); } \
  };                                                                                  \
  static constexpr __kiln_##name##_t __kiln_##name{};

KILN_COORDINATES(threadIdx, __builtin_amdgcn_workitem_id_x(), __builtin_amdgcn_workitem_id_y(),
                 __builtin_amdgcn_workitem_id_z())
KILN_COORDINATES(blockIdx, __builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y(),
                 __builtin_amdgcn_workgroup_id_z())
KILN_COORDINATES(blockDim, __builtin_amdgcn_workgroup_size_x(), __builtin_amdgcn_workgroup_size_y(),
                 __builtin_amdgcn_workgroup_size_z())
KILN_COORDINATES(gridDim, ::gridDim.x, ::gridDim.y, ::gridDim.z)
#undef KILN_COORDINATES
#undef KILN_COORDINATE

// Each macro yields a plain name, so a variable or member may still be called blockDim.
#define threadIdx __kiln_threadIdx
#define blockIdx __kiln_blockIdx
#define blockDim __kiln_blockDim
#define gridDim __kiln_gridDim
