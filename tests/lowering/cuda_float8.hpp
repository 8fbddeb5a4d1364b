#pragma once

#include <cstdint>

namespace kiln::test {

/// The conversions of CUDA's own header.
struct CudaFloat8 {
  float Decode(std::uint8_t bits) const;
  /// Saturates, even an infinity.
  std::uint8_t Encode(float value) const;

  bool is_e5m2;
};

}  // namespace kiln::test
