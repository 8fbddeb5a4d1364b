#pragma once

#include "lowering/kernel/kernel.hpp"

namespace kiln::lowering {

/// From accumulators to results, through a formula over the spec's epilogue operands. Borrows the
/// kernel.
class EpilogueEmitter {
 public:
  /// `result` is the operand that is written.
  EpilogueEmitter(const Kernel& kernel, IndexMap result, const Formula& formula);

  /// Those that a place must have, the result's first.
  const std::vector<int>& index_maps() const { return index_maps_; }

  /// One of the formula's tensors, for a run of `count` results along n.
  Value Load(const Term& tensor, const Point& place, int count) const;

  /// Emits whether a run has results. Without one, all do.
  using Condition = llvm::function_ref<Int()>;

  /// On such a run, in the accumulator's type of the result.
  Value Apply(const Point& place, Value accumulators, Condition has_results = {}) const;

  /// Also works NaNs out again if the spec says so, and rounds. Gives the bits to store.
  Value Finish(const Point& place, Value accumulators, Condition has_results = {}) const;

 private:
  Value ToResultsKind(Value values) const;

  const Kernel& kernel_;
  Ir& ir_;
  DataType result_type_;
  Formula expanded_;
  std::optional<Formula> amax_argument_;
  std::vector<int> index_maps_;
};

}  // namespace kiln::lowering
