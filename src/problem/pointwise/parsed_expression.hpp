#pragma once

#include "problem/pointwise/formula.hpp"

#include <kiln/expression.hpp>
#include <kiln/problem.hpp>

#include <optional>

namespace kiln {

inline constexpr int kMaxExpressionTensors = 8;
inline constexpr int kMaxExpressionScalars = 64;

/// With the result's rank, and a stride of 0 wherever it is repeated.
struct TensorOperand {
  Operand operand;
  Tensor tensor;
};

/// A number of the text has only a value. A variable has one if it was planned with one.
struct ScalarOperand {
  std::optional<Operand> operand;
  std::optional<double> value;
};

/// A checked Expression: a formula, and what its tensors and scalars stand for.
struct ParsedExpression {
  /// Throws InvalidArgument or Unsupported with the cause. `result` is valid.
  static ParsedExpression Of(const Expression& expression, const TensorOperand& result);
  /// The same for one that may name `acc`.
  static ParsedExpression OfEpilogue(const Expression& expression, const TensorOperand& result);
  /// Of a problem whose tensors are valid, in whichever form it has its epilogue.
  static ParsedExpression Of(const Problem& problem);

  /// The same for expressions that differ only in their numbers and the names of their scalars.
  std::string Outline() const;

  Formula formula;
  std::vector<TensorOperand> tensors{};
  std::vector<ScalarOperand> scalars{};
};

/// The operands that a text names, and Amax if it calls that. Throws if it cannot be read.
std::vector<Operand> VariablesOf(std::string_view text);

}  // namespace kiln
