#pragma once

#include "lowering/kernel/attention/tensors.hpp"

namespace kiln::lowering::attention {

/// Streamed rows, from `first` to below `end`, which is no less.
struct Interval {
  Int first, end;
};

struct Item {
  Int slice, first_own_row, split, key_head, batch;
};

/// A workgroup's share of the problem: a block of own rows, and the rows that it streams.
class Workgroup : public Tensors {
 public:
  /// With the item that its place in the grid gives it.
  explicit Workgroup(const Kernel& of);
  Workgroup(const Kernel& of, const Item& item);

  /// The streamed rows that the window and the entry's lengths leave to an own row.
  Interval SeenBy(Int own_row) const;
  /// Whether some own row does not see all of the step that starts at this streamed row.
  Int NeedsMask(Int first) const;

  Int thread;
  Int split;
  Int slice;
  Int first_own_row;
  Int own_extent;
  Int own_count;  ///< Of those, the ones that this entry has. The rest get zeros.
  Int streamed_count;
  /// It may be empty or reversed. It starts on a multiple of the step, unless TMA would then bring
  /// rows past the entry's length. Then it ends with a whole step, and may start below zero.
  Interval steps;

 private:
  Item ItemInGrid() const;
  void Take(const Item& item);
  Int LengthOf(Tensor lengths, AttentionSize most) const;
  void ChooseSteps();

  Int queries_;
  Int keys_;
  Interval seen_by_all_;
};

}  // namespace kiln::lowering::attention
