#pragma once

#include "lowering/kernel/block_reader.hpp"

namespace kiln::lowering {

/// Brings a tile's block scales into LDS, beside the operands of the tiled pipeline. Borrows the
/// kernel.
class ScaleStager {
 public:
  ScaleStager(const Kernel& kernel, const Kernel::Tile& tile);

  /// For the step that starts at `k`. Other work can go between these two.
  Values Fetch(Int k) const;
  void Stage(const Values& fetched, Value stage) const;

  /// The f32 of a row of the tile, at `k` from the step's start.
  Value Read(IndexMap operand, Value stage, Int row, Int k) const;

 private:
  /// One of the scales that this thread brings in each step.
  struct Share {
    IndexMap operand;
    Int row;
    Int block;
    Point place;
  };

  Value Address(IndexMap operand, Value stage, Int row, Int block) const;

  Ir& ir_;
  const TiledPipeline& tiling_;
  int depth_;  // Of a block, within a step.
  BlockReader reader_;
  std::vector<Share> shares_;
};

}  // namespace kiln::lowering
