#pragma once

#include "lowering/kernel/result_writer.hpp"
#include "lowering/kernel/warp_specialized/workgroup.hpp"

namespace kiln::lowering {

/// Where a thread's accumulators lie in its warpgroup's part of the tile. That is a stack of blocks
/// of 64 rows, with 16 of each for each warp. Of every 16 by 8 of those, a thread has four:
///
///   row lane / 4:      registers 0 1    in the columns lane % 4 * 2 and the next
///   8 rows further on: registers 2 3
///
/// So it has two of its own rows in each block, and two of its own columns in every eight. The
/// templates run on ints, and on a kernel's values.
struct WgmmaLayout {
  int OwnRows() const { return 2 * blocks; }
  int OwnColumns() const { return registers_in_block / 2; }
  int Registers() const { return blocks * registers_in_block; }

  int Register(int own_row, int own_column) const {
    return own_row / 2 * registers_in_block + own_column / 2 * 4 + own_row % 2 * 2 + own_column % 2;
  }
  Int OwnRowOf(Int index) const { return index / registers_in_block * 2 + index / 2 % 2; }
  Int OwnColumnOf(Int index) const { return index % registers_in_block / 4 * 2 + index % 2; }

  /// From the thread's first.
  template <typename Number>
  static Number RowOffset(Number own_row) {
    return own_row / 2 * WarpSpecializedPipeline::kLeftRows + own_row % 2 * 8;
  }
  template <typename Number>
  static Number ColumnOffset(Number own_column) {
    return own_column / 2 * 8 + own_column % 2;
  }

  int blocks = 0;
  int registers_in_block = 0;
};

/// A warpgroup's part of the tile. Its rows are the left operand's.
struct Warpgroup {
  explicit Warpgroup(const Workgroup& workgroup);

  int Extent(IndexMap operand) const { return extents[operand]; }

  Int index;
  Int consumer;
  Int warp;                      ///< Within it.
  Int is_leader;                 ///< True in one thread.
  std::array<int, 2> extents;    ///< By operand: its rows,
  std::array<Int, 2> first_row;  ///< and where they start in the tile.
  WgmmaLayout layout;
};

/// A warpgroup's accumulators on one tile: what they start as, and how they leave. Borrows its
/// arguments.
class ConsumerEpilogue {
 public:
  ConsumerEpilogue(const Workgroup& workgroup, const Warpgroup& warpgroup,
                   const Kernel::Tile& tile);

  /// The tensors that are only added, such as a bias, which are so fetched before the products
  /// instead of after. Integer sums start from zero.
  Values Initial() const;
  /// Takes and returns the number of the next buffer.
  Int WriteOut(Values accumulators, Int buffer) const;

 private:
  struct Line {
    Point place;
    Int has_results;
  };

  using RunVisitor = llvm::function_ref<void(const Point& place, Int has_results,
                                             int first_accumulator, int count)>;

  Line LineAt(Role role, Int index) const;
  /// Visits the accumulators that are side by side in memory, one or two at a time, among `count`
  /// from the `first`.
  void ForEachRun(int first, int count, RunVisitor visit) const;
  /// Where the thread's first row and column are.
  std::pair<Int, Int> OwnOrigin() const;
  /// Null if there are none.
  Value Addends(const Point& place, int count) const;
  Values Rechecked(const Values& accumulators) const;
  /// Where in a buffer a row of the pass has a column, in bytes.
  Int Swizzled(Int row, Int column) const;
  Value RoundPair(Value low, Value high) const;
  void Deposit(std::span<const Value> accumulators, Int buffer_offset) const;
  void Drain(Int buffer_offset, Int first_m, Int first_n) const;

  const Workgroup& workgroup_;
  Ir& ir_;
  const WarpSpecializedPipeline& pipeline_;
  const Warpgroup& warpgroup_;
  Int batch_;
  std::array<Int, 2> first_row_;  // By operand.
  ResultWriter writer_;
  Formula formula_;  // Less the addends, and less a ReLU that the rounding does.
  std::vector<Term> addends_;
  bool rectifies_;
  EpilogueEmitter epilogue_;
};

}  // namespace kiln::lowering
