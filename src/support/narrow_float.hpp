#pragma once

#include <bit>
#include <cstdint>

namespace kiln {

inline float HalfToFloat(std::uint16_t half) {
  const std::uint32_t bits = half;
  const std::uint32_t top_exponent = (bits & 0x7C00) == 0x7C00 ? 0x7F800000 : 0;
  return std::bit_cast<float>((bits & 0x8000) << 16 | top_exponent | (bits & 0x7FFF) << 13) *
         0x1p112F;
}

inline float Bfloat16ToFloat(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << 16);
}

}  // namespace kiln
