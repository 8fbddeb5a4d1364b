#pragma once

// Plain values, which own no device memory.

#include <kiln/export.hpp>

#include <cstdint>
#include <string_view>
#include <vector>

namespace kiln {

/// Fp8 and Bf8 are OCP's E4M3 and E5M2. The FNUZ forms of them are gfx942's. E8M0 is the
/// power of two that scales a block in the MX formats.
enum class DataType { F32, F16, Bf16, I8, I32, Fp8, Bf8, Fp8Fnuz, Bf8Fnuz, E8M0 };

namespace detail {

struct ElementTraits {
  std::string_view name;
  int bits;
  int significand_bits;  ///< With the implicit one; zero for an integer.
  DataType accumulator;
};

constexpr ElementTraits TraitsOf(DataType type) {
  switch (type) {
    case DataType::F32:
      return {"f32", 32, 24, DataType::F32};
    case DataType::F16:
      return {"f16", 16, 11, DataType::F32};
    case DataType::Bf16:
      return {"bf16", 16, 8, DataType::F32};
    case DataType::I8:
      return {"i8", 8, 0, DataType::I32};
    case DataType::I32:
      return {"i32", 32, 0, DataType::I32};
    case DataType::Fp8:
      return {"fp8", 8, 4, DataType::F32};
    case DataType::Bf8:
      return {"bf8", 8, 3, DataType::F32};
    case DataType::Fp8Fnuz:
      return {"fp8_fnuz", 8, 4, DataType::F32};
    case DataType::Bf8Fnuz:
      return {"bf8_fnuz", 8, 3, DataType::F32};
    case DataType::E8M0:
      return {"e8m0", 8, 1, DataType::F32};
  }
  return {"unknown", 0, 0, type};  // Every check of a tensor refuses it.
}

}  // namespace detail

/// "f32", "f16", "bf16", "i8", "i32", "fp8", "bf8", "fp8_fnuz", "bf8_fnuz" or "e8m0".
KILN_EXPORT std::string_view ToString(DataType type);

constexpr int BytesOf(DataType type) { return detail::TraitsOf(type).bits / 8; }

/// What products of `type` are summed in.
constexpr DataType AccumulatorOf(DataType type) { return detail::TraitsOf(type).accumulator; }

/// The shape of some memory, without its address.
struct KILN_EXPORT Tensor {
  /// With no gaps. `order` lists the dims from the outermost in memory to the innermost.
  static Tensor Packed(DataType type, std::vector<std::int64_t> dims,
                       const std::vector<int>& order);
  /// With no gaps, and the last dim innermost.
  static Tensor Packed(DataType type, std::vector<std::int64_t> dims);
  /// With no gaps, and dim 1 innermost: the dims are still N, C, H, W.
  static Tensor ChannelsLast(DataType type, std::vector<std::int64_t> dims);

  std::int64_t ElementCount() const;
  /// From the first element to the end of the last, in elements; zero if it has none.
  std::int64_t Span() const;
  std::int64_t SpanBytes() const { return Span() * BytesOf(type); }

  bool operator==(const Tensor&) const = default;

  DataType type = DataType::F32;
  std::vector<std::int64_t> dims;
  std::vector<std::int64_t> strides;  ///< In elements, and never negative.
  int alignment_bytes = 16;           ///< What its address is promised to be a multiple of.
};

}  // namespace kiln
