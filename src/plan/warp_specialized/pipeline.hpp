#pragma once

// How a workgroup keeps Hopper's matrix units fed: one thread for each operand has TMA fill
// a ring of LDS stages, while warpgroups multiply straight from them.

#include "plan/contraction.hpp"

#include <array>
#include <vector>

namespace kiln {

/// An affine function of the coordinates of the Contraction's Dims.
struct BoxCoordinate {
  bool operator==(const BoxCoordinate&) const = default;
  static auto Fields(auto& self) { return std::tie(self.base, self.steps); }

  Scalar base;
  std::vector<Scalar> steps;  ///< By Dim.
};

/// Where a box of a TensorMap starts. The first coordinate counts the tensor's own elements.
struct BoxOrigin {
  bool operator==(const BoxOrigin&) const = default;
  static auto Fields(auto& self) { return std::tie(self.coordinates, self.tap_offsets); }

  std::vector<BoxCoordinate> coordinates;
  std::vector<BoxCoordinate> tap_offsets;  ///< Only in im2col mode.
};

/// One operand's stages. A stage is columns of lines, and a line is contiguous in memory.
struct Ring {
  static constexpr int kSwizzlePeriod = 1024;

  int LineBytes() const { return line_elements * element_bytes; }
  int ColumnBytes() const { return lines * LineBytes(); }
  /// From a column to the next, as WGMMA is to find them.
  int ColumnStep() const {
    return lines_to_next_tap == 0 ? ColumnBytes() : lines_to_next_tap * LineBytes();
  }
  int FilledBytes() const { return columns * ColumnBytes(); }
  int StageBytes() const { return static_cast<int>(RoundUp(FilledBytes(), kSwizzlePeriod)); }

  bool operator==(const Ring&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.is_along_k, self.line_elements, self.lines, self.columns, self.stages,
                    self.multicast, self.has_halo, self.is_resident, self.lines_to_next_tap,
                    self.origin, self.element_bytes);
  }

  bool is_along_k = true;  ///< Then a line is a row of the tile, and there is one column.
  int line_elements = 0;
  int lines = 0;
  int columns = 1;
  int stages = 0;
  int multicast = 1;      ///< Workgroups that each copy some lines of every stage, for all of them.
  bool has_halo = false;  ///< A stage has margins, and serves each Tap from another first line.
  bool is_resident = false;  ///< It has a stage for each step, and is filled once.
  /// For backward weights with a halo, else zero. The tile's rows are then the channels of several
  /// taps. The stage holds the image once, and each tap starts this many lines (pixels) further on.
  int lines_to_next_tap = 0;
  BoxOrigin origin;
  int element_bytes = 2;
};

struct WarpSpecializedPipeline : TileShape {
  static constexpr int kWarpgroup = 128;
  static constexpr int kProducerThreads = 64;
  /// WGMMA has a left operand of this many rows, and a right one of up to 256.
  static constexpr int kLeftRows = 64;
  /// The right one's rows come in multiples of this.
  static constexpr int kRightRows = 16;
  /// Of k, in one instruction.
  static constexpr int kDepthBytes = 32;
  static constexpr int kBarrierBytes = 8;

  IndexMap Left() const { return is_swapped ? B : A; }
  IndexMap Right() const { return is_swapped ? A : B; }
  /// A warpgroup's results leave in passes of kLeftRows by `pass_width`.
  int PassBytes() const { return kLeftRows * pass_width * 2; }
  int PassExtent(Role role) const { return (role == N) == is_swapped ? kLeftRows : pass_width; }

  /// LDS has the rings, each warpgroup's buffers, then two barriers for each stage.
  int RingOffset(int index_map) const {
    return index_map == A ? 0 : rings[A].stages * rings[A].StageBytes();
  }
  int BuffersOffset() const { return RingOffset(B) + rings[B].stages * rings[B].StageBytes(); }
  int BarriersOffset() const { return BuffersOffset() + warpgroups * buffers * PassBytes(); }
  int LdsBytes() const {
    return BarriersOffset() + 2 * kBarrierBytes * (rings[A].stages + rings[B].stages);
  }

  bool operator==(const WarpSpecializedPipeline&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.m, self.n, self.k, self.waves_m, self.waves_n, self.rings, self.warpgroups,
                    self.ping_pong_consumers, self.is_swapped, self.taps, self.first_tap_line,
                    self.lines_per_tap, self.pass_width, self.buffers, self.result_origin,
                    self.outgrows_cache, self.prefetched_stages);
  }

  int waves_m = 1;  ///< The warpgroups that share a tile.
  int waves_n = 1;
  std::array<Ring, 2> rings{};
  int warpgroups = 0;           ///< That multiply.
  int ping_pong_consumers = 1;  ///< They take tiles in turn: one multiplies while the other writes.
  bool is_swapped = false;
  int taps = 1;
  int first_tap_line = 0;
  int lines_per_tap = 0;
  int pass_width = 0;
  int buffers = 0;          ///< With none, accumulators go straight from registers to memory.
  BoxOrigin result_origin;  ///< With no coordinates, threads empty the buffers.
  /// 1 if the result is too large for the next kernel to find any of it in the L2 cache.
  Scalar outgrows_cache;
  /// Of each ring: those that are drawn into the L2 cache while the kernel before finishes.
  int prefetched_stages = 0;
};

}  // namespace kiln
