// The vector types' layout and operators, beside operators that the source defines itself.
#include <hip/hip_runtime.h>

#define CHECK(...) ((__VA_ARGS__) ? void() : void(failed_line[0] = __LINE__))

static_assert(sizeof(char4) == 4 && alignof(char4) == 4, "");
static_assert(sizeof(short2) == 4 && alignof(short2) == 4, "");
static_assert(sizeof(float2) == 8 && alignof(float2) == 8, "");
static_assert(sizeof(float3) == 12 && alignof(float3) == 4, "");
static_assert(sizeof(uint4) == 16 && alignof(uint4) == 16, "");
static_assert(sizeof(double2) == 16 && alignof(double2) == 16, "");

// These differ from the built-in ones, to show which is called.
__device__ float2 operator+(float2 a, float2 b) { return make_float2(a.x + b.y, a.y + b.x); }
__device__ float2 operator*(float2 a, float scale) { return make_float2(a.y * scale, a.x * scale); }
#ifndef KILN_BACKEND_HIP  // There, HIP's own member operator makes this one ambiguous.
__device__ void operator-=(float2& a, float2 b) { a = b; }
#endif

extern "C" __global__ void check(int* failed_line) {
  const int zero = failed_line[2];
  const float4 a = make_float4(1 + zero, 2, 3, 4), b = {8, 6, 12, 2};
  CHECK(a.x == 1 && a.y == 2 && a.z == 3 && a.w == 4);
  CHECK(a == a && a != b && a != make_float4(1, 2, 3, 5) && !(a != a));
  CHECK(a + b == make_float4(9, 8, 15, 6) && a - b == make_float4(-7, -4, -9, 2));
  CHECK(a * b == make_float4(8, 12, 36, 8) &&
        b / make_float4(1, 2, 4, 8) == make_float4(8, 3, 3, 0.25f));
  CHECK(a * 2 == make_float4(2, 4, 6, 8) && 10.0f - a == make_float4(9, 8, 7, 6));
  CHECK(-a == make_float4(-1, -2, -3, -4));
  float4 sum = a;
  sum += b;
  sum *= 2.0f;
  sum -= 1;
  CHECK(sum.x == 17 && sum.y == 15 && sum.z == 29 && sum.w == 11);

  const int3 whole = make_int3(12 + zero, 7, -1);
  CHECK(whole % make_int3(5, 4, 2) == make_int3(2, 3, -1) && whole / 2 == make_int3(6, 3, 0));
  const int2 bits = make_int2(12 + zero, 7);
  CHECK((bits & make_int2(6, 6)) == make_int2(4, 6) && (bits | 1) == make_int2(13, 7));
  CHECK((bits ^ bits) == make_int2(0, 0) && ~bits == make_int2(-13, -8));
  CHECK((bits << 2) == make_int2(48, 28) && (bits >> 1) == make_int2(6, 3));
  CHECK(make_uchar4(250 + zero, 1, 2, 3) + make_uchar4(10, 1, 1, 1) == make_uchar4(4, 2, 3, 4));
  CHECK((make_double2(1.5, zero) * 2.0).x == 3 &&
        (make_ulonglong1(1ull << 40) + 1).x == 1099511627777);

  float2 own = make_float2(1, 2) + make_float2(10, 20);
  CHECK(own.x == 21 && own.y == 12 && (own * 2.0f).x == 24);
#ifndef KILN_BACKEND_HIP
  own -= make_float2(5, 6);
  CHECK(own.x == 5);
#endif

  __shared__ float4 tile[128];
  tile[threadIdx.x] = a * static_cast<float>(threadIdx.x);
  __syncthreads();
  CHECK(reinterpret_cast<const float*>(tile)[4 * 100 + 2] == 300);
  CHECK(__ldg(reinterpret_cast<const int4*>(failed_line + 4)) == make_int4(0, 0, 0, 0));

  atomicAdd(failed_line + 1, 1);
}
