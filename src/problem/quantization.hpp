#pragma once

#include <kiln/problem.hpp>

#include <array>
#include <optional>

namespace kiln {

/// The block of the MX formats. It is also the least that k may have.
inline constexpr std::int64_t kMxBlock = 32;
/// The extent of a block that covers all of a dim, however long that is.
inline constexpr std::int64_t kWholeDim = std::int64_t{1} << 48;

/// The scales or the zero points of one operand.
struct BlockTensor {
  Operand operand;
  Tensor tensor;                     ///< With a stride of 0 wherever it has one element.
  std::vector<std::int64_t> blocks;  ///< By dim: how many of the operand's elements share one.
};

/// By position in Problem::Tensors.
using BlockTensors = std::array<std::optional<BlockTensor>, 2>;

/// A checked Problem::quantization.
struct Quantization {
  /// Throws InvalidArgument or Unsupported with the cause. The problem's own tensors are valid.
  static Quantization Of(const Problem& problem);

  bool HasScales() const { return scales[0] || scales[1]; }
  bool HasZeroPoints() const { return zero_points[0] || zero_points[1]; }

  BlockTensors scales{};
  BlockTensors zero_points{};
  std::int64_t k_block = kWholeDim;  ///< How many terms of a sum share both their scales.
};

/// The dim of that operand that is summed over; of a convolution's, the channels.
int SummedDim(const Problem& problem, int position);

/// The keys that Problem::quantization may have, by position in Problem::Tensors.
struct QuantizationKeys {
  static QuantizationKeys For(bool is_gemm);

  std::array<Operand, 4> All() const {
    return {scales[0], scales[1], zero_points[0], zero_points[1]};
  }

  std::array<Operand, 2> scales;
  std::array<Operand, 2> zero_points;
};

}  // namespace kiln
