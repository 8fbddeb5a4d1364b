#include "ops/verify/pointwise_reference.hpp"

#include "problem/pointwise/functions.hpp"

namespace kiln {

ExpressionReference::ExpressionReference(ParsedExpression expression, const InputValues& inputs,
                                         const std::map<Operand, double>& scalars)
    : expression_(std::move(expression)) {
  for (const TensorOperand& each : expression_.tensors) tensors_.push_back(inputs.at(each.operand));
  for (const auto& [operand, value] : expression_.scalars)
    scalars_.push_back(static_cast<float>(value ? *value : scalars.at(*operand)));
  for (const Term& term : expression_.formula.terms) {
    functions_.emplace_back();
    if (term.kind == Term::Kind::Call && term.function != kAmaxFunction)
      functions_.back().emplace(term.function);
  }
}

double ExpressionReference::TensorAt(int tensor, const Index& index) const {
  return tensors_[tensor].At(OffsetOf(expression_.tensors[tensor].tensor, index));
}

Expected ExpressionReference::At(const Index& index, const Expected& accumulator) const {
  auto function = functions_.begin();
  return expression_.formula.Evaluate<Expected>(
      [&](const Term& term, const std::vector<Expected>& arguments) {
        if (const auto& call = *function++) return (*call)(arguments);
        if (term.function == kAmaxFunction) return arguments.front();
        if (term.kind == Term::Kind::Accumulator) return accumulator;
        if (term.kind == Term::Kind::Tensor) return Expected{TensorAt(term.index, index)};
        return Expected{term.kind == Term::Kind::Scalar ? scalars_[term.index] : term.constant};
      });
}

void AddStandIns(const std::vector<ScalarOperand>& scalars, ReferenceCase& reference) {
  for (const auto& [operand, value] : scalars) {
    if (!value)
      reference.scalars.emplace(*operand,
                                0.625 + 0.25 * static_cast<double>(reference.scalars.size()));
  }
}

ReferenceCase PointwiseReference(const ParsedExpression& expression, InputKind kind,
                                 std::uint64_t seed) {
  constexpr std::uint64_t kNonFinitePeriod = 8;
  ReferenceCase reference;
  for (const auto& [operand, tensor] : expression.tensors) {
    RandomValues values =
        RandomValues::Of(tensor.type, RandomBits(seed, static_cast<int>(operand)));
    // From 1/4 to 4, so that both sides of every bend in an activation are met.
    values.scale = 4;
    values.octaves = 4;
    reference.inputs[operand] = values.As(kind, tensor, kNonFinitePeriod);
  }
  AddStandIns(expression.scalars, reference);
  reference.terms_per_element = 64 * std::ssize(expression.formula.terms);
  reference.expected_at =
      [formula = ExpressionReference(expression, reference.inputs, reference.scalars)](
          Operand, const Index& index) { return formula.At(index); };
  return reference;
}

}  // namespace kiln
