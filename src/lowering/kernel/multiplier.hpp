#pragma once

#include "lowering/kernel/kernel.hpp"

#include <memory>

namespace kiln::lowering {

/// One family of instructions: which lane holds what, and how a wave multiplies two tiles of
/// Instruction::Depth. A lane's sums are a vector of AccumulatorsPerLane.
class Multiplier {
 public:
  struct Cell {
    Int row;
    Int column;
  };

  static std::unique_ptr<Multiplier> For(const Kernel& kernel);
  virtual ~Multiplier() = default;

  /// Where in an operand's tile the chunks start that this lane asks for.
  virtual Staging::Position<Int> OperandPosition(Form operand, Int lane) const = 0;
  /// From those chunks to what Multiply takes.
  virtual Values Prepare(const Values& chunks) const = 0;
  virtual Value Multiply(const Values& a, const Values& b, Value sums) const = 0;

  virtual Cell CellOfSum(Int lane, int index) const = 0;
  /// How many consecutive sums are side by side in a row.
  virtual int SumRun() const { return 1; }
};

}  // namespace kiln::lowering
