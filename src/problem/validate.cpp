#include "problem/checks.hpp"
#include "problem/float8.hpp"
#include "problem/limits.hpp"
#include "problem/operands.hpp"
#include "problem/pointwise/functions.hpp"
#include "problem/pointwise/parsed_expression.hpp"
#include "problem/quantization.hpp"
#include "support/fail.hpp"

#include <kiln/problem.hpp>

#include <fmt/format.h>

namespace kiln {
namespace {

constexpr Status kInvalid = Status::InvalidArgument;

void CheckWindow(std::string_view what, std::string_view axis, std::int64_t value,
                 std::int64_t least) {
  if (value < least) {
    Fail(kInvalid, "the {} along the {} is {}; expected {} or more", what, axis, value, least);
  }
  if (value > kMaxWindow) {
    Fail(Status::Unsupported, "the {} along the {} is {}, which is more than 2^20", what, axis,
         value);
  }
}

void CheckAxis(const Convolution& convolution, std::size_t index) {
  constexpr std::array<std::string_view, 3> kNames = {"depth", "height", "width"};
  const std::string_view name = kNames[kNames.size() - convolution.axes.size() + index];
  const ConvolutionAxis& axis = convolution.axes[index];
  const std::int64_t input = convolution.x.dims[2 + index];
  const std::int64_t filter = convolution.w.dims[2 + index];
  CheckWindow("stride", name, axis.stride, 1);
  CheckWindow("dilation", name, axis.dilation, 1);
  CheckWindow("padding", name, axis.pad_before, 0);
  CheckWindow("padding", name, axis.pad_after, 0);
  CheckWindow("filter's extent", name, filter, 1);
  const std::int64_t output = axis.OutputExtent(input, filter);
  if (output < 1) {
    Fail(kInvalid, "the filter covers {} along the {}, but the padded input has only {}",
         axis.dilation * (filter - 1) + 1, name, input + axis.pad_before + axis.pad_after);
  }
  if (convolution.y.dims.size() > 2 + index && convolution.y.dims[2 + index] != output) {
    Fail(kInvalid, "the output's {} is {}, but the input, filter and padding give {}", name,
         convolution.y.dims[2 + index], output);
  }
}

void CheckShapes(const Convolution& convolution) {
  const auto& [direction, w, x, y, axes, groups] = convolution;
  if (direction < Direction::Forward || direction > Direction::BackwardWeights)
    Fail(kInvalid, "there is no direction {}", static_cast<int>(direction));
  if (axes.empty() || axes.size() > 3) {
    Fail(Status::Unsupported, "a convolution has 1 to 3 spatial dims, not {}", axes.size());
  }
  CheckTensor(x, "the input", axes.size() + 2, 1);
  CheckTensor(w, "the filter", axes.size() + 2, 0);
  for (std::size_t index = 0; index < axes.size(); ++index) CheckAxis(convolution, index);
  CheckTensor(y, "the output", axes.size() + 2, 1);
  if (groups < 1 || x.dims[1] % groups != 0 || y.dims[1] % groups != 0) {
    Fail(kInvalid, "{} input and {} output channels cannot be split into {} groups", x.dims[1],
         y.dims[1], groups);
  }
  if (x.dims[0] != y.dims[0]) {
    Fail(kInvalid, "the input's batch is {}, but the output's is {}", x.dims[0], y.dims[0]);
  }
  if (w.dims[0] != y.dims[1] || w.dims[1] != x.dims[1] / groups) {
    Fail(kInvalid, "the filter is {}, but the channels and groups need it to start with {}x{}",
         DimsText(w.dims), y.dims[1], x.dims[1] / groups);
  }
}

void CheckShapes(const Gemm& gemm) {
  const auto& [a, b, c] = gemm;
  CheckTensor(a, "A", 3, 3);
  CheckTensor(b, "B", 3, 3);
  CheckTensor(c, "C", 3, 3);
  if (a.dims[0] != b.dims[0] || a.dims[2] != b.dims[1] ||
      c.dims != std::vector{a.dims[0], a.dims[1], b.dims[2]}) {
    Fail(kInvalid, "A is {} and B is {}, so their product cannot be C, which is {}",
         DimsText(a.dims), DimsText(b.dims), DimsText(c.dims));
  }
}

void CheckTypes(const Problem& problem) {
  const DataType operand = problem.OperandType();
  const DataType other = problem.Tensors()[(problem.ResultIndex() + 2) % 3]->type;
  const DataType result = problem.Result().type;
  const bool may_mix = IsFloat8(operand) && IsFloat8(other) && IsFnuz(operand) == IsFnuz(other);
  if (operand != other && !may_mix) {
    Fail(Status::Unsupported,
         "the operands are {} and {}, but must have one type, or be fp8 and bf8 of one kind",
         ToString(operand), ToString(other));
  }
  if (operand == DataType::E8M0 || result == DataType::E8M0)
    Fail(Status::Unsupported, "e8m0 is only for scales");
  if (operand == DataType::I32) Fail(Status::Unsupported, "the operands cannot be i32");
  for (const DataType type : {operand, result}) {
    if (BytesOf(type) == 1 && problem.ResultIndex() != 2)
      Fail(Status::Unsupported, "an {} convolution can only be forward, not backward or transposed",
           IsFloat8(type) ? "8-bit float" : "i8");
  }
  if (IsInteger(result) && !IsInteger(operand)) {
    Fail(Status::Unsupported, "{} operands cannot give an {} result", ToString(operand),
         ToString(result));
  }
}

void CheckEpilogue(const Problem& problem) {
  CheckActivation(problem.epilogue.activation);
  if (problem.epilogue != Epilogue() && problem.expression != Expression())
    Fail(kInvalid, "an expression takes the place of the bias, the residual and the activation");
  if (problem.ResultIndex() == 0 && problem.epilogue.has_bias)
    Fail(Status::Unsupported, "backward weights takes no bias, but in an expression");
  const ParsedExpression epilogue = ParsedExpression::Of(problem);
  if (problem.Result().type != DataType::I32) return;
  if (AmaxArgument(epilogue.formula))
    Fail(Status::Unsupported, "amax needs a result that is not i32");
  const auto is_exact = [&](const Term& term) {
    if (term.kind == Term::Kind::Tensor) return IsInteger(epilogue.tensors[term.index].tensor.type);
    return term == Term() || term.function == "add" || term.function == "relu";
  };
  if (!std::ranges::all_of(epilogue.formula.terms, is_exact)) {
    Fail(Status::Unsupported,
         "the only activation of an i32 result is relu, and only integer tensors can be added to "
         "it");
  }
}

}  // namespace

void Problem::Validate() const {
  std::visit([](const auto& shapes) { CheckShapes(shapes); }, operation);
  CheckNoOverlap(Result(), "the result");
  CheckTypes(*this);
  CheckEpilogue(*this);
  if (quantization.empty()) return;
  if (BytesOf(OperandType()) != 1) {
    Fail(Status::Unsupported, "{} is for operands of 8 bits, not {}",
         ToString(quantization.begin()->first), ToString(OperandType()));
  }
  if (const auto read = Quantization::Of(*this); read.HasScales() && read.HasZeroPoints())
    Fail(Status::Unsupported, "a problem cannot have both block scales and zero points");
}

}  // namespace kiln
