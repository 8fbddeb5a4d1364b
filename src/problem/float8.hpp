#pragma once

// The 8-bit floats: OCP's E4M3 and E5M2, and the FNUZ forms of both that gfx942 has.

#include <kiln/tensor.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

namespace kiln {

inline constexpr std::array kFloat8Types{DataType::Fp8, DataType::Bf8, DataType::Fp8Fnuz,
                                         DataType::Bf8Fnuz};

constexpr bool IsFloat8(DataType type) { return std::ranges::count(kFloat8Types, type) != 0; }
/// Those, and their scales' E8M0.
constexpr bool IsByteFloat(DataType type) { return IsFloat8(type) || type == DataType::E8M0; }
/// Finite, with one NaN and an unsigned zero.
constexpr bool IsFnuz(DataType type) {
  return type == DataType::Fp8Fnuz || type == DataType::Bf8Fnuz;
}

/// E8M0's bits are the exponent of an f32, but that 0 is 2^-127 and this is a NaN.
inline constexpr int kE8M0Nan = 0xFF;
inline constexpr int kE8M0One = 127;

struct Float8Format {
  static constexpr int kSign = 0x80;

  constexpr explicit Float8Format(DataType type)
      : fraction_bits(detail::TraitsOf(type).significand_bits - 1),
        is_fnuz(IsFnuz(type)),
        has_infinity(type == DataType::Bf8),
        bias((1 << (6 - fraction_bits)) - (is_fnuz ? 0 : 1)),
        largest(is_fnuz        ? 0x7F
                : has_infinity ? 0x7B
                               : 0x7E),
        nan(is_fnuz ? kSign : 0x7F) {}

  /// The value of the bits 0x01.
  float SmallestSubnormal() const { return std::ldexp(1.0F, 1 - bias - fraction_bits); }

  float Decode(int bits) const {
    const int magnitude = bits & ~kSign;
    const float sign = magnitude == bits ? 1 : -1;
    if (has_infinity && magnitude == largest + 1)
      return sign * std::numeric_limits<float>::infinity();
    if (bits == nan || magnitude > largest) return std::numeric_limits<float>::quiet_NaN();
    const int doublings = std::max((magnitude >> fraction_bits) - 1, 0);
    const int significand = magnitude - (doublings << fraction_bits);
    return sign * static_cast<float>(std::int64_t{significand} << doublings) * SmallestSubnormal();
  }

  /// Of a value that the format holds exactly.
  int Encode(float value) const {
    if (std::isnan(value)) return nan;
    const int sign = value < 0 ? kSign : 0;
    if (std::isinf(value)) return sign | (largest + 1);
    const float steps = std::abs(value) / SmallestSubnormal();
    const int doublings = std::max(std::ilogb(std::max(steps, 1.0F)) - fraction_bits, 0);
    return sign | ((doublings << fraction_bits) + static_cast<int>(std::ldexp(steps, -doublings)));
  }

  int fraction_bits;
  bool is_fnuz;
  bool has_infinity;
  int bias;
  int largest;  ///< The bits of the largest finite value.
  int nan;      ///< Those of the NaN that kernels write.
};

}  // namespace kiln
