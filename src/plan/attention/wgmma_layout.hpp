#pragma once

// What attention's kernels on WGMMA keep in LDS.

#include "plan/attention/kernel.hpp"

namespace kiln {

/// Rows of a tensor, cut into panels of 64 columns. A panel has a line of 128 bytes for each row,
/// swizzled as TMA does it.
struct PanelledTile {
  static constexpr int kColumns = 64;
  static constexpr int kLineBytes = 128;
  static constexpr int kColumnsInChunk = kChunkBytes / 2;

  int PanelBytes() const { return rows * kLineBytes; }
  int Bytes() const { return panels * PanelBytes(); }

  AttentionTensor tensor = AttentionTensor::Q;
  int rows = 0;
  int panels = 0;
  int result_columns = 0;  ///< Of the product that sums its rows, if there is one.
  bool is_slice = false;   ///< It has only those columns.
  int offset_bytes = 0;    ///< Of the first of its kind. There is one for each stage or warpgroup.
};

/// The first streamed tile and the first own one make the scores, and the second ones dP.
struct WgmmaLayout {
  static constexpr int kDepth = 16;
  static constexpr int kBarrierBytes = 8;
  static constexpr int kCursorBytes = 32;

  explicit WgmmaLayout(const AttentionKernel& kernel);

  int MainResultColumns() const {
    return streamed[streamed[0].result_columns == 0 ? 1 : 0].result_columns;
  }

  std::array<PanelledTile, 2> streamed;
  std::vector<PanelledTile> own;
  /// These have one for each stream, and all but the last one for each of its stages.
  int statistics_offset = 0;  ///< A step's RowShift and RowDelta, if they are streamed.
  int barriers_offset = 0;    ///< A full barrier and an empty one.
  int cursors_offset = 0;
  int bytes = 0;
};

}  // namespace kiln
