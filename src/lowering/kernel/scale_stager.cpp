#include "lowering/kernel/scale_stager.hpp"

#include "lowering/ir/real.hpp"

namespace kiln::lowering {

ScaleStager::ScaleStager(const Kernel& kernel, const Kernel::Tile& tile)
    : ir_(kernel.ir),
      tiling_(kernel.spec.As<TiledPipeline>()),
      depth_(tiling_.k / tiling_.scaled_blocks),
      reader_(kernel, *kernel.spec.scales, tile.batch) {
  const int blocks = tiling_.scaled_blocks;
  for (const IndexMap operand : {A, B}) {
    const int count = reader_.Has(operand) ? tiling_.operands[operand].rows * blocks : 0;
    for (int first = 0; first < count; first += kernel.spec.threads) {
      // Spare threads repeat the work of others.
      const Int index = (kernel.machine.ThreadIndex() + first) % count;
      const Int row = index / blocks;
      shares_.push_back(
          {operand, row, index % blocks,
           reader_.OfRow(operand, (operand == A ? tile.first_m : tile.first_n) + row)});
    }
  }
}

Values ScaleStager::Fetch(Int k) const {
  Values fetched;
  for (const Share& share : shares_)
    fetched.push_back(reader_.LoadBits(share.operand, share.place, k + share.block * depth_));
  return fetched;
}

void ScaleStager::Stage(const Values& fetched, Value stage) const {
  for (auto bits = fetched.begin(); const auto& [operand, row, block, place] : shares_) {
    const Value scale = ir_.Widen(*bits++, reader_.TypeOf(operand));
    ir_.Store(scale, Address(operand, stage, row, block), 4);
  }
}

Value ScaleStager::Read(IndexMap operand, Value stage, Int row, Int k) const {
  if (!reader_.Has(operand)) return Real::Constant(ir_, 1).value();
  return ir_.Load(ir_.builder().getF32Type(), Address(operand, stage, row, k / depth_), 4);
}

Value ScaleStager::Address(IndexMap operand, Value stage, Int row, Int block) const {
  const int first = tiling_.ScalesOffset() / 4 + (operand == A ? 0 : tiling_.m);
  return ir_.Advance(stage, block * (tiling_.m + tiling_.n) + row + first, 4);
}

}  // namespace kiln::lowering
