#pragma once

#include "lowering/kernel/attention/workgroup.hpp"
#include "lowering/machine/hopper.hpp"
#include "plan/attention/wgmma_layout.hpp"

namespace kiln::lowering::attention {

inline constexpr int kWarpSize = 32;
inline constexpr int kWarpgroupSize = kWarpsInWarpgroup * kWarpSize;

/// What stays the same from one item to the next, and the order of the items. Borrows the kernel.
class PersistentWorkgroup {
 public:
  explicit PersistentWorkgroup(const Kernel& of);

  /// The one that it takes at a turn below `turns`.
  Item ItemAt(Int turn) const;
  /// For addresses within an item's head.
  Tensors TensorsOf(Int batch, Int key_head) const;
  Int Lane() const { return hopper.ThreadIndex() % kWarpSize; }
  Int LdsAddress(Int offset_bytes) const { return hopper.Address(lds) + offset_bytes; }

  const Kernel& kernel;
  Ir& ir;
  const AttentionKernel& spec;
  WgmmaLayout layout;
  Hopper hopper;
  Value lds;
  Int warp;
  Int warpgroup;
  Int turns;

 private:
  Scalar ScalarOf(ScheduleSize size, int word = 0) const;
  Int Size(ScheduleSize size) const { return kernel.Number(ScalarOf(size), 32); }
  Divisor DivisorOf(ScheduleSize size) const;
};

/// An item's steps. There is always one, which may lie wholly before the first row.
class Steps {
 public:
  explicit Steps(const Workgroup& workgroup);

  /// The step's first streamed row, as Workgroup counts them.
  Int FirstRowOf(Int step) const;

  Int count;
  Int first_position;  ///< Along the streamed sequence.

 private:
  const AttentionKernel& spec_;
};

}  // namespace kiln::lowering::attention
