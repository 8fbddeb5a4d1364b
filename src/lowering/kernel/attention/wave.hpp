#pragma once

#include "lowering/kernel/attention/own_rows.hpp"

namespace kiln::lowering::attention {

/// The two products of a wave that reads its operands into registers.
class Wave : public OwnRows {
 public:
  /// The own rows of a tensor, as one side of a product.
  struct OwnOperand {
    Tensor tensor;
    std::vector<Values> chunks;  ///< By Depth; empty if they are reloaded.
  };

  using OwnRows::OwnRows;

  OwnOperand Load(Tensor tensor) const;
  /// own * transposed tile: a column for each streamed row.
  Rows Multiply(const OwnOperand& own, const StreamedTile& tile) const;
  /// Adds weights * tile, for weights that have been rounded.
  Accumulators Accumulate(const Values& weights, const StreamedTile& tile, Accumulators sums) const;

 private:
  /// From a chunk for each of the lane's rows to what the instruction takes.
  Values AsOperands(const Values& chunks) const;
  Values ReadLds(const StreamedTile& tile, int first_row, Int depth_index) const;
  Accumulators MultiplyDepths(llvm::function_ref<Values(int)> own_at, const StreamedTile& tile,
                              Int first_depth, int depths, Accumulators sums) const;
  Value Issue(const Values& streamed, const Values& own, Value sums) const;
  Value IssuePlain(const Values& streamed, const Values& own, Value sums) const;
};

}  // namespace kiln::lowering::attention
