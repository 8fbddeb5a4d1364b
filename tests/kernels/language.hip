// Coordinates, qualifiers, shared memory and barriers, with no #include at all.
#define CHECK(...) ((__VA_ARGS__) ? void() : void(failed_line[0] = __LINE__))

__constant__ int kPrimes[4] = {2, 3, 5, 7};

struct __align__(16) Aligned {
  char byte;
};

__device__ __forceinline__ int Twice(int x) { return 2 * x; }
__device__ __noinline__ int Thrice(int x) { return 3 * x; }
__host__ __device__ inline unsigned Area(dim3 blockDim) { return blockDim.x * blockDim.y; }

template <class Value>
__device__ Value Same(Value a, Value) {
  return a;
}

extern "C" __global__ void __launch_bounds__(128) check(int* __restrict__ failed_line) {
  CHECK(blockDim.x == 128 && blockDim.y == 1 && blockDim.z == 1);
  CHECK(gridDim.x == 2 && gridDim.y == 1 && gridDim.z == 1);
  CHECK(threadIdx.x < 128 && threadIdx.y == 0 && threadIdx.z == 0);
  CHECK(blockIdx.x < 2 && blockIdx.y == 0 && blockIdx.z == 0);
  CHECK(hipThreadIdx_x == threadIdx.x && hipBlockIdx_x == blockIdx.x);
  CHECK(hipBlockDim_x == 128 && hipGridDim_x == 2 && hipBlockDim_z == 1 && hipThreadIdx_y == 0);
  CHECK(Area(blockDim) == 128 && Same(blockDim.x, 0u) == 128);
  const uint3 position = threadIdx;
  const uint self = position.x;

  CHECK(kPrimes[self % 4] + kPrimes[3 - self % 4] == (self % 4 % 3 == 0 ? 9 : 8));
  CHECK(Twice(4) == 8 && Thrice(4) == 12 && alignof(Aligned) == 16);
  CHECK(sizeof(uint32_t) == 4 && sizeof(int64_t) == 8 && sizeof(size_t) == 8);
  CHECK(__ldg(failed_line + 255) == 0);

  __shared__ unsigned slots[128];
  slots[self] = 1000 * blockIdx.x + self;
  __syncthreads();
  CHECK(slots[127 - self] == 1000 * blockIdx.x + 127 - self);
  for (unsigned step = 64; step > 0; step /= 2) {
    __syncthreads();
    if (self < step) slots[self] += slots[self + step];
  }
  __syncthreads();
  CHECK(slots[0] == 128000 * blockIdx.x + 8128);

  __threadfence_block();
  __threadfence();
  __threadfence_system();
  atomicAdd(failed_line + 1, 1);
}

extern "C" __global__ void check_votes(int* failed_line) {
  const unsigned self = threadIdx.x;
  CHECK(__syncthreads_count(self % 3 == 0) == 43);
  CHECK(__syncthreads_and(self + 1));
  CHECK(!__syncthreads_and(self != 77));
  CHECK(__syncthreads_or(self == 77));
  CHECK(!__syncthreads_or(0));
  atomicAdd(failed_line + 1, 1);
}

// Only compiled: on AMD GPUs, a kernel that prints needs PCIe atomics even to start.
extern "C" __global__ void diagnose(int value) {
  HIP_DYNAMIC_SHARED(int, values)
  values[threadIdx.x] = value;
  printf("work-item %u has %d\n", threadIdx.x, values[0]);
  assert(value > 0);
}
