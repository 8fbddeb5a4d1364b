#pragma once

// What a description asks of its caller.

#include <kiln/operation.hpp>

#include <array>
#include <vector>

namespace kiln {

inline constexpr std::size_t kOperandCount = static_cast<std::size_t>(Operand::Workspace) + 1;

constexpr bool IsScalar(Operand operand) {
  return operand == Operand::Epsilon || operand == Operand::Momentum;
}

/// One execution's addresses. Those that were not given are null, and a scalar's is that of its
/// double.
class Addresses {
 public:
  void*& operator[](Operand operand) { return by_operand_[static_cast<std::size_t>(operand)]; }
  void* operator[](Operand operand) const { return by_operand_[static_cast<std::size_t>(operand)]; }

  /// Borrows the value. Throws InvalidArgument if it is of the wrong kind, or a second one.
  void Bind(Operand operand, const BoundValue& value);

  float* Floats(Operand operand) const { return static_cast<float*>((*this)[operand]); }

 private:
  std::array<void*, kOperandCount> by_operand_{};
};

struct TensorUse {
  Operand operand;
  Tensor tensor;
  bool is_written = false;
};

/// What each of Problem::Tensors is called.
std::array<Operand, 3> OperandsOf(const Problem& problem);

/// Every tensor that it reads or writes, those that it describes first. It must be valid.
std::vector<TensorUse> TensorsOf(const OperationDescription& description);

/// Whether they put the same elements at the same bytes, dims of 1 apart.
bool HaveOneLayout(const Tensor& a, const Tensor& b);

/// Throws InvalidArgument for an impossible description, and Unsupported for one that kiln does
/// not do.
void Validate(const OperationDescription& description);

}  // namespace kiln
