#pragma once

#include "lowering/kernel/kernel.hpp"

namespace kiln::lowering {

/// Finds and loads the scales, or the zero points, of one batch's operands. Borrows its arguments.
class BlockReader {
 public:
  BlockReader(const Kernel& kernel, const BlockOperands& blocks, Int batch);
  BlockReader(const BlockReader&) = delete;
  BlockReader& operator=(const BlockReader&) = delete;

  bool Has(IndexMap operand) const { return blocks_.operands[operand].has_value(); }
  DataType TypeOf(IndexMap operand) const { return spec_.TypeOf(operand); }
  Value Pointer(IndexMap operand) const { return own_.Pointer(operand); }

  /// A place is the sum of these two. A row past the edge is taken for the last.
  Point OfRow(IndexMap operand, Int row) const;
  Point OfDepth(IndexMap operand, Int k) const;
  /// False past the last block.
  Int HasDepth(Int k) const;

  /// As a vector of one. Padding and the end of k read as bits of zero.
  Value LoadBits(IndexMap operand, const Point& row, Int k) const;
  /// One f32 or i32.
  Value Load(IndexMap operand, const Point& row, Int k) const;

 private:
  const Kernel& kernel_;
  const BlockOperands& blocks_;
  KernelSpec spec_;  // In which these tensors are the operands.
  Kernel own_;
  Int batch_;
};

}  // namespace kiln::lowering
