#include "hip_float8.hpp"

#include <hip/hip_fp8.h>

namespace kiln::test {
namespace {

template <typename Float8>
float Widen(std::uint8_t bits) {
  Float8 number;
  number.__x = bits;
  return number;
}

}  // namespace

float HipFloat8::Decode(std::uint8_t bits) const {
  if (is_fnuz) return is_e5m2 ? Widen<__hip_fp8_e5m2_fnuz>(bits) : Widen<__hip_fp8_e4m3_fnuz>(bits);
  return is_e5m2 ? Widen<__hip_fp8_e5m2>(bits) : Widen<__hip_fp8_e4m3>(bits);
}

std::uint8_t HipFloat8::Encode(float value) const {
  if (is_fnuz) return is_e5m2 ? __hip_fp8_e5m2_fnuz(value).__x : __hip_fp8_e4m3_fnuz(value).__x;
  return is_e5m2 ? __hip_fp8_e5m2(value).__x : __hip_fp8_e4m3(value).__x;
}

}  // namespace kiln::test
