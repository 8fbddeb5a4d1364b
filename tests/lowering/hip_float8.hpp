#pragma once

#include <cstdint>

namespace kiln::test {

/// The conversions of HIP's own header, which only clang compiles.
struct HipFloat8 {
  float Decode(std::uint8_t bits) const;
  /// Saturates.
  std::uint8_t Encode(float value) const;

  bool is_e5m2;
  bool is_fnuz;
};

}  // namespace kiln::test
