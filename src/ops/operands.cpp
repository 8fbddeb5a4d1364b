#include "ops/operands.hpp"

#include "problem/checks.hpp"
#include "problem/limits.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using Uses = std::vector<TensorUse>;
constexpr bool kWritten = true;

Tensor ChannelVector(DataType type, std::int64_t channels) {
  return {type, {channels}, {1}, BytesOf(type)};
}

void AddVectors(Uses& uses, std::initializer_list<Operand> operands, bool is_written = false) {
  const Tensor& x = uses.front().tensor;
  const Tensor vector = ChannelVector(DataType::F32, x.dims.size() > 1 ? x.dims[1] : 0);
  for (const Operand operand : operands) uses.push_back({operand, vector, is_written});
}

Uses UsesOf(const Problem& problem) {
  Uses uses;
  uses.reserve(5);
  for (int index = 0; const Operand operand : OperandsOf(problem)) {
    uses.push_back({operand, *problem.Tensors()[index], index == problem.ResultIndex()});
    ++index;
  }
  const Tensor& result = problem.Result();
  if (problem.epilogue.has_bias)
    uses.push_back({Operand::Bias, ChannelVector(result.type, result.dims[problem.BiasDim()])});
  if (problem.epilogue.has_residual) uses.push_back({Operand::Residual, result});
  return uses;
}

Uses UsesOf(const ActivationForward& forward) {
  return {{Operand::X, forward.x}, {Operand::Y, forward.y, kWritten}};
}

Uses UsesOf(const ActivationBackward& backward) {
  return {
      {Operand::X, backward.x}, {Operand::Dy, backward.dy}, {Operand::Dx, backward.dx, kWritten}};
}

Uses UsesOf(const Add& add) {
  return {{Operand::A, add.a}, {Operand::B, add.b}, {Operand::C, add.c, kWritten}};
}

Uses UsesOf(const BatchNormInference& norm) {
  using enum Operand;
  Uses uses{{X, norm.x}, {Y, norm.y, kWritten}};
  AddVectors(uses, {Scale, Bias, Mean, norm.epsilon ? Variance : InverseDeviation});
  return uses;
}

Uses UsesOf(const BatchNormTraining& norm) {
  using enum Operand;
  Uses uses{{X, norm.x}, {Y, norm.y, kWritten}};
  AddVectors(uses, {Scale, Bias});
  if (norm.saves_statistics) AddVectors(uses, {Mean, InverseDeviation}, kWritten);
  if (norm.momentum) {
    AddVectors(uses, {RunningMean, RunningVariance});
    AddVectors(uses, {NextRunningMean, NextRunningVariance}, kWritten);
  }
  return uses;
}

Uses UsesOf(const BatchNormBackward& norm) {
  using enum Operand;
  Uses uses{{X, norm.x}, {Dy, norm.dy}, {Dx, norm.dx, kWritten}};
  AddVectors(uses, {Scale});
  if (norm.activation.mode != ActivationMode::Identity) AddVectors(uses, {Bias});
  if (!norm.epsilon) AddVectors(uses, {Mean, InverseDeviation});
  AddVectors(uses, {Dscale, Dbias}, kWritten);
  return uses;
}

std::vector<std::pair<std::int64_t, std::int64_t>> LongDims(const Tensor& tensor) {
  std::vector<std::pair<std::int64_t, std::int64_t>> dims;
  for (std::size_t dim = 0; dim < tensor.dims.size(); ++dim) {
    if (tensor.dims[dim] != 1) dims.emplace_back(tensor.dims[dim], tensor.strides[dim]);
  }
  return dims;
}

/// The described tensors end with the result, whose dims the others must have.
void CheckElementwise(const Uses& uses, bool repeats) {
  const auto result = std::ranges::find_if(uses, &TensorUse::is_written);
  const std::vector<std::int64_t>& dims = result->tensor.dims;
  if (dims.size() > kMaxRank) {
    Fail(Status::Unsupported, "{} has {} dims, and the limit is {}", ToString(result->operand),
         dims.size(), kMaxRank);
  }
  const auto suits = [&](std::int64_t extent, std::int64_t wanted) {
    return extent == wanted || (repeats && extent == 1);
  };
  for (const auto& [operand, tensor, is_written] : std::span(uses.begin(), result + 1)) {
    const std::string_view name = ToString(operand);
    if (!std::ranges::equal(tensor.dims, dims, suits)) {
      Fail(Status::InvalidArgument, "{} is {}, but {} is {}", name, DimsText(tensor.dims),
           ToString(result->operand), DimsText(dims));
    }
    CheckTensor(tensor, name, dims.size(), dims.size());
    if (AccumulatorOf(tensor.type) != DataType::F32)
      Fail(Status::Unsupported, "{} is {}; expected f32, f16 or bf16", name, ToString(tensor.type));
    if (is_written) CheckNoOverlap(tensor, name);
  }
}

void CheckDescription(const Problem& problem) { problem.Validate(); }

template <typename Description>
void CheckDescription(const Description& description) {
  CheckActivation(description.activation);
  CheckElementwise(UsesOf(description), std::is_same_v<Description, Add>);
}

}  // namespace

std::string_view ToString(Operand operand) {
  constexpr std::array<std::string_view, kOperandCount> kNames{"X",
                                                               "W",
                                                               "Y",
                                                               "Dx",
                                                               "Dw",
                                                               "Dy",
                                                               "A",
                                                               "B",
                                                               "C",
                                                               "Bias",
                                                               "Residual",
                                                               "Scale",
                                                               "Dscale",
                                                               "Dbias",
                                                               "Mean",
                                                               "Variance",
                                                               "InverseDeviation",
                                                               "RunningMean",
                                                               "RunningVariance",
                                                               "NextRunningMean",
                                                               "NextRunningVariance",
                                                               "Epsilon",
                                                               "Momentum",
                                                               "Workspace"};
  const auto index = static_cast<std::size_t>(operand);
  return index < kNames.size() ? kNames[index] : "unknown";
}

void Addresses::Bind(Operand operand, const BoundValue& value) {
  if (static_cast<std::size_t>(operand) >= kOperandCount)
    Fail(Status::InvalidArgument, "there is no operand {}", static_cast<int>(operand));
  const double* number = std::get_if<double>(&value);
  if (IsScalar(operand) != (number != nullptr)) {
    Fail(Status::InvalidArgument, "{} takes {}", ToString(operand),
         IsScalar(operand) ? "a number, not an address" : "an address, not a number");
  }
  const void* address = number != nullptr ? number : std::get<const void*>(value);
  void*& bound = (*this)[operand];
  if (bound != nullptr && bound != address)
    Fail(Status::InvalidArgument, "{} is given two values", ToString(operand));
  bound = const_cast<void*>(address);
}

std::array<Operand, 3> OperandsOf(const Problem& problem) {
  using enum Operand;
  if (std::holds_alternative<Gemm>(problem.operation)) return {A, B, C};
  const int result = problem.ResultIndex();
  return {result == 0 ? Dw : W, result == 1 ? Dx : X, result == 2 ? Y : Dy};
}

std::vector<TensorUse> TensorsOf(const OperationDescription& description) {
  return std::visit([](const auto& each) { return UsesOf(each); }, description);
}

bool HaveOneLayout(const Tensor& a, const Tensor& b) {
  if (a.ElementCount() == 0 && b.ElementCount() == 0) return true;
  return BytesOf(a.type) == BytesOf(b.type) && LongDims(a) == LongDims(b);
}

void Validate(const OperationDescription& description) {
  std::visit([](const auto& each) { CheckDescription(each); }, description);
}

}  // namespace kiln
