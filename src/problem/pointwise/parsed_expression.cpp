#include "problem/pointwise/parsed_expression.hpp"

#include "problem/checks.hpp"
#include "problem/operands.hpp"
#include "problem/pointwise/functions.hpp"
#include "problem/tensor_text.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <cmath>

namespace kiln {
namespace {

constexpr std::string_view kAccumulatorName = "acc";

Operand RequireVariable(std::string_view name) {
  if (const auto operand = FindVariable(name)) {
    if (IsQuantization(*operand) || *operand == Operand::Amax)
      Fail(Status::InvalidArgument, "an expression cannot read {}", name);
    return *operand;
  }
  std::vector<std::string> names = VariableNames();
  names.emplace_back(kAccumulatorName);
  Fail(Status::InvalidArgument, "an expression has no variable '{:.80}'; the nearest is {}", name,
       NearestWord(name.substr(0, 80), names));
}

/// Borrows its arguments. `problem` is null unless the expression is its epilogue.
class ExpressionReader {
 public:
  ExpressionReader(const Expression& expression, const TensorOperand& result,
                   const Problem* problem, bool has_accumulator = true)
      : expression_(expression),
        result_(result),
        problem_(problem),
        has_accumulator_(has_accumulator) {}

  ParsedExpression Read() && {
    parsed_.formula = Formula::Parse(
        expression_.text, {[&](std::string_view name) { return Variable(name); },
                           [&](float value) { return AddScalar({std::nullopt, value}); }});
    CheckAmax();
    for (const auto& [operand, tensor] : expression_.tensors) {
      if (std::ranges::count(parsed_.tensors, operand, &TensorOperand::operand) == 0)
        Fail(Status::InvalidArgument, "the expression has no tensor {}", VariableName(operand));
    }
    for (const auto& [operand, value] : expression_.scalars) {
      if (std::ranges::count(parsed_.scalars, operand, &ScalarOperand::operand) == 0)
        Fail(Status::InvalidArgument, "the expression has no scalar {}", VariableName(operand));
      if (std::isnan(value)) Fail(Status::InvalidArgument, "{} is not a number", ToString(operand));
    }
    return std::move(parsed_);
  }

 private:
  void CheckAmax() const {
    const auto calls = std::ranges::count(parsed_.formula.terms, kAmaxFunction, &Term::function);
    if (calls > 1) Fail(Status::InvalidArgument, "an expression can call amax only once");
    if (calls == 1 && (problem_ == nullptr || problem_->ResultIndex() != 2))
      Fail(Status::Unsupported, "only a GEMM's or a forward convolution's epilogue can call amax");
  }

  Term Variable(std::string_view name) {
    if (name == kAccumulatorName) {
      if (has_accumulator_) return {};
      Fail(Status::InvalidArgument, "only an epilogue has {}", name);
    }
    const Operand operand = RequireVariable(name);
    if (!IsScalar(operand)) return AddTensor(operand);
    const auto planned = expression_.scalars.find(operand);
    return AddScalar({operand, planned == expression_.scalars.end()
                                   ? std::nullopt
                                   : std::optional(planned->second)});
  }

  Term AddScalar(const ScalarOperand& scalar) {
    auto& scalars = parsed_.scalars;
    const auto known = scalar.operand
                           ? std::ranges::find(scalars, scalar.operand, &ScalarOperand::operand)
                           : scalars.end();
    const auto index = static_cast<int>(known - scalars.begin());
    if (index == kMaxExpressionScalars)
      Fail(Status::Unsupported, "the expression has more than {} numbers", kMaxExpressionScalars);
    if (known == scalars.end()) scalars.push_back(scalar);
    return {Term::Kind::Scalar, index};
  }

  Term AddTensor(Operand operand) {
    auto& tensors = parsed_.tensors;
    const auto known = std::ranges::find(tensors, operand, &TensorOperand::operand);
    const auto index = static_cast<int>(known - tensors.begin());
    if (index == kMaxExpressionTensors)
      Fail(Status::Unsupported, "the expression has more than {} tensors", kMaxExpressionTensors);
    if (known == tensors.end()) tensors.push_back({operand, TensorFor(operand)});
    return {Term::Kind::Tensor, index};
  }

  /// One that the operation has in any case; null if it has no such operand.
  const Tensor* OwnTensor(Operand operand) const {
    if (operand == result_.operand) return &result_.tensor;
    if (problem_ == nullptr) return nullptr;
    const auto names = OperandsOf(*problem_);
    const auto* found = std::ranges::find(names, operand);
    return found == names.end() ? nullptr : problem_->Tensors()[found - names.begin()];
  }

  Tensor TensorFor(Operand operand) const {
    const Tensor& result = result_.tensor;
    const Tensor* own = OwnTensor(operand);
    const auto listed = expression_.tensors.find(operand);
    const bool is_bias = operand == Operand::Bias && problem_ != nullptr;
    if (listed == expression_.tensors.end()) {
      if (own != nullptr) return Repeated(operand, *own);
      return is_bias ? BiasOf(result.type, result.dims[problem_->BiasDim()]) : result;
    }
    const Tensor& tensor = listed->second;
    if (own != nullptr && *own != tensor)
      Fail(Status::InvalidArgument, "{} is given as two different tensors", ToString(operand));
    CheckTensor(tensor, ToString(operand), tensor.dims.size(), tensor.dims.size());
    if (!is_bias || tensor.dims.size() != 1) return Repeated(operand, tensor);
    Tensor bias = BiasOf(tensor.type, tensor.dims[0]);
    bias.strides[problem_->BiasDim()] = tensor.strides[0];
    return Repeated(operand, std::move(bias));
  }

  Tensor BiasOf(DataType type, std::int64_t channels) const {
    return VectorAlong(type, channels, problem_->BiasDim(), result_.tensor.dims.size());
  }

  Tensor Repeated(Operand operand, Tensor tensor) const {
    const Tensor& result = result_.tensor;
    const auto suits = [](auto extent, auto wanted) { return extent == wanted || extent == 1; };
    if (!std::ranges::equal(tensor.dims, result.dims, suits)) {
      Fail(Status::InvalidArgument, "{} is {}, but {} is {}", ToString(operand),
           DimsText(tensor.dims), ToString(result_.operand), DimsText(result.dims));
    }
    // One that is like the result stays so at every size, and shares its kernels.
    if (tensor.dims == result.dims && tensor.strides == result.strides) return tensor;
    for (std::size_t dim = 0; dim < tensor.dims.size(); ++dim) {
      if (tensor.dims[dim] == 1) tensor.strides[dim] = 0;
    }
    return tensor;
  }

  const Expression& expression_;
  const TensorOperand& result_;
  const Problem* problem_;
  bool has_accumulator_;
  ParsedExpression parsed_;
};

}  // namespace

ParsedExpression ParsedExpression::Of(const Expression& expression, const TensorOperand& result) {
  return ExpressionReader(expression, result, nullptr, false).Read();
}

ParsedExpression ParsedExpression::OfEpilogue(const Expression& expression,
                                              const TensorOperand& result) {
  return ExpressionReader(expression, result, nullptr).Read();
}

ParsedExpression ParsedExpression::Of(const Problem& problem) {
  const bool is_fixed = problem.expression == Expression();
  if (is_fixed && problem.epilogue == Epilogue()) return {};
  const TensorOperand result{OperandsOf(problem)[problem.ResultIndex()], problem.Result()};
  if (!is_fixed) return ExpressionReader(problem.expression, result, &problem).Read();
  const auto& [has_bias, has_residual, activation] = problem.epilogue;
  const Expression fixed{ActivationText(
      activation,
      fmt::format("acc{}{}", has_bias ? " + bias" : "", has_residual ? " + residual" : ""))};
  return ExpressionReader(fixed, result, &problem).Read();
}

std::string ParsedExpression::Outline() const {
  std::string text;
  const std::string result = formula.Spell(text, [&](const Term& leaf) {
    if (leaf.kind == Term::Kind::Accumulator) return std::string(kAccumulatorName);
    if (leaf.kind == Term::Kind::Scalar) return fmt::format("s{}", leaf.index);
    return VariableName(tensors[leaf.index].operand);
  });
  text += fmt::format("{}; {} scalars", result, scalars.size());
  for (const auto& [operand, tensor] : tensors)
    text += fmt::format("; {} is {}", VariableName(operand), TensorText(tensor));
  return text;
}

std::vector<Operand> VariablesOf(std::string_view text) {
  std::vector<Operand> operands;
  const auto note = [&](std::string_view name) {
    if (name != kAccumulatorName && std::ranges::count(operands, RequireVariable(name)) == 0)
      operands.push_back(RequireVariable(name));
    return Term();
  };
  if (AmaxArgument(Formula::Parse(text, {note, [](float) { return Term(); }})))
    operands.push_back(Operand::Amax);
  return operands;
}

}  // namespace kiln
