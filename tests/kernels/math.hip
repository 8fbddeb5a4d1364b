// Math functions, and the integer and floating-point intrinsics.
#include <hip/hip_runtime.h>

#include <cmath>
#include <type_traits>

#define CHECK(...) ((__VA_ARGS__) ? void() : void(failed_line[0] = __LINE__))

// The documented error of each function here is at most 8 units in the last place.
__device__ bool Near(float got, float want) { return fabsf(got - want) <= 1e-6f * fabsf(want); }
__device__ bool Near(double got, double want) { return fabs(got - want) <= 2e-15 * fabs(want); }

static_assert(std::is_same<decltype(sqrt(1.0f)), float>::value, "");
static_assert(std::is_same<decltype(rsqrt(1.0f)), float>::value, "");
static_assert(std::is_same<decltype(std::exp(1.0f)), float>::value, "");
static_assert(std::is_same<decltype(abs(1.0f)), float>::value, "");
static_assert(std::is_same<decltype(sqrt(1)), double>::value, "");
static_assert(std::is_same<decltype(fmax(1.0f, 1.0)), double>::value, "");
static_assert(std::is_same<decltype(max(1.0f, 0)), float>::value, "");

__device__ void CheckFunctions(int* failed_line, float one) {
  const float half = one / 2, two = one * 2;
  CHECK(Near(sqrtf(two), 1.41421356f) && Near(rsqrtf(two), 0.707106781f));
  CHECK(Near(expf(one), 2.71828183f) && Near(std::log(two), 0.693147181f));
  CHECK(Near(sinf(one), 0.841470985f) && Near(cos(one), 0.540302306f));
  CHECK(Near(tanhf(half), 0.462117157f) && Near(erff(half), 0.520499878f));
  CHECK(Near(powf(two, 2.5f), 5.65685425f) && Near(atan2f(one, -one), 2.35619449f));
  CHECK(Near(exp10f(half), 3.16227766f) && Near(rcbrtf(two), 0.793700526f));
  CHECK(Near(sinpif(one * 1000.25f), 0.707106781f) && cospif(one * 7.5f) == 0);
  CHECK(Near(erfinvf(half), 0.476936276f) && Near(normcdff(one), 0.841344746f));
  float sine, cosine;
  sincosf(half, &sine, &cosine);
  CHECK(Near(sine, 0.479425539f) && Near(cosine, 0.877582562f));
  sincos(one, &sine, &cosine);
  CHECK(Near(sine, 0.841470985f) && Near(cosine, 0.540302306f));

  const double unit = one;
  CHECK(Near(exp(unit), M_E) && Near(4 * std::atan(unit), M_PI) &&
        Near(rsqrt(2 * unit), M_SQRT1_2));

  CHECK(floorf(-half) == -1 && ceilf(half) == 1 && rintf(two + half) == 2 &&
        roundf(two + half) == 3);
  CHECK(fmodf(7 * one, 4) == 3 && fmaf(two, 3, 4) == 10 && copysignf(3, -one) == -3);
  CHECK(std::isnan(NAN * one) && isinf(INFINITY * one) && std::isfinite(one) && signbit(-one));
  CHECK(min(one, two) == 1 && max(one, two) == 2 && max(NAN * one, two) == 2 && abs(-half) == 0.5f);
  CHECK(max(-half, 0) == 0 && min(1, half) == 0.5f && max(NAN * one, 3) == 3 && min(unit, 2) == 1);

  CHECK(Near(__expf(one), 2.71828183f) && Near(__logf(8 * one), 2.07944154f));
  CHECK(Near(__sinf(one), 0.841470985f) && Near(__powf(two, 3), 8) &&
        Near(__fdividef(one, 8), 0.125f));
  CHECK(__saturatef(two) == 1 && __saturatef(-two) == 0 && __saturatef(half) == 0.5f);
  CHECK(__fadd_rn(one, two) == 3 && __fmul_rn(two, two) == 4 && __fmaf_rn(two, two, one) == 5);
  CHECK(__float2int_rn(2.5f * one) == 2 && __float2int_ru(2.5f * one) == 3);
  CHECK(__float2int_rz(-2.5f * one) == -2 && __float2int_rd(-2.5f * one) == -3);
  CHECK(__int2float_rn(16777217) == 16777216);
  CHECK(__float_as_uint(-two) == 0xc0000000 && __int_as_float(0x3f800000) == one);
  CHECK(__double_as_longlong(unit) == 0x3ff0000000000000 && __double2hiint(unit) == 0x3ff00000);
  CHECK(__hiloint2double(0x3ff00000, -1) == unit + 9.536743161842054e-07);
}

__device__ void CheckIntegers(int* failed_line, int zero) {
  const unsigned word = 0x12345678u + zero;
  const unsigned long long wide = 0x0000f00000000000ull + zero;
  CHECK(min(zero - 3, 2) == -3 && max(word, 0x80000000u) == 0x80000000u && max(wide, 1ull) == wide);
  CHECK(max(size_t{1} << 60 | 1, word) == 0x1000000000000001 && min(word, zero + 7) % 4 == 3);
  CHECK(abs(zero - 3) == 3 && std::abs(zero - (1ll << 40)) == 1ll << 40);
  CHECK(__popc(word) == 13 && __popcll(wide) == 4);
  CHECK(__clz(word) == 3 && __clz(zero) == 32 && __clzll(wide) == 16);
  CHECK(__ffs(word) == 4 && __ffs(zero) == 0 && __ffsll(wide) == 45);
  CHECK(__ffsll(size_t{wide}) == 45);
  CHECK(__brev(word) == 0x1e6a2c48 && __brevll(wide) == 0xf0000);
  CHECK(__mulhi(zero - 0x40000000, 12) == -3 && __umulhi(word, 0x100) == 0x12);
  CHECK(__umul64hi(wide, 1ull << 24) == 0xf0 && __mul64hi(zero - 1, 5) == -1);
  CHECK(__mul24(zero - 3, 1000) == -3000 && __umul24(word, 2) == 0x68acf0);
  CHECK(__sad(zero - 3, 4, 10) == 17 && __usad(zero + 3, 9, 1) == 7);
  CHECK(__byte_perm(word, 0x9abcdef0, 0x7403) == 0x9af07812);
  CHECK(__funnelshift_l(word, 0x9abcdef0, 8) == 0xbcdef012);
  CHECK(__funnelshift_r(word, 0x9abcdef0, 40) == 0xf0123456);
}

extern "C" __global__ void check(int* failed_line) {
  const int zero = failed_line[2];  // Unknown to the compiler, so the device does the work.
  CheckFunctions(failed_line, 1.0f + zero);
  CheckIntegers(failed_line, zero);
  atomicAdd(failed_line + 1, 1);
}

extern "C" __global__ void check_doubles(int* failed_line) {
  const int zero = failed_line[2];
  const float one = 1.0f + zero;
  const double unit = one;
  CHECK(Near(erfinv(unit * -1e-10), -8.8622692545275801e-11));
  CHECK(Near(normcdfinv(unit * 0.975), 1.9599639845400539));
  // An integer among the arguments chooses the double overload.
  CHECK(sqrt(static_cast<int>(one) * 49) == 7 && fmax(-one, 0) == 0);
  CHECK(fma(zero + 2, 3.0f, 4) == 10 && rsqrt(zero + 4) > 0.49);
  CHECK(__double2ll_rn(unit * 1e15 + 0.75) == 1000000000000001);
  atomicAdd(failed_line + 1, 1);
}
