#pragma once

#include "lowering/kernel/attention/own_rows.hpp"
#include "lowering/kernel/attention/wgmma/persistent_workgroup.hpp"

namespace kiln::lowering::attention {

/// The two products of a warpgroup. They run in the order in which they were started, and what they
/// give is of use only after Wait. Borrows the workgroup.
class Warpgroup final : public OwnRows {
 public:
  /// One of a kind of tile, in LDS.
  struct Operand {
    const PanelledTile& tile;
    Int address;
  };

  explicit Warpgroup(const Workgroup& workgroup) : OwnRows(workgroup), hopper_(workgroup.ir) {}

  /// own * transposed streamed: a column for each streamed row.
  Accumulators Multiply(const Operand& own, const Operand& streamed) const;
  /// Adds weights * streamed, for weights that have been rounded.
  Accumulators Accumulate(Values weights, const Operand& streamed, const Accumulators& sums) const;
  /// Until no more than the last `pending` products are under way.
  Accumulators Wait(int pending, const Accumulators& sums) const;

 private:
  void StoreRow(Tensor tensor, Int row, const Reals& elements,
                std::optional<Int> split) const override;
  /// Of four words in each of the four lanes that share a row.
  Values Transposed(Values words) const;
  Values RegistersOf(const Accumulators& sums) const;
  Accumulators FromRegisters(const Values& registers) const;

  Hopper hopper_;
};

}  // namespace kiln::lowering::attention
