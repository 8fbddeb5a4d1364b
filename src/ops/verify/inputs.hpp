#pragma once

#include "ops/verify/elements.hpp"

#include <bit>
#include <cstdint>
#include <limits>

namespace kiln {

enum class InputKind {
  Ordinary,
  NonFinite,  ///< A few are NaNs and infinities.
  Subnormal,
  Flushed,  ///< As Subnormal, but with zeros for those: what some hardware makes of them.
  Ragged,   ///< Only for an operation that takes lengths, which are otherwise whole.
};

/// SplitMix64's number at `position`.
constexpr std::uint64_t RandomBits(std::uint64_t seed, std::uint64_t position) {
  std::uint64_t bits = seed + (position + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

/// A tensor's random values, each worked out from its offset so that none need be stored. None is
/// zero or small, so every product counts.
struct RandomValues {
  /// With all the digits of a floating-point type, and magnitudes from 1/2 to 1.
  static RandomValues Of(DataType type, std::uint64_t seed);

  /// The same values as inputs of that kind, for this tensor. One in `period` may be non-finite.
  RandomValues As(InputKind kind, const Tensor& tensor, std::uint64_t period) const;

  float At(std::int64_t offset) const {
    const std::uint64_t bits = RandomBits(seed, offset);
    const auto random = static_cast<std::uint32_t>(bits);
    if (IsInteger(type)) {
      const std::int32_t value = static_cast<std::int32_t>(random) >> (32 - precision_bits);
      if (value == 0 && !may_be_zero) return 1;
      return static_cast<float>(is_positive ? std::abs(value) + least_integer : value);
    }
    if (non_finite_period != 0) {
      using Limits = std::numeric_limits<float>;
      const bool has_infinity = !IsFloat8(type) || Float8Format(type).has_infinity;
      const float infinity = has_infinity ? Limits::infinity() : Limits::quiet_NaN();
      if (offset == 0) return Limits::quiet_NaN();
      if (offset == last_offset) return infinity;
      if ((bits >> 32) % non_finite_period == 0)
        return std::array{Limits::quiet_NaN(), infinity, -infinity}[random % 3];
    }
    const std::uint32_t fraction = 0x7FFFFF & ~0U << (24 - precision_bits);
    const std::uint32_t sign = is_positive ? 0 : 0x80000000;
    const std::uint32_t exponent = 126 - static_cast<unsigned>(bits >> 62) % octaves;
    return scale * std::bit_cast<float>((random & (sign | fraction)) | exponent << 23);
  }

  DataType type = DataType::F32;
  std::uint64_t seed = 0;
  int precision_bits = 24;  ///< Of an integer or a significand.
  float scale = 1;          ///< The bound on floating-point magnitudes: a power of two, or zero.
  unsigned octaves = 1;     ///< How many times they may halve below it: 1, 2 or 4.
  bool is_positive = false;
  /// If it is set, the tensor's first and last elements are non-finite too: padding is beside them.
  std::uint64_t non_finite_period = 0;
  std::int64_t last_offset = 0;
  bool may_be_zero = false;        ///< For integers that are masks or lengths.
  std::int32_t least_integer = 0;  ///< Of positive ones.
};

/// The least magnitude of a floating-point type that is not subnormal.
inline float SmallestNormal(DataType type) {
  if (IsFloat8(type)) return std::ldexp(1.0F, 1 - Float8Format(type).bias);
  return type == DataType::F16 ? 0x1p-14F : 0x1p-126F;
}

}  // namespace kiln
