#pragma once

#include "ops/recipe.hpp"

namespace kiln {

/// Throws as planning would, and compiles nothing.
void CheckSupported(const Handle& handle, const OperationDescription& description);

/// What an Operation and each step of a graph are. Const members are thread-safe.
class detail::PlannedOperation {
 public:
  PlannedOperation(const Handle& handle, const OperationDescription& description,
                   const OperationOptions& options);

  const Queue& queue() const { return *queue_; }
  const Kernels& kernels() const { return kernels_; }

  /// Throws InvalidArgument unless the kernels can be launched on these.
  void Check(const Addresses& addresses) const;

 private:
  struct Need {
    Operand operand;
    std::uintptr_t alignment_bytes;
  };

  std::shared_ptr<const Queue> queue_;
  Kernels kernels_;
  std::vector<Need> needs_;
  std::vector<std::pair<Operand, Operand>> kept_apart_;
};

/// Throws InvalidArgument unless it is a value that Operand::Epsilon or Momentum may have.
void CheckScalar(Operand operand, double value);

}  // namespace kiln
