#include "lowering/kernel/attention/wgmma/own_tiles.hpp"

namespace kiln::lowering::attention {

// What is outside the tensor becomes zeros.
void OwnTiles::Copy(const Item& item, const PanelledTile& tile) const {
  constexpr int kRowsInWarp = 16;
  constexpr int kChunksInLine = PanelledTile::kLineBytes / kChunkBytes;
  const Tensors tensors = workgroup_.TensorsOf(item.batch, item.key_head);
  const int width = tensors.Access(tile.tensor).width;
  const Int lane = workgroup_.Lane();
  const Int chunk = lane % kChunksInLine;
  for (int first = 0; first < kRowsInWarp; first += kWarpSize / kChunksInLine) {
    const Int in_warp = lane / kChunksInLine + first;
    const Int row = item.first_own_row + workgroup_.warp * kRowsInWarp + in_warp;
    const Value start = tensors.RowAddress(tile.tensor, row);
    const Int line = workgroup_.warp % kWarpsInWarpgroup * kRowsInWarp + in_warp;
    const Int offset = OffsetOf(tile) + line * PanelledTile::kLineBytes +
                       (chunk ^ (in_warp % kChunksInLine)) * kChunkBytes;
    for (int panel = 0; panel < tile.panels; ++panel) {
      const Int column = chunk * PanelledTile::kColumnsInChunk + panel * PanelledTile::kColumns;
      Int is_inside = row < tensors.OwnExtent();
      if ((panel + 1) * PanelledTile::kColumns > width)
        is_inside = is_inside & (column < column.Like(width));
      workgroup_.kernel.machine.CpAsync(
          ir_.Advance(workgroup_.lds, offset + panel * tile.PanelBytes()),
          tensors.ColumnAddress(tile.tensor, start, column), kChunkBytes, is_inside);
    }
  }
}

void OwnTiles::Fetch(Int turn) const {
  ir_.If(turn < workgroup_.turns, [&] {
    const Item item = workgroup_.ItemAt(turn);
    for (const PanelledTile& tile : workgroup_.layout.own) Copy(item, tile);
    workgroup_.kernel.machine.CpAsyncCommitGroup();
  });
}

void OwnTiles::SyncWarpgroup() const {
  workgroup_.hopper.BarSync(workgroup_.warpgroup + 1, kWarpgroupSize);
}

void OwnTiles::Await() const {
  workgroup_.kernel.machine.CpAsyncWaitGroup(0);
  workgroup_.hopper.FenceProxyAsync();
  SyncWarpgroup();
}

void OwnTiles::Release(Int turn) const {
  SyncWarpgroup();
  Fetch(turn + 1);
}

}  // namespace kiln::lowering::attention
