#include "lowering/kernel/block_reader.hpp"

namespace kiln::lowering {
namespace {

Int BlockOf(Int index, std::int64_t extent) {
  return index.bits() == 32 && extent > INT32_MAX ? index.Like(0) : index / extent;
}

}  // namespace

BlockReader::BlockReader(const Kernel& kernel, const BlockOperands& blocks, Int batch)
    : kernel_(kernel),
      blocks_(blocks),
      spec_(kernel.spec),
      own_{kernel.ir, kernel.machine, spec_},
      batch_(batch) {
  spec_.contraction = blocks.contraction;
  for (const IndexMap operand : {A, B})
    spec_.operands[operand] = blocks.operands[operand].value_or(KernelOperand());
}

Point BlockReader::OfRow(IndexMap operand, Int row) const {
  const std::vector<int> index_maps = own_.IndexMapsOf(operand);
  const Role role = RowsOf(operand);
  const Int block = BlockOf(Min(row, kernel_.Size(role) - 1), blocks_.row_blocks[operand]);
  const Point origin = own_.At(Batch, batch_, index_maps);
  return origin + own_.At(role, block, index_maps);
}

Point BlockReader::OfDepth(IndexMap operand, Int k) const {
  return own_.At(K, BlockOf(k, blocks_.k_block), own_.IndexMapsOf(operand));
}

Int BlockReader::HasDepth(Int k) const {
  const Int block = BlockOf(k, blocks_.k_block);
  return block < own_.Size(K);
}

Value BlockReader::LoadBits(IndexMap operand, const Point& row, Int k) const {
  const Point place = row + OfDepth(operand, k);
  const Int has_depth = HasDepth(k);
  const Value address =
      own_.AddressOrZeros(operand, place.values[0], own_.IsInside(operand, place) & has_depth);
  return kernel_.ir.Load(kernel_.ir.BitsOf(TypeOf(operand), 1), address, BytesOf(TypeOf(operand)));
}

Value BlockReader::Load(IndexMap operand, const Point& row, Int k) const {
  return kernel_.ir.Element(kernel_.ir.Widen(LoadBits(operand, row, k), TypeOf(operand)), 0);
}

}  // namespace kiln::lowering
