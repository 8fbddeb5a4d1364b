#include "ops/descriptor.hpp"

#include "problem/checks.hpp"
#include "problem/float8.hpp"
#include "problem/limits.hpp"
#include "support/fail.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

#include <fmt/ranges.h>

#include <cmath>

namespace kiln {

#include "descriptor_list.inc"

namespace {

void CheckOptions(const Descriptor& descriptor, const NamedOperation& operation) {
  const auto require = [&](std::string_view option, bool is_given) {
    if (is_given && !descriptor.Takes(option))
      Fail(Status::InvalidArgument, "{} takes no {:.80}", descriptor.name, option);
  };
  require("activation", operation.activation.mode != ActivationMode::Identity);
  require("expression", !operation.expression.empty());
  require("axes", !operation.axes.empty());
  for (const auto& [name, value] : operation.attributes) require(name, true);
}

std::string SpellTensor(const Tensor& tensor) {
  return fmt::format("{} {} with strides {} and alignment {}", ToString(tensor.type),
                     DimsText(tensor.dims), fmt::join(tensor.strides, ","), tensor.alignment_bytes);
}

/// An operation implies the shape of some tensors, such as a vector for each channel.
void CheckSuits(const Tensor& given, const TensorUse& use) {
  const Tensor& wanted = use.tensor;
  if (given.type == wanted.type && HaveOneLayout(given, wanted) &&
      given.alignment_bytes >= std::min(wanted.alignment_bytes, kWidestAlignment)) {
    return;
  }
  Fail(Status::Unsupported, "{} must be {}, but is {}", ToString(use.operand), SpellTensor(wanted),
       SpellTensor(given));
}

}  // namespace

const std::vector<Descriptor>& AllDescriptors() {
  struct Table {
    Table() {
      for (const auto list : kDescriptorLists) std::ranges::move(list(), std::back_inserter(rows));
    }
    std::vector<Descriptor> rows;
  };
  return PerProcess<Table>().rows;
}

const Descriptor& DescriptorOf(std::string_view name) {
  const auto found = std::ranges::find(AllDescriptors(), name, &Descriptor::name);
  if (found != AllDescriptors().end()) return *found;
  std::vector<std::string> names;
  std::ranges::transform(AllDescriptors(), std::back_inserter(names), &Descriptor::name);
  Fail(Status::InvalidArgument, "there is no operation '{:.80}'; there are {}", name,
       Join(names, ", "));
}

void CheckSignature(const NamedOperation& operation, const OperandList& operands) {
  const Descriptor& descriptor = DescriptorOf(operation.name);
  CheckOptions(descriptor, operation);
  auto [wanted, optional, either] = descriptor.signature(operation);
  const auto has = [&](Operand operand) { return std::ranges::count(operands, operand) != 0; };
  const auto has_some = [&](const OperandList& group) { return std::ranges::any_of(group, has); };
  if (!either.empty()) {
    const OperandList& chosen = has_some(either[1]) && !has_some(either[0]) ? either[1] : either[0];
    wanted.insert(wanted.end(), chosen.begin(), chosen.end());
  }
  for (const OperandList& group : optional) {
    if (has_some(group)) wanted.insert(wanted.end(), group.begin(), group.end());
  }
  for (const Operand operand : wanted) {
    if (!has(operand)) Fail(Status::InvalidArgument, "it lacks {}", ToString(operand));
  }
  for (const Operand operand : operands) {
    if (std::ranges::count(wanted, operand) == 0)
      Fail(Status::InvalidArgument, "it has no use for {}", ToString(operand));
  }
}

void AddVariables(std::string_view expression, Signature& signature) {
  for (const Operand operand : VariablesOf(expression)) {
    if (operand == Operand::Amax) continue;  // Only a contraction can have it.
    IsScalar(operand) ? signature.optional.push_back({operand})
                      : signature.required.push_back(operand);
  }
}

void CheckScalar(Operand operand, double value) {
  if (operand == Operand::Epsilon && (value < 0 || !std::isfinite(static_cast<float>(value))))
    Fail(Status::InvalidArgument, "epsilon is {}; expected a finite number, 0 or more", value);
  if (operand == Operand::SoftmaxScale && !std::isfinite(static_cast<float>(value)))
    Fail(Status::InvalidArgument, "the softmax's scale is {}; expected a finite number", value);
  if (operand == Operand::Momentum && (value < 0 || value > 1 || std::isnan(value)))
    Fail(Status::InvalidArgument, "momentum is {}; expected 0 to 1", value);
}

DefinitionPtr Define(const NamedOperation& operation) {
  OperandList operands;
  for (const auto& [operand, tensor] : operation.tensors) {
    if (IsScalar(operand))
      Fail(Status::InvalidArgument, "{} is a number, not a tensor", ToString(operand));
    operands.push_back(operand);
  }
  for (const auto& [operand, value] : operation.scalars) {
    if (!IsScalar(operand))
      Fail(Status::InvalidArgument, "{} is a tensor, not a number", ToString(operand));
    CheckScalar(operand, value);
    operands.push_back(operand);
  }
  CheckActivation(operation.activation);
  CheckSignature(operation, operands);
  const Descriptor& descriptor = DescriptorOf(operation.name);
  for (const auto& [operand, tensor] : operation.tensors) {
    CheckTensor(tensor, ToString(operand), tensor.dims.size(), tensor.dims.size());
    if (IsByteFloat(tensor.type) && !descriptor.takes_float8) {
      Fail(Status::Unsupported, "{} is {}, which only convolutions and GEMMs take",
           ToString(operand), ToString(tensor.type));
    }
  }
  DefinitionPtr definition = descriptor.define(operation);
  for (const TensorUse& use : definition->Tensors())
    CheckSuits(operation.tensors.at(use.operand), use);
  return definition;
}

DefinitionPtr Define(const OperationDescription& description) {
  const auto* problem = std::get_if<Problem>(&description);
  return problem != nullptr ? Define(*problem) : Define(ToNamed(description));
}

}  // namespace kiln
