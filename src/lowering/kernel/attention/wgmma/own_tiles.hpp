#pragma once

#include "lowering/kernel/attention/wgmma/warpgroup.hpp"

namespace kiln::lowering::attention {

/// A warpgroup's own rows in LDS. Threads copy them, since TMA could not interleave every number of
/// heads. Borrows the workgroup.
class OwnTiles {
 public:
  explicit OwnTiles(const PersistentWorkgroup& workgroup)
      : workgroup_(workgroup), ir_(workgroup.ir) {}

  /// Starts the copies for an item, if there is one at that turn.
  void Fetch(Int turn) const;
  void Await() const;
  /// After their last use, it fetches the next item's.
  void Release(Int turn) const;
  Warpgroup::Operand operator[](int index) const {
    const PanelledTile& tile = workgroup_.layout.own.at(index);
    return {tile, workgroup_.LdsAddress(OffsetOf(tile))};
  }

 private:
  void Copy(const Item& item, const PanelledTile& tile) const;
  void SyncWarpgroup() const;
  Int OffsetOf(const PanelledTile& tile) const {
    return workgroup_.warpgroup * tile.Bytes() + tile.offset_bytes;
  }

  const PersistentWorkgroup& workgroup_;
  Ir& ir_;
};

}  // namespace kiln::lowering::attention
