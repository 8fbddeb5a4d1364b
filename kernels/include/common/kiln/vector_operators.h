// HIP's element-wise operators, for back ends whose vector types are plain structs. They are all
// templates, so a kernel's own operator for float4 wins over them.
#pragma once

#include <kiln/traits.h>

// Calls apply(name, element type) for each family of vector types.
#define KILN_FOR_EACH_VECTOR_FAMILY(apply)                                                  \
  apply(char, signed char) apply(uchar, unsigned char) apply(short, short)                  \
      apply(ushort, unsigned short) apply(int, int) apply(uint, unsigned) apply(long, long) \
          apply(ulong, unsigned long) apply(longlong, long long)                            \
              apply(ulonglong, unsigned long long) apply(float, float) apply(double, double)

namespace kiln_device {

template <int kSize>
struct Rank {};

// Has members only for the vector types.
template <class Vector>
struct VectorTraits {};

template <class Vector>
using ElementOf = typename VectorTraits<Vector>::Element;
template <class Vector, class Result = Vector>
using IfVector = EnableIf<sizeof(ElementOf<Vector>) != 0, Result>;

// Calls visit(left.x, right.x), and so on for each element.
template <class Vector, class Visit>
__device__ __forceinline__ void Zip(Rank<1>, Vector& left, const Vector& right, Visit visit) {
  visit(left.x, right.x);
}
#define KILN_ZIP(size, member)                                                       \
  template <class Vector, class Visit>                                               \
  __device__ __forceinline__ void Zip(Rank<size>, Vector& left, const Vector& right, \
                                      Visit visit) {                                 \
    Zip(Rank<size - 1>(), left, right, visit);                                       \
    visit(left.member, right.member);                                                \
  }
KILN_ZIP(2, y)
KILN_ZIP(3, z)
KILN_ZIP(4, w)
#undef KILN_ZIP

template <class Vector, class Combine>
__device__ __forceinline__ Vector Combined(Vector left, const Vector& right, Combine combine) {
  using Element = ElementOf<Vector>;
  Zip(Rank<sizeof(Vector) / sizeof(Element)>(), left, right,
      [&](Element& a, Element b) { a = static_cast<Element>(combine(a, b)); });
  return left;
}

template <class Vector>
__device__ __forceinline__ Vector Splat(ElementOf<Vector> value) {
  return Combined(Vector(), Vector(), [=](auto, auto) { return value; });
}

}  // namespace kiln_device

// Makes the operators apply to the types name1 to name4.
#define KILN_REGISTER_VECTOR(Vector, Type) \
  template <>                              \
  struct VectorTraits<Vector> {            \
    using Element = Type;                  \
  };
#define KILN_REGISTER_VECTOR_FAMILY(name, Type) \
  namespace kiln_device {                       \
  KILN_REGISTER_VECTOR(name##1, Type)           \
  KILN_REGISTER_VECTOR(name##2, Type)           \
  KILN_REGISTER_VECTOR(name##3, Type)           \
  KILN_REGISTER_VECTOR(name##4, Type)           \
  }

#define KILN_VECTOR_FUNCTION(Result) \
  template <class Vector>            \
  __device__ __forceinline__ kiln_device::IfVector<Vector, Result>

#define KILN_VECTOR_OPERATOR(op)                                                             \
  KILN_VECTOR_FUNCTION(Vector) operator op(const Vector& left, const Vector& right) {        \
    return kiln_device::Combined(left, right, [](auto a, auto b) { return a op b; });        \
  }                                                                                          \
  KILN_VECTOR_FUNCTION(Vector)                                                               \
  operator op(const Vector& left, kiln_device::ElementOf<Vector> right) {                    \
    return left op kiln_device::Splat<Vector>(right);                                        \
  }                                                                                          \
  KILN_VECTOR_FUNCTION(Vector)                                                               \
  operator op(kiln_device::ElementOf<Vector> left, const Vector& right) {                    \
    return kiln_device::Splat<Vector>(left) op right;                                        \
  }                                                                                          \
  KILN_VECTOR_FUNCTION(Vector&) operator op## = (Vector & left, const Vector& right) {       \
    return left = kiln_device::Combined(left, right, [](auto a, auto b) { return a op b; }); \
  }                                                                                          \
  KILN_VECTOR_FUNCTION(Vector&)                                                              \
  operator op## = (Vector & left, kiln_device::ElementOf<Vector> right) {                    \
    left op## = kiln_device::Splat<Vector>(right);                                           \
    return left;                                                                             \
  }
KILN_VECTOR_OPERATOR(+)
KILN_VECTOR_OPERATOR(-)
KILN_VECTOR_OPERATOR(*)
KILN_VECTOR_OPERATOR(/)
KILN_VECTOR_OPERATOR(%)
KILN_VECTOR_OPERATOR(&)
KILN_VECTOR_OPERATOR(|)
KILN_VECTOR_OPERATOR(^)
KILN_VECTOR_OPERATOR(<<)
KILN_VECTOR_OPERATOR(>>)
#undef KILN_VECTOR_OPERATOR

KILN_VECTOR_FUNCTION(Vector) operator-(const Vector & vector) {
  return kiln_device::Combined(vector, vector, [](auto a, auto) { return -a; });
}
KILN_VECTOR_FUNCTION(Vector) operator~(const Vector & vector) {
  return kiln_device::Combined(vector, vector, [](auto a, auto) { return ~a; });
}

KILN_VECTOR_FUNCTION(bool) operator==(const Vector & left, const Vector & right) {
  bool equal = true;
  kiln_device::Combined(left, right, [&](auto a, auto b) { return equal = equal && a == b; });
  return equal;
}
KILN_VECTOR_FUNCTION(bool) operator!=(const Vector & left, const Vector & right) {
  return !(left == right);
}
#undef KILN_VECTOR_FUNCTION
