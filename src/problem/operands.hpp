#pragma once

#include <kiln/operand.hpp>
#include <kiln/problem.hpp>

#include <array>
#include <optional>
#include <string>

namespace kiln {

inline constexpr std::size_t kOperandCount = static_cast<std::size_t>(Operand::Amax) + 1;
/// How many there are of Input0 and its kin, and of Scalar0 and its.
inline constexpr int kNumberedOperands = 8;

constexpr bool IsScalar(Operand operand) {
  return operand == Operand::Epsilon || operand == Operand::Momentum ||
         operand == Operand::SoftmaxScale ||
         (operand >= Operand::Alpha && operand <= Operand::Scalar7);
}

/// Whether it is a key of Problem::quantization.
constexpr bool IsQuantization(Operand operand) {
  return operand >= Operand::AScale && operand <= Operand::WZeroPoint;
}

constexpr bool IsInteger(DataType type) { return AccumulatorOf(type) == DataType::I32; }

/// As expressions and lines spell it: "inverse_deviation".
std::string VariableName(Operand operand);
/// Of every operand but the workspace.
const std::vector<std::string>& VariableNames();
std::optional<Operand> FindVariable(std::string_view name);

/// What each of Problem::Tensors is called.
std::array<Operand, 3> OperandsOf(const Problem& problem);

/// One of Problem::Tensors, to be changed.
inline Tensor& TensorAt(Problem& problem, int position) {
  return const_cast<Tensor&>(*problem.Tensors()[position]);
}

/// Whether they put the same elements at the same bytes, dims of 1 apart.
bool HaveOneLayout(const Tensor& a, const Tensor& b);

/// The dims from the outermost. One with a single element goes inside another of the same stride.
std::vector<int> MemoryOrder(const Tensor& tensor);

/// A packed vector, aligned only to its elements, with `rank` dims of which `dim` is the long one.
Tensor VectorAlong(DataType type, std::int64_t count, std::size_t dim = 0, std::size_t rank = 1);

}  // namespace kiln
