#pragma once

#include "lowering/kernel/attention/wgmma/warpgroup.hpp"

namespace kiln::lowering::attention {

/// The stages through which one tensor streams. No warpgroup is set aside to fill them, since
/// nvJitLink would not let it give its registers to the others. For each ring, one warp of the last
/// warpgroup does it on the side, and runs ahead from one item into the next. Borrows the
/// workgroup.
///
/// A position counts the workgroup's steps, over all its items.
class TmaRing {
 public:
  TmaRing(const PersistentWorkgroup& workgroup, int index);

  /// The workgroup's barrier must follow.
  void Init() const;
  /// Starts the next tile's copy, once its stage is free. After all stages but one have been
  /// filled, it is called once for each tile, while that is being multiplied.
  void Fill() const;

  Warpgroup::Operand Await(Int position) const;
  /// Of a tile that has arrived: its rows' RowShift in the first ring, and RowDelta in the second.
  Rows Statistics(Int position, const OwnRows& wave) const;
  void Release(Int position) const;

  const PanelledTile& tile;

 private:
  struct Cursor;

  Cursor LoadCursor() const;
  void StoreCursor(const Cursor& cursor) const;
  Cursor AtNextItem(const Cursor& cursor) const;
  Cursor AtNextStep(Cursor cursor) const;
  void CopyTile(const Cursor& cursor) const;
  void CopyStatistics(const Cursor& cursor) const;

  /// A tile that is only summed, as Dy is in the pass for Dv alone, needs none.
  bool HasStatistics() const { return spec_.OwnsKeys() && !tile.is_slice; }
  Int IsProducer() const { return workgroup_.warp == ir_.Constant(spec_.waves - 1 - index_); }
  Int Stage(Int position) const { return position % spec_.wgmma.stages; }
  Int Parity(Int position) const { return position / spec_.wgmma.stages % 2; }
  Int TileAddress(Int position) const;
  Int FullBarrier(Int position) const;
  Int EmptyBarrier(Int position) const {
    return FullBarrier(position) + WgmmaLayout::kBarrierBytes;
  }
  Value StatisticAddress(Int position, Int row) const;
  Value CursorAddress() const;
  Value Map() const { return workgroup_.kernel.Map(static_cast<IndexMap>(index_)); }

  const PersistentWorkgroup& workgroup_;
  Ir& ir_;
  const Hopper& hopper_;
  const AttentionKernel& spec_;
  int index_;
};

}  // namespace kiln::lowering::attention
