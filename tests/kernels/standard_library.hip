// The standard headers. The host has the real ones, so it vouches for every answer here.
#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#define CHECK(...) ((__VA_ARGS__) ? void() : void(failed_line[0] = __LINE__))
#define HOLDS(...) static_assert(__VA_ARGS__::value, #__VA_ARGS__)
#define FAILS(...) static_assert(!__VA_ARGS__::value, #__VA_ARGS__)
#define SAME(...) HOLDS(std::is_same<__VA_ARGS__>)

enum class Colour : unsigned char { kRed };
struct Base {};
struct Derived : Base {
  char tag;
  int number;
};

HOLDS(std::is_integral<const std::uint8_t>);
HOLDS(std::is_floating_point<const volatile double>);
HOLDS(std::is_arithmetic<char16_t>);
HOLDS(std::is_signed<const float>);
HOLDS(std::is_unsigned<bool>);
HOLDS(std::is_pointer<int* const>);
HOLDS(std::is_scalar<Colour>);
HOLDS(std::is_enum<Colour>);
HOLDS(std::is_array<int[2]>);
HOLDS(std::is_const<const int[2]>);
HOLDS(std::is_function<int(int)>);
HOLDS(std::is_void<const void>);
HOLDS(std::is_rvalue_reference<int&&>);
HOLDS(std::is_base_of<Base, Derived>);
HOLDS(std::is_convertible<Derived*, Base*>);
HOLDS(std::is_constructible<Base, Derived>);
HOLDS(std::is_trivially_copyable<Derived>);
FAILS(std::is_integral<Colour>);
FAILS(std::is_signed<bool>);
FAILS(std::is_unsigned<Colour>);
FAILS(std::is_const<const int*>);
FAILS(std::is_lvalue_reference<int&&>);
FAILS(std::is_convertible<Colour, int>);
FAILS(std::is_scalar<Base>);
FAILS(std::is_empty<Derived>);

SAME(std::remove_cv_t<const volatile int>, int);
SAME(std::remove_pointer_t<const int* const>, const int);
SAME(std::decay_t<const int (&)[3]>, const int*);
SAME(std::decay_t<const float&>, float);
SAME(std::add_lvalue_reference_t<void>, void);
SAME(std::make_unsigned_t<const long long>, const unsigned long long);
SAME(std::make_unsigned_t<std::int64_t>, std::uint64_t);
SAME(std::make_signed_t<Colour>, signed char);
SAME(std::underlying_type_t<Colour>, unsigned char);
SAME(std::common_type_t<char, const int&, float>, float);
SAME(std::conditional_t<false, int, std::enable_if_t<true, short>>, short);
SAME(decltype(std::declval<int&>()), int&);
SAME(decltype(UINT64_C(1)), std::uint64_t);
SAME(std::make_index_sequence<3>, std::index_sequence<0, 1, 2>);

#if __cplusplus >= 201703L
static_assert(std::is_same_v<std::void_t<int>, void> && std::is_floating_point_v<float>);
static_assert(std::conjunction_v<std::true_type, std::negation<std::false_type>>);
static_assert(!std::disjunction_v<std::false_type, std::bool_constant<false>>);
static_assert(std::clamp(9, 1, 5) == 5);
#endif

template <class Type>
using Limits = std::numeric_limits<Type>;
static_assert(Limits<std::int8_t>::min() == -128 && Limits<std::uint16_t>::max() == 65535, "");
static_assert(Limits<const int>::lowest() == INT_MIN && INT32_MAX == 2147483647, "");
static_assert(Limits<std::int64_t>::min() == INT64_MIN && Limits<size_t>::max() == SIZE_MAX, "");
static_assert(Limits<int>::digits == 31 && Limits<std::uint64_t>::digits10 == 19, "");
static_assert(Limits<bool>::max() && !Limits<bool>::is_signed && !Limits<Base>::is_specialized, "");
static_assert(Limits<float>::max_digits10 == 9 && Limits<double>::max_digits10 == 17, "");
static_assert(Limits<double>::infinity() > DBL_MAX && Limits<float>::has_quiet_NaN, "");
static_assert(sizeof(std::uintptr_t) == sizeof(void*) && offsetof(Derived, number) == 4, "");
static_assert(std::max({3, 9, 4}) == 9 && std::min(2.5, 1.5) == 1.5, "");

#if INT_MAX != 0x7fffffff || UINT64_MAX != 0xffffffffffffffff || CHAR_BIT != 8
#error "the limits must work in the preprocessor too"
#endif

namespace std {
template <>
struct numeric_limits<Colour> {
  static constexpr int digits = 3;
};
}  // namespace std
static_assert(Limits<const Colour>::digits == 3, "");

extern "C" __global__ void check(int* failed_line) {
  CHECK(__float_as_uint(Limits<float>::max()) == 0x7f7fffff);
  CHECK(__float_as_uint(Limits<float>::lowest()) == 0xff7fffff);
  CHECK(__float_as_uint(Limits<float>::min()) == 0x00800000);
  CHECK(__float_as_uint(Limits<float>::denorm_min()) == 1);
  CHECK(__float_as_uint(Limits<float>::epsilon()) == 0x34000000);
  CHECK(__float_as_uint(-Limits<float>::infinity()) == 0xff800000);
  CHECK(__double_as_longlong(Limits<double>::max()) == 0x7fefffffffffffff);
  CHECK(__double_as_longlong(Limits<double>::min()) == 0x0010000000000000);
  CHECK(__double_as_longlong(Limits<double>::denorm_min()) == 1);
  CHECK(__double_as_longlong(Limits<double>::epsilon()) == 0x3cb0000000000000);
  CHECK(std::isnan(Limits<float>::quiet_NaN()) && std::isnan(Limits<double>::quiet_NaN()));

  std::array<int, 3> values = {{1 + failed_line[2], 2, 3}};
  std::swap(values.front(), values.back());
  CHECK(values[0] == 3 && values[2] == 1 && std::exchange(values[1], 7) == 2);
  int copied[3];
  std::copy(values.begin(), values.end(), copied);
  CHECK(std::make_pair(copied[1], std::move(copied[2])) == std::make_pair(7, 1));
  std::memset(copied, 0xff, sizeof copied);
  std::memcpy(values.data(), copied, sizeof(int));
  CHECK(values[0] == -1 && values[1] == 7);

  atomicAdd(failed_line + 1, 1);
}
