#include <hip/hip_runtime.h>

#ifndef VALUE
#define VALUE 7
#endif

extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

extern "C" __global__ void value(int* out) { *out = VALUE; }

extern "C" __global__ void nothing() {}

// Has no bounds check, so it shows which work-items ran.
extern "C" __global__ void mark(int* out, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  const int z = blockIdx.z * blockDim.z + threadIdx.z;
  atomicAdd(out + (z * height + y) * width + x, 1);
}

extern "C" __global__ void reverse_through_lds(int* data, int count) {
  extern __shared__ int staged[];
  for (int i = threadIdx.x; i < count; i += blockDim.x) staged[i] = data[i];
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) data[i] = staged[count - 1 - i];
}

extern "C" __global__ void __launch_bounds__(64) bounded(int* out) {
  __shared__ int staged[300];
  staged[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = staged[63 - threadIdx.x];
}

struct Mixed {
  char c;
  double d;
  short s;
};

extern "C" __global__ void mixed(char c, double d, short s, Mixed m, bool b, double* out) {
  out[0] = c, out[1] = d, out[2] = s, out[3] = m.c, out[4] = m.d, out[5] = m.s, out[6] = b;
}

template <typename T, int Factor>
__global__ void scale(T* data) {
  data[threadIdx.x] *= Factor;
}

namespace outer {
__global__ void mangled(int* out) { *out = 11; }
}  // namespace outer
