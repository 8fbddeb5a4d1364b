// char1 to double4 and their make_ functions: plain structs, laid out as CUDA's are.
#pragma once

#include <kiln/host_work_item.h>
#include <kiln/vector_operators.h>

#define KILN_VECTORS_OF_1_2_4(name, Type)                  \
  struct name##1 { Type x; };                              \
  struct alignas(2 * sizeof(Type)) name##2 { Type x, y; }; \
  struct alignas(sizeof(Type) < 4 ? 4 * sizeof(Type) : 16) name##4 { Type x, y, z, w; };
KILN_FOR_EACH_VECTOR_FAMILY(KILN_VECTORS_OF_1_2_4)
#undef KILN_VECTORS_OF_1_2_4

// uint3 is missing here because it is the type of threadIdx, and defined with it.
#define KILN_VECTOR_OF_3(name, Type) \
  struct name {                      \
    Type x, y, z;                    \
  };
KILN_VECTOR_OF_3(char3, signed char)
KILN_VECTOR_OF_3(uchar3, unsigned char)
KILN_VECTOR_OF_3(short3, short)
KILN_VECTOR_OF_3(ushort3, unsigned short)
KILN_VECTOR_OF_3(int3, int)
KILN_VECTOR_OF_3(long3, long)
KILN_VECTOR_OF_3(ulong3, unsigned long)
KILN_VECTOR_OF_3(longlong3, long long)
KILN_VECTOR_OF_3(ulonglong3, unsigned long long)
KILN_VECTOR_OF_3(float3, float)
KILN_VECTOR_OF_3(double3, double)
#undef KILN_VECTOR_OF_3

#define KILN_VECTOR_MAKERS(name, Type)                                        \
  inline name##1 make_##name##1(Type x) { return {x}; }                       \
  inline name##2 make_##name##2(Type x, Type y) { return {x, y}; }            \
  inline name##3 make_##name##3(Type x, Type y, Type z) { return {x, y, z}; } \
  inline name##4 make_##name##4(Type x, Type y, Type z, Type w) { return {x, y, z, w}; }
KILN_FOR_EACH_VECTOR_FAMILY(KILN_VECTOR_MAKERS)
#undef KILN_VECTOR_MAKERS

KILN_FOR_EACH_VECTOR_FAMILY(KILN_REGISTER_VECTOR_FAMILY)
