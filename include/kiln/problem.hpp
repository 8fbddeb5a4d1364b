#pragma once

// A convolution or GEMM, with no word on how or where it is computed. Plain values.

#include <kiln/activation.hpp>
#include <kiln/export.hpp>
#include <kiln/expression.hpp>
#include <kiln/tensor.hpp>

#include <array>
#include <cstdint>
#include <map>
#include <tuple>
#include <variant>
#include <vector>

namespace kiln {

/// result = activation(sum + bias + residual), worked out in the accumulator's type.
///
/// The bias is a packed vector of the result's type, with an element for each channel of the result
/// (for a GEMM, each column). The residual is laid out like the result, and may be the result.
/// With an integer result the only activation is Relu. Backward weights takes no bias.
/// Problem::expression is the general form.
struct Epilogue {
  bool has_bias = false;
  bool has_residual = false;
  Activation activation;

  bool operator==(const Epilogue&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.has_bias, self.has_residual, self.activation);
  }
};

enum class Direction { Forward, BackwardData, BackwardWeights };

struct KILN_EXPORT ConvolutionAxis {
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_before = 0;
  std::int64_t pad_after = 0;

  /// Less than 1 if the filter does not fit.
  std::int64_t OutputExtent(std::int64_t input, std::int64_t filter) const;

  bool operator==(const ConvolutionAxis&) const = default;
};

/// A cross-correlation. The tensors have their forward sense in every direction, so a transposed
/// convolution is the opposite direction with x and y changing places.
struct Convolution {
  Direction direction = Direction::Forward;
  Tensor w;  ///< K, C / groups, then 1 to 3 filter extents.
  Tensor x;  ///< N, C, then the input's extents.
  Tensor y;  ///< N, K, then the output's extents.
  std::vector<ConvolutionAxis> axes;
  std::int64_t groups = 1;

  bool operator==(const Convolution&) const = default;
};

/// c = a b, for each of a batch. The strides say which operands are transposed.
struct Gemm {
  Tensor a;  ///< Batch, M, K.
  Tensor b;  ///< Batch, K, N.
  Tensor c;  ///< Batch, M, N.

  bool operator==(const Gemm&) const = default;
};

/// The two operands have one type, or are fp8 and bf8 of one kind. The result is any float, or for
/// i8 also i8 or i32. Only a forward convolution or a GEMM may have a tensor of 8 bits.
struct KILN_EXPORT Problem {
  /// In the order that kernels take them: w, x, y or a, b, c.
  std::array<const Tensor*, 3> Tensors() const;
  /// Which of those is written.
  int ResultIndex() const;
  const Tensor& Result() const { return *Tensors()[ResultIndex()]; }
  /// The first operand's.
  DataType OperandType() const { return Tensors()[(ResultIndex() + 1) % 3]->type; }
  /// The dim of the result that the bias runs along.
  int BiasDim() const { return std::holds_alternative<Gemm>(operation) ? 2 : 1; }

  /// Two for each multiply-add, counting those with padding.
  double FlopCount() const;
  /// Each input read once and the result written once.
  double BytesMoved() const;

  /// Throws InvalidArgument for an impossible problem and Unsupported for one that kiln does not
  /// do, naming the cause. After it, no product of a tensor's dims or span passes 2^48, and no
  /// stride, dilation, padding or filter extent passes 2^20. A convolution's N, and any of a
  /// GEMM's dims, may be 0.
  void Validate() const;

  bool operator==(const Problem&) const = default;

  std::variant<Convolution, Gemm> operation;
  Epilogue epilogue{};
  bool allows_tf32 = false;
  bool is_deterministic = false;  ///< The same inputs must give the same bits every time.
  /// In place of `epilogue`, unless its text is empty.
  Expression expression{};
  /// What an epilogue cannot apply to 8-bit operands: scales for blocks of k, under AScale and
  /// BScale or XScale and WScale, and zero points, under AZeroPoint and its kin. Each has its
  /// operand's rank, and an element for each block. docs/quantization.md is the manual.
  std::map<Operand, Tensor> quantization{};
};

}  // namespace kiln
