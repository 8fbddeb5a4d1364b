#pragma once

#include "lowering/kernel/attention/workgroup.hpp"

namespace kiln::lowering::attention {

/// A lane's part of a matrix of own rows: for each of its rows, its chunks' elements in turn.
using Rows = std::vector<Reals>;
/// The same as the instruction's results, by tile of LDS rows and then by own tile.
using Accumulators = Values;

/// A wave's own rows, and its matrices of them in the layout of FragmentLayout. Borrows the
/// workgroup.
class OwnRows {
 public:
  explicit OwnRows(const Workgroup& workgroup);
  virtual ~OwnRows() = default;

  const Workgroup& workgroup() const { return workgroup_; }
  /// Of the lane.
  const std::vector<Int>& own_rows() const { return own_rows_; }
  /// Whether one of those is within the entry's length.
  Int IsReal(std::size_t row) const { return own_rows_[row] < workgroup_.own_count; }
  /// That row, or the tensor's last if it is past that.
  Int RowToRead(std::size_t row) const;
  /// Of a lane's element of a row.
  Int ColumnOf(int element) const;

  Accumulators Zeros(int columns) const;
  Rows RowsOf(const Accumulators& sums) const;
  /// In the tiles' type, as chunks by Depth and then by row.
  Values Rounded(const Rows& weights) const;
  Accumulators Scaled(Accumulators sums, const Reals& factor_of_row) const;

  /// Over the lanes that share the row.
  Real AcrossRow(Real value, Real (*combine)(Real, Real)) const;
  /// The sum of a * b along each row, in every lane that has it.
  Reals DotProducts(Tensor a, Tensor b) const;
  /// In the workgroup's slice of the columns. Rows past the entry's length get zeros.
  void Store(Tensor tensor, const Accumulators& sums, std::optional<Int> split = {}) const;
  /// A value that all who share the lane's row agree on, if that row is below `limit`.
  void StoreStatistic(Tensor tensor, std::size_t row, Int limit, Real value,
                      std::optional<Int> split = {}) const;

 protected:
  /// 16 bytes of each of the lane's rows.
  Values LoadChunks(Tensor tensor, Int depth_index) const;
  /// If the tensor has that row. Every lane calls it.
  virtual void StoreRow(Tensor tensor, Int row, const Reals& elements,
                        std::optional<Int> split) const;
  int LaneStride() const { return layout_.groups_are_neighbours ? 1 : layout_.side_own; }

  const Workgroup& workgroup_;
  Ir& ir_;
  Machine& machine_;
  const AttentionKernel& spec_;
  FragmentLayout layout_;
  DataType type_;
  Int group_;
  Int row_in_tile_;
  std::vector<Int> own_rows_;

 private:
  int LoadedDepth() const { return layout_.groups * kChunkBytes / BytesOf(type_); }
  /// The row within an own tile, and the result within that row, that an accumulator holds.
  std::pair<int, int> PlaceOf(int accumulator) const;
};

inline Rows Combined(Rows rows, const Rows& others, llvm::function_ref<Real(Real, Real)> combine) {
  for (std::size_t row = 0; row < rows.size(); ++row)
    std::ranges::transform(rows[row], others[row], rows[row].begin(), combine);
  return rows;
}

inline Values Flattened(const Rows& rows) {
  Values values;
  for (const Reals& row : rows) std::ranges::copy(ValuesOf(row), std::back_inserter(values));
  return values;
}

/// Puts the first of `values` in place of the elements of `rows`.
inline Rows Unflattened(Ir& ir, Rows rows, const Values& values) {
  for (auto next = values.begin(); Reals& row : rows) {
    for (Real& element : row) element = {ir, *next++};
  }
  return rows;
}

}  // namespace kiln::lowering::attention
