// The math that HIP has beyond <math.h>, min and max, and the floating-point intrinsics.
#pragma once

#include <kiln/integer_intrinsics.h>
#include <kiln/traits.h>
#include <math.h>

// As on the GPUs, mixed operands are converted as in a sum, and a NaN loses to a number.
#define KILN_EXTREME(name, op)                                                                   \
  template <class Left, class Right, class Common = decltype(Left() + Right())>                  \
  inline kiln_device::EnableIf<kiln_device::IsNumber<Common>::value, Common> name(Left left,     \
                                                                                  Right right) { \
    const Common a = static_cast<Common>(left), b = static_cast<Common>(right);                  \
    return b op a || a != a ? b : a;                                                             \
  }
KILN_EXTREME(min, <)
KILN_EXTREME(max, >)
#undef KILN_EXTREME

namespace kiln_device {

// Reduces x exactly before multiplying by pi, so whole numbers give zero.
inline double SinPi(double x) {
  const double turn = remainder(x, 2.0);
  return sin(M_PI * (fabs(turn) > 0.5 ? copysign(1.0, turn) - turn : turn));
}

// Newton's method on log(erfc), which is concave: from above the root it converges steadily.
inline double InverseErfc(double y) {
  if (y > 1) return -InverseErfc(2 - y);
  if (!(y > 0)) return y == 0 ? HUGE_VAL : NAN;
  double x = fmin(sqrt(-log(y)), 27.2);  // Any further, and erfc(x) is zero.
  for (int step = 0; step < 8; ++step) {
    const double tail = erfc(x);
    x += log(tail / y) * exp(x * x + log(tail)) / M_2_SQRTPI;
  }
  return x;
}

// Near zero, 1 - y has lost digits of y, which one Newton step on erf restores.
inline double InverseErf(double y) {
  const double x = copysign(InverseErfc(1 - fabs(y)), y);
  return fabs(y) < 0.5 ? x - (erf(x) - y) * exp(x * x) / M_2_SQRTPI : x;
}

// A GPU's conversion to an integer saturates, and turns NaN into zero.
template <class Integer>
inline Integer Saturate(double whole) {
  constexpr bool kSigned = Integer(-1) < 0;
  constexpr Integer kMax = static_cast<Integer>(~0ull >> (64 - 8 * sizeof(Integer) + kSigned));
  constexpr Integer kMin = static_cast<Integer>(~kMax);
  if (whole != whole) return 0;
  if (whole <= static_cast<double>(kMin)) return kMin;
  return whole >= static_cast<double>(kMax) ? kMax : static_cast<Integer>(whole);
}

// Keeps the compiler from fusing the operation that made `value` with the next one.
template <class Real>
inline Real Rounded(Real value) {
  const volatile Real stored = value;
  return stored;
}

}  // namespace kiln_device

// Newer C libraries have some of these, hence the fallbacks.
#define KILN_MATH(name, expression)                          \
  KILN_FALLBACK double name(double x) { return expression; } \
  KILN_FALLBACK float name##f(float x) { return static_cast<float>(name(double{x})); }
KILN_MATH(rsqrt, 1 / sqrt(x))
KILN_MATH(rcbrt, 1 / cbrt(x))
KILN_MATH(sinpi, kiln_device::SinPi(x))
KILN_MATH(cospi, kiln_device::SinPi(0.5 - fabs(remainder(x, 2.0))))
KILN_MATH(erfinv, kiln_device::InverseErf(x))
KILN_MATH(erfcinv, kiln_device::InverseErfc(x))
KILN_MATH(normcdf, erfc(-x* M_SQRT1_2) / 2)
KILN_MATH(normcdfinv, -M_SQRT2* kiln_device::InverseErfc(2 * x))
#undef KILN_MATH

KILN_FALLBACK void sincospi(double x, double* sine, double* cosine) {
  *sine = sinpi(x);
  *cosine = cospi(x);
}
KILN_FALLBACK void sincospif(float x, float* sine, float* cosine) {
  *sine = sinpif(x);
  *cosine = cospif(x);
}
KILN_FALLBACK float fdividef(float x, float y) { return x / y; }

// glibc declares these names without defining them, so a fallback would lose to its declaration.
extern "C" {
inline float __expf(float x) noexcept { return expf(x); }
inline float __exp10f(float x) noexcept { return exp10f(x); }
inline float __logf(float x) noexcept { return logf(x); }
inline float __log2f(float x) noexcept { return log2f(x); }
inline float __log10f(float x) noexcept { return log10f(x); }
inline float __sinf(float x) noexcept { return sinf(x); }
inline float __cosf(float x) noexcept { return cosf(x); }
inline float __tanf(float x) noexcept { return tanf(x); }
inline float __powf(float x, float y) noexcept { return powf(x, y); }
inline void __sincosf(float x, float* sine, float* cosine) noexcept { sincosf(x, sine, cosine); }
}

inline float __fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return min(max(x, 0.0f), 1.0f); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }

#define KILN_ROUNDED_ARITHMETIC(letter, Real)                                            \
  inline Real __##letter##add_rn(Real x, Real y) {                                       \
    return kiln_device::Rounded(x) + kiln_device::Rounded(y);                            \
  }                                                                                      \
  inline Real __##letter##sub_rn(Real x, Real y) { return __##letter##add_rn(x, -y); }   \
  inline Real __##letter##mul_rn(Real x, Real y) { return kiln_device::Rounded(x * y); } \
  inline Real __##letter##div_rn(Real x, Real y) { return x / y; }                       \
  inline Real __##letter##rcp_rn(Real x) { return 1 / x; }                               \
  inline Real __##letter##sqrt_rn(Real x) { return sqrt(x); }
KILN_ROUNDED_ARITHMETIC(f, float)
KILN_ROUNDED_ARITHMETIC(d, double)
#undef KILN_ROUNDED_ARITHMETIC

#define KILN_CONVERSIONS(Real, name, Integer)        \
  inline Integer __##Real##2##name##_rn(Real x) {    \
    return kiln_device::Saturate<Integer>(rint(x));  \
  }                                                  \
  inline Integer __##Real##2##name##_rz(Real x) {    \
    return kiln_device::Saturate<Integer>(trunc(x)); \
  }                                                  \
  inline Integer __##Real##2##name##_rd(Real x) {    \
    return kiln_device::Saturate<Integer>(floor(x)); \
  }                                                  \
  inline Integer __##Real##2##name##_ru(Real x) {    \
    return kiln_device::Saturate<Integer>(ceil(x));  \
  }                                                  \
  inline Real __##name##2##Real##_rn(Integer x) { return static_cast<Real>(x); }
KILN_CONVERSIONS(float, int, int)
KILN_CONVERSIONS(float, uint, unsigned)
KILN_CONVERSIONS(float, ll, long long)
KILN_CONVERSIONS(float, ull, unsigned long long)
KILN_CONVERSIONS(double, int, int)
KILN_CONVERSIONS(double, uint, unsigned)
KILN_CONVERSIONS(double, ll, long long)
KILN_CONVERSIONS(double, ull, unsigned long long)
#undef KILN_CONVERSIONS
inline float __double2float_rn(double x) { return static_cast<float>(x); }

inline int __float_as_int(float x) { return kiln_device::BitCast<int>(x); }
inline unsigned __float_as_uint(float x) { return kiln_device::BitCast<unsigned>(x); }
inline float __int_as_float(int x) { return kiln_device::BitCast<float>(x); }
inline float __uint_as_float(unsigned x) { return kiln_device::BitCast<float>(x); }
inline long long __double_as_longlong(double x) { return kiln_device::BitCast<long long>(x); }
inline double __longlong_as_double(long long x) { return kiln_device::BitCast<double>(x); }
inline int __double2loint(double x) { return static_cast<int>(__double_as_longlong(x)); }
inline int __double2hiint(double x) { return static_cast<int>(__double_as_longlong(x) >> 32); }
inline double __hiloint2double(int high, int low) {
  return kiln_device::BitCast<double>(
      kiln_device::Concatenate(static_cast<unsigned>(low), static_cast<unsigned>(high)));
}
