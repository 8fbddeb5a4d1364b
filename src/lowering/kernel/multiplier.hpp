#pragma once

#include "lowering/kernel/kernel.hpp"

#include <memory>

namespace kiln::lowering {

/// One family of instructions: which lane holds what, and how a wave multiplies two tiles of
/// Instruction::Depth. A lane's accumulators are a vector of AccumulatorsPerLane.
class Multiplier {
 public:
  struct Cell {
    Int row;
    Int column;
  };

  static std::unique_ptr<Multiplier> For(const Kernel& kernel);
  virtual ~Multiplier() = default;

  /// Where in an operand's tile the chunks start that this lane asks for.
  virtual Staging::Position<Int> OperandPosition(IndexMap operand, Int lane) const = 0;
  /// From those chunks to what Multiply takes.
  virtual Values Prepare(IndexMap operand, const Values& chunks) const = 0;
  virtual Value Multiply(const Values& a, const Values& b, Value accumulators) const = 0;

  virtual Cell CellOfAccumulator(Int lane, int index) const = 0;
  /// How many consecutive accumulators are side by side in a row.
  virtual int AccumulatorRun() const { return 1; }
};

}  // namespace kiln::lowering
