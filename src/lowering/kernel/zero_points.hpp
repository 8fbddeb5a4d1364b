#pragma once

#include "lowering/kernel/block_reader.hpp"
#include "lowering/kernel/multiplier.hpp"

namespace kiln::lowering {

/// Takes the zero points za and zb out of a wave's sums, as
///   Σ (a - za)(b - zb) = Σ ab - za Σ b - zb (Σ a - terms · za).
/// The sums of a and of b are products with a tile of ones, so they lie where the accumulators that
/// need them do. Borrows its arguments.
class ZeroPoints {
 public:
  ZeroPoints(const Kernel& kernel, const Multiplier& multiplier, const Kernel::Tile& tile);

  /// The i8 that the operand's padding must read as; null if that is zero.
  Value Padding(IndexMap operand) const;

  /// Adds one fragment of the operand to its rows' sums, unless nothing will need them.
  Value AddToSums(IndexMap operand, const Values& fragment, Value sums) const;

  /// For the instruction's tile at `origin` in the workgroup's. `sums` are A's and B's.
  Value Correct(Value accumulators, const std::array<Value, 2>& sums,
                Multiplier::Cell origin) const;

 private:
  /// A vector with that of each accumulator.
  Value PointsOf(IndexMap operand, Multiplier::Cell origin) const;

  const Kernel& kernel_;
  Ir& ir_;
  const Multiplier& multiplier_;
  Kernel::Tile tile_;
  BlockReader reader_;
};

}  // namespace kiln::lowering
