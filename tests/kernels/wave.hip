// Shuffles and votes, for waves of 32 and of 64.
#include <hip/hip_bf16.h>
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#define CHECK(...) ((__VA_ARGS__) ? void() : void(failed_line[0] = __LINE__))

template <class Value>
__device__ Value WaveSum(Value value) {
  for (int step = warpSize / 2; step > 0; step /= 2) value += __shfl_xor(value, step);
  return value;
}

extern "C" __global__ void check(int* failed_line) {
  const int size = warpSize, last = size - 1, lane = threadIdx.x % size;
  const unsigned long long every = size == 64 ? ~0ull : 0xffffffffull;
  CHECK(size == 32 || size == 64);
  CHECK(static_cast<int>(__lane_id()) == lane);

  CHECK(__shfl(lane * 10, 5) == 50);
  CHECK(__shfl(lane, lane + 1) == (lane == last ? 0 : lane + 1));
  CHECK(__shfl(lane, 11, 8) == lane / 8 * 8 + 3);
  CHECK(__shfl_up(lane, 3) == (lane < 3 ? lane : lane - 3));
  CHECK(__shfl_up(lane, 3, 8) == (lane % 8 < 3 ? lane : lane - 3));
  CHECK(__shfl_down(lane, 3) == (lane > last - 3 ? lane : lane + 3));
  CHECK(__shfl_down(lane, 3, 8) == (lane % 8 > 4 ? lane : lane + 3));
  CHECK(__shfl_xor(lane, 5) == (lane ^ 5));
  CHECK(__shfl_xor(lane, 8, 8) == (lane & ~8));  // Only earlier segments can be read.

  CHECK(__shfl_sync(~0ull, lane * 10, 5) == 50);
  CHECK(__shfl_sync(0xffffffff, lane, last) == last);
  CHECK(__shfl_up_sync(every, lane + 100, 1) == (lane == 0 ? 100 : lane + 99));
  CHECK(__shfl_down_sync(0xffffffff, lane, 2, 4) == (lane % 4 > 1 ? lane : lane + 2));
  CHECK(__shfl_xor_sync(-1, lane, 1) == (lane ^ 1));

  CHECK(WaveSum(lane) == (size == 64 ? 2016 : 496));
  CHECK(WaveSum(0.5f) == size / 2 && WaveSum<double>(lane) == WaveSum(lane));
  CHECK(__shfl(-0x100000001ll * lane, 7) == -0x700000007ll);
  CHECK(__shfl_sync(~0ull, uint64_t{1} << lane, 31) == 0x80000000);
  CHECK(__half2float(__shfl(__float2half(lane + 0.5f), 9)) == 9.5f);
  CHECK(__high2float(__shfl_sync(~0ull, __floats2half2_rn(0, lane), 9)) == 9);
  CHECK(__bfloat162float(__shfl_sync(0xffffffff, __float2bfloat16(lane + 0.5f), 9)) == 9.5f);
  CHECK(float(__shfl_sync(~0ull, hip_bfloat16(lane + 0.5f), 9)) == 9.5f);
  CHECK(__shfl(make_int3(lane, 2 * lane, 3 * lane), 4) == make_int3(4, 8, 12));

  CHECK(__ballot(lane % 4 == 1) == (0x2222222222222222 & every));
  CHECK(__ballot_sync(~0ull, lane % 8 == 7) == (0x8080808080808080 & every));
  CHECK(__ballot_sync(0xffffffff, 2) == every);
  CHECK(__activemask() == every);
  CHECK(__any(lane == last) && !__any(0));
  CHECK(__all(lane + 1) && !__all(lane != last));
  CHECK(__any_sync(~0ull, lane == last) && !__any_sync(0xffffffff, 0));
  CHECK(__all_sync(0xffffffff, lane + 1) && !__all_sync(~0ull, lane != last));

  if (lane < 8) {
    CHECK(__ballot_sync(0xffull, lane != 2) == 0xfb);
    CHECK(__all_sync(0xffull, lane < 8));
    CHECK(__shfl_sync(0xffull, lane + 100, 6) == 106);
  } else {
    CHECK(__ballot_sync(every & ~0xffull, 1) == (every & ~0xffull));
  }
  __syncwarp();
  if (lane % 2 == 1) CHECK((__ballot(1) & 0x5555555555555555) == 0);
  __syncwarp();

  __shared__ int slots[128];
  slots[threadIdx.x] = lane;
  __syncwarp(~0ull);
  CHECK(slots[threadIdx.x ^ 31] == (lane ^ 31));

  atomicAdd(failed_line + 1, 1);
}
