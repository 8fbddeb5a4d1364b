#pragma once

// The functions of expressions. All but the primitives are defined once, as expressions themselves.

#include "problem/pointwise/formula.hpp"

#include <kiln/activation.hpp>

#include <map>
#include <optional>

namespace kiln {

/// What an emitter must know. A comparison gives 1 or 0.
enum class Primitive {
  Add,
  Subtract,
  Multiply,
  Divide,
  Negate,
  Abs,
  CopySign,
  Floor,
  Sqrt,
  Exp2,  ///< These three may be the hardware's approximations, good to about 2^-22.
  Log2,
  Reciprocal,  ///< It and Exp2 may flush a subnormal result to zero.
  Less,
  LessEqual,
  Equal,
  Where,
  RoundToF16,
  RoundToBf16,
};

/// The same formula, calling only primitives.
Formula Expand(const Formula& formula);

/// For a call in an expanded formula.
Primitive PrimitiveOf(const Term& call);

/// Every function's name, and how many arguments it takes.
const std::map<std::string, std::size_t, std::less<>>& FunctionArities();

/// Throws InvalidArgument unless there is such a function, with that many arguments.
void CheckCall(std::string_view function, std::size_t argument_count);

/// NAME_backward(x, dy, parameters...) is dy times the derivative of NAME(x, parameters...).
inline constexpr std::string_view kBackwardSuffix = "_backward";

/// amax(x) is x. It also has a convolution or GEMM write the largest |x| of all its elements.
inline constexpr std::string_view kAmaxFunction = "amax";
/// The formula of its argument; nothing unless it is called.
std::optional<Formula> AmaxArgument(const Formula& formula);

/// The function that a mode is. It takes x, then as many of alpha, beta and gamma as it uses.
std::string_view FunctionOf(ActivationMode mode);
std::size_t ParameterCount(ActivationMode mode);

/// "leakyrelu(X, 0.1)", for any text X.
std::string ActivationText(const Activation& activation, std::string_view x);
/// "leakyrelu_backward(x, dy, 0.1)"
std::string GradientText(const Activation& activation);

}  // namespace kiln
