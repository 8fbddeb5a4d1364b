#pragma once

// Where attention's tiles lie, in registers and in LDS. The templates run on ints in the planner
// and its tests, and on MLIR values in the lowering.
//
// A workgroup keeps some rows of one sequence, its "own" rows, and streams the other sequence past
// them. Every product has the own rows along one side, so a lane has the same few own rows from
// start to end, and one product's result is the next one's operand with no trip through LDS.

#include "plan/instruction.hpp"

#include <array>

namespace kiln {

/// How a wave holds a matrix of own rows. A few lanes share each row, and take its 16-byte chunks
/// in turn. With four of them and 16-bit elements:
///
///   column   0..7  8..15  16..23  24..31  32..39 ...
///   group     0      1      2       3       0
///
/// WGMMA's tiles lie as TMA puts them, not in the order that gives this. Its chunks are one word.
struct FragmentLayout {
  static FragmentLayout Of(const Instruction& instruction, DataType type);

  /// The columns of which each group has one chunk.
  int Depth() const { return groups * chunk; }
  /// What the sides of a tile in LDS must be multiples of.
  int Granule() const { return std::max({Depth(), side, 8}); }
  int ResultsPerRow() const { return side / groups; }
  /// The chunks of a Depth that an instruction takes from each lane's row.
  int Copies() const { return needs_all_chunks ? groups : 1; }
  /// How many operands are on their way from LDS: 16 registers of them.
  int ReadsAhead() const { return 4 / (Copies() * rows_in_lane); }

  template <typename Int>
  Int GroupOf(Int lane) const {
    return groups_are_neighbours ? lane % groups : lane / side_own;
  }
  /// The first of the lane's rows of an instruction's tile. A second is half a tile further.
  template <typename Int>
  Int RowOf(Int lane) const {
    return groups_are_neighbours ? lane / groups : lane % side_own;
  }

  /// The row of LDS that a group's `index`th result comes from.
  template <typename Int>
  Int RowOfResult(Int group, Int index) const {
    return index / run * (run * groups) + group * run + index % run;
  }
  /// The row of LDS that makes `column` of a result land where the diagram has it.
  template <typename Int>
  Int RowForColumn(Int column) const {
    return RowOfResult(column / chunk % groups, column / Depth() * chunk + column % chunk);
  }

  int chunk = 0;     ///< In elements.
  int side = 0;      ///< The rows of LDS in one instruction.
  int side_own = 0;  ///< The own rows in one.
  int groups = 1;
  int rows_in_lane = 1;  ///< Own rows, in one instruction.
  int run = 1;           ///< A group's results come from runs of this many rows.
  bool groups_are_neighbours = false;
  bool needs_all_chunks = false;  ///< The instruction takes a whole Depth from every lane.
};

/// One step's part of a streamed tensor, in LDS. Its rows are read across lanes, and its chunks lie
/// along the sum. So a transposed tile has a row for each of the tensor's columns.
///
/// Threads fetch it in pieces of `piece_rows` of the tensor's rows by one chunk of its columns.
struct StreamedTile {
  using Swizzle = std::array<int, 3>;

  int Rows() const { return is_transposed ? columns : step; }

  /// In chunks: the start of the eight that span the banks. It is linear over addition.
  template <typename Int>
  Int Line(Int row, Int chunk) const {
    return chunk * Rows() + row / 8 * 8;
  }
  /// The place within those eight. It is linear over XOR.
  template <typename Int>
  Int Bank(Int row, Int chunk) const {
    Int bank = row % 8;
    for (int bit = 0; bit < 3; ++bit)
      bank = bank ^ (row / (8 << bit) % 2 * row_swizzle[bit]) ^
             (chunk / (1 << bit) % 2 * chunk_swizzle[bit]);
    return bank;
  }

  template <typename Int>
  struct Piece {
    Int row;
    Int chunk;
  };

  int PieceCount(int chunk) const { return step / piece_rows * (columns / chunk); }
  /// Neighbouring pieces are neighbours in memory, and between them fill whole chunks of LDS.
  template <typename Int>
  Piece<Int> PieceAt(Int index, int chunk, bool is_row_major) const {
    const int across = columns / chunk;
    const int together = !is_row_major ? step / piece_rows : is_transposed ? chunk / piece_rows : 1;
    return {(index / (together * across) * together + index % together) * piece_rows,
            index / together % across};
  }

  /// Sets the swizzles, so that neither a wave's writes nor its reads meet in a bank.
  void AvoidConflicts(const FragmentLayout& layout);

  bool operator==(const StreamedTile&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.is_transposed, self.step, self.columns, self.piece_rows, self.offset_bytes,
                    self.row_swizzle, self.chunk_swizzle);
  }

  bool is_transposed = false;
  int step = 0;     ///< The tensor's rows in it.
  int columns = 0;  ///< And its columns, with padding.
  int piece_rows = 1;
  int offset_bytes = 0;
  Swizzle row_swizzle{};    ///< What bits 3 to 5 of a row flip in its bank.
  Swizzle chunk_swizzle{};  ///< And bits 0 to 2 of a chunk.
};

}  // namespace kiln
