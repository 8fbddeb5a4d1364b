#include "plan/attention/wgmma_layout.hpp"

#include <utility>

namespace kiln {

WgmmaLayout::WgmmaLayout(const AttentionKernel& kernel) {
  using enum AttentionTensor;
  const AttentionPass pass = kernel.pass;
  const bool makes_ds = pass != AttentionPass::Forward && pass != AttentionPass::Dv;
  const auto place = [&](AttentionTensor tensor, int rows, int count, bool is_multiplied,
                         bool is_summed) {
    const int width = kernel.tensors.at(tensor).width;
    PanelledTile tile{tensor, rows};
    if (is_summed) {
      tile.result_columns = static_cast<int>(RoundUp(
          CeilDiv(width, kernel.slices), kernel.slices == 1 ? kDepth : PanelledTile::kColumns));
    }
    tile.is_slice = !is_multiplied;
    const int columns =
        tile.is_slice ? tile.result_columns : std::max(width, tile.result_columns * kernel.slices);
    tile.panels = static_cast<int>(CeilDiv(columns, PanelledTile::kColumns));
    tile.offset_bytes = std::exchange(bytes, bytes + count * tile.Bytes());
    return tile;
  };

  const int stages = kernel.wgmma.stages;
  streamed = {place(kernel.OwnsKeys() ? Q : K, kernel.step, stages, true, makes_ds),
              place(kernel.OwnsKeys() ? Dy : V, kernel.step, stages, makes_ds,
                    !makes_ds || pass == AttentionPass::DkAndDv)};
  const int warpgroups = kernel.waves / kWarpsInWarpgroup;
  const int rows = kernel.OwnRows() / warpgroups;
  own.push_back(place(kernel.OwnsKeys() ? K : Q, rows, warpgroups, true, false));
  if (makes_ds) own.push_back(place(kernel.OwnsKeys() ? V : Dy, rows, warpgroups, true, false));

  statistics_offset = bytes;
  barriers_offset = statistics_offset + (kernel.OwnsKeys() ? 2 * stages * kernel.step * 4 : 0);
  cursors_offset = barriers_offset + 2 * stages * 2 * kBarrierBytes;
  bytes = cursors_offset + 2 * kCursorBytes;
}

}  // namespace kiln
