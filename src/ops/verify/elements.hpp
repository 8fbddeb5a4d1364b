#pragma once

// Tensors' elements on the host: their bits, and their places.

#include "problem/float8.hpp"
#include "problem/limits.hpp"
#include "problem/operands.hpp"

#include <kiln/problem.hpp>

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

namespace kiln {

/// Of a floating-point type, with the implicit one.
constexpr int SignificandBits(DataType type) { return detail::TraitsOf(type).significand_bits; }

/// The bits of a value that `type` holds exactly.
inline std::uint32_t BitsOf(DataType type, float value) {
  if (IsInteger(type)) return static_cast<std::uint32_t>(static_cast<std::int32_t>(value));
  if (type == DataType::F32) return std::bit_cast<std::uint32_t>(value);
  if (IsFloat8(type)) return Float8Format(type).Encode(value);
  if (type == DataType::E8M0) return std::bit_cast<std::uint32_t>(value) >> 23 & kE8M0Nan;
  if (type == DataType::Bf16) return std::bit_cast<std::uint32_t>(value) >> 16;
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t sign = bits >> 16 & 0x8000;
  if (!std::isfinite(value)) return sign | (std::isnan(value) ? 0x7E00 : 0x7C00);
  if (std::abs(value) < 0x1p-14F) return sign | static_cast<unsigned>(std::abs(value) * 0x1p24F);
  return sign | (((bits & 0x7FFFFFFF) >> 13) - ((127 - 15) << 10));
}

inline bool IsNan(DataType type, std::uint32_t bits) {
  if (type == DataType::F32) return (bits & 0x7FFFFFFF) > 0x7F800000;
  if (IsFloat8(type)) return std::isnan(Float8Format(type).Decode(static_cast<int>(bits)));
  if (type == DataType::E8M0) return bits == kE8M0Nan;
  return !IsInteger(type) && (bits & 0x7FFF) > (type == DataType::F16 ? 0x7C00U : 0x7F80U);
}

double ValueOf(DataType type, std::uint32_t bits);

/// A coordinate for each of a tensor's dims, then zeros.
using Index = std::array<std::int64_t, kMaxRank>;

/// Of the element that is `ordinal` from the first, when the last dim runs fastest.
Index IndexOf(const Tensor& tensor, std::int64_t ordinal);

/// Of the element at `offset`, in a tensor whose dims do not interleave.
Index IndexAt(const Tensor& tensor, std::int64_t offset);

/// In elements.
std::int64_t OffsetOf(const Tensor& tensor, const Index& index);

/// Tells a tensor's elements from the gaps that its strides leave between them.
class Gaps {
 public:
  /// A tensor whose dims interleave in memory counts as having none.
  explicit Gaps(const Tensor& tensor);

  bool Contain(std::int64_t offset) const {
    for (const auto& [stride, extent] : steps_) {
      if (offset / stride >= extent) return true;
      offset %= stride;
    }
    return !steps_.empty() && offset != 0;
  }

 private:
  struct Step {
    std::int64_t stride;
    std::int64_t extent;
  };

  std::vector<Step> steps_;  // From the outermost; empty if there are no gaps.
};

}  // namespace kiln
