// What each atomic returns and stores, and that none loses an update under contention.
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#define CHECK(...) ((__VA_ARGS__) ? void() : void(failed_line[0] = __LINE__))

template <class Value>
__device__ void CheckArithmetic(int* failed_line, Value* cell) {
  *cell = 10;
  CHECK(atomicAdd(cell, 5) == 10);
  CHECK(atomicSub(cell, 3) == 15);
  CHECK(atomicMin(cell, 20) == 12);
  CHECK(atomicMax(cell, 2) == 12);
  atomicMin(cell, 7);
  CHECK(atomicCAS(cell, 8, 1) == 7);
  atomicMax(cell, 9);
  CHECK(atomicCAS(cell, 9, 4) == 9);
  CHECK(atomicExch(cell, 6) == 4);
  CHECK(atomicAdd(cell, 0) == 6);
}

template <class Value>
__device__ void CheckInteger(int* failed_line, Value* cell) {
  CheckArithmetic(failed_line, cell);
  CHECK(atomicOr(cell, 9) == 6);
  CHECK(atomicAnd(cell, 12) == 15);
  CHECK(atomicXor(cell, 5) == 12);
  CHECK(atomicAdd(cell, 0) == 9);
}

struct Cells {
  long long signed_wide;
  unsigned long long unsigned_wide;
  size_t size;
  double real_wide;
  int signed_word;
  unsigned unsigned_word;
  float real_word;
};

__device__ void CheckAlone(int* failed_line, Cells& cells) {
  CheckInteger(failed_line, &cells.signed_word);
  CheckInteger(failed_line, &cells.unsigned_word);
  CheckInteger(failed_line, &cells.signed_wide);
  CheckInteger(failed_line, &cells.unsigned_wide);
  CheckInteger(failed_line, &cells.size);
  CheckArithmetic(failed_line, &cells.real_word);
  CHECK(atomicInc(&cells.unsigned_word, 10) == 9);
  CHECK(atomicInc(&cells.unsigned_word, 10) == 10);
  CHECK(atomicDec(&cells.unsigned_word, 10) == 0);
  CHECK(atomicDec(&cells.unsigned_word, 10) == 10);
  CHECK(unsafeAtomicAdd(&cells.real_word, 1.0f) == 6);
}

__device__ Cells& GlobalCells(int* failed_line) {
  return reinterpret_cast<Cells*>(failed_line + 16)[blockIdx.x];
}

extern "C" __global__ void check(int* failed_line) {
  if (threadIdx.x == 0) CheckAlone(failed_line, GlobalCells(failed_line));

  // Across groups: whoever takes the last ticket sees every sum.
  float* const total = reinterpret_cast<float*>(failed_line + 3);
  atomicAdd(total, 0.25f);
  __threadfence();
  if (atomicAdd_system(failed_line + 2, 1) == 255) {
    __threadfence();
    CHECK(atomicAdd(total, 0.0f) == 64);
  }

  atomicAdd(failed_line + 1, 1);
}

extern "C" __global__ void check_doubles(int* failed_line) {
  if (threadIdx.x == 0) CheckArithmetic(failed_line, &GlobalCells(failed_line).real_wide);
  atomicAdd(failed_line + 1, 1);
}

extern "C" __global__ void check_shared_memory(int* failed_line) {
  const int self = threadIdx.x;
  __shared__ Cells cells;
  __shared__ __align__(4) __half halves[2];
  __shared__ __align__(4) __hip_bfloat16 bfloats[2];
  __shared__ __half2 pair;
  if (self == 0) {
    CheckAlone(failed_line, cells);
    CheckArithmetic(failed_line, &cells.real_wide);
    cells = Cells{};
    halves[0] = halves[1] = __float2half(0);
    bfloats[0] = bfloats[1] = __float2bfloat16(0);
    pair = __float2half2_rn(0);
  }
  __syncthreads();

  atomicMin(&cells.signed_word, 50 - self);
  atomicMin(&cells.signed_wide, -(1ll << 40) * self);
  atomicMax(&cells.unsigned_word, 0x7fffffffu + self);
  atomicAdd(&cells.size, size_t{1} << 32);
  atomicMin(&cells.real_word, 0.5f - self);
  atomicAdd(&cells.real_wide, 0.5 * self);
  atomicAdd(&halves[self % 2], __float2half(1 + self % 2));
  atomicAdd(&bfloats[self % 2], __float2bfloat16(1 + self % 2));
  atomicAdd(&pair, __floats2half2_rn(1, -2));
  __syncthreads();
  CHECK(cells.signed_word == -77 && cells.signed_wide == -139637976727552);
  CHECK(cells.unsigned_word == 0x8000007e && cells.size == 549755813888);
  CHECK(cells.real_word == -126.5f && cells.real_wide == 4064);
  CHECK(__half2float(halves[0]) == 64 && __half2float(halves[1]) == 128);
  CHECK(__bfloat162float(bfloats[0]) == 64 && __bfloat162float(bfloats[1]) == 128);
  CHECK(__low2float(pair) == 128 && __high2float(pair) == -256);

  atomicAdd(failed_line + 1, 1);
}
