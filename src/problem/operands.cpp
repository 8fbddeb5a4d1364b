#include "problem/operands.hpp"

#include "problem/dims.hpp"
#include "support/process.hpp"
#include "support/sort.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace kiln {
namespace {

// clang-format off
constexpr std::array<std::string_view, kOperandCount> kOperandNames{
    "X", "W", "Y", "Dx", "Dw", "Dy", "A", "B", "C", "Bias", "Residual", "Scale", "Dscale",
    "Dbias", "Mean", "Variance", "InverseDeviation", "RunningMean", "RunningVariance",
    "NextRunningMean", "NextRunningVariance", "Epsilon", "Momentum", "Workspace", "Input0",
    "Input1", "Input2", "Input3", "Input4", "Input5", "Input6", "Input7", "Alpha", "Beta",
    "Gamma", "Scalar0", "Scalar1", "Scalar2", "Scalar3", "Scalar4", "Scalar5", "Scalar6",
    "Scalar7", "Query", "Key", "Value", "Dquery", "Dkey", "Dvalue", "Mask", "LogSumExp",
    "QueryLengths", "KeyLengths", "SoftmaxScale", "Sum", "Dsum", "AScale", "BScale", "XScale",
    "WScale", "AZeroPoint", "BZeroPoint", "XZeroPoint", "WZeroPoint", "Amax"};
// clang-format on

std::vector<std::pair<std::int64_t, std::int64_t>> LongDims(const Tensor& tensor) {
  std::vector<std::pair<std::int64_t, std::int64_t>> dims;
  for (std::size_t dim = 0; dim < tensor.dims.size(); ++dim) {
    if (tensor.dims[dim] != 1) dims.emplace_back(tensor.dims[dim], tensor.strides[dim]);
  }
  return dims;
}

}  // namespace

std::string_view ToString(Operand operand) {
  const auto index = static_cast<std::size_t>(operand);
  return index < kOperandNames.size() ? kOperandNames[index] : "unknown";
}

std::string VariableName(Operand operand) {
  std::string name;
  for (const char letter : ToString(operand)) {
    if (letter >= 'A' && letter <= 'Z' && !name.empty()) name += '_';
    name += letter;
  }
  return ToLower(name);
}

const std::vector<std::string>& VariableNames() {
  struct Names {
    Names() {
      for (std::size_t index = 0; index < kOperandCount; ++index) {
        if (const auto operand = static_cast<Operand>(index); operand != Operand::Workspace)
          all.push_back(VariableName(operand));
      }
    }
    std::vector<std::string> all;
  };
  return PerProcess<Names>().all;
}

std::optional<Operand> FindVariable(std::string_view name) {
  const auto found = std::ranges::find(VariableNames(), name);
  if (found == VariableNames().end()) return std::nullopt;
  const auto index = found - VariableNames().begin();
  return static_cast<Operand>(index < static_cast<int>(Operand::Workspace) ? index : index + 1);
}

std::array<Operand, 3> OperandsOf(const Problem& problem) {
  using enum Operand;
  if (std::holds_alternative<Gemm>(problem.operation)) return {A, B, C};
  const int result = problem.ResultIndex();
  return {result == 0 ? Dw : W, result == 1 ? Dx : X, result == 2 ? Y : Dy};
}

bool HaveOneLayout(const Tensor& a, const Tensor& b) {
  if (a.ElementCount() == 0 && b.ElementCount() == 0) return true;
  return BytesOf(a.type) == BytesOf(b.type) && LongDims(a) == LongDims(b);
}

std::vector<int> MemoryOrder(const Tensor& tensor) {
  std::vector<int> order = AllDims(tensor.dims.size());
  StableSortBy(order,
               [&](int dim) { return std::pair(-tensor.strides[dim], tensor.dims[dim] <= 1); });
  return order;
}

Tensor VectorAlong(DataType type, std::int64_t count, std::size_t dim, std::size_t rank) {
  Tensor vector{type, std::vector<std::int64_t>(rank, 1), std::vector<std::int64_t>(rank),
                BytesOf(type)};
  vector.dims[dim] = count;
  vector.strides[dim] = 1;
  return vector;
}

}  // namespace kiln
