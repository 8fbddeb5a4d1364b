#pragma once

#include "lowering/kernel/kernel.hpp"

namespace kiln::lowering {

/// A thread's place among those that share a sum. Borrows the kernel.
class WorkgroupReduction {
 public:
  WorkgroupReduction(const Kernel& kernel, const Lanes& lanes);

  Int lane() const { return lane_; }
  /// Which of the workgroup's sets of accumulators it works on.
  Int set() const { return set_; }

  /// Every thread of the workgroup must call this, and with several lanes only once: no barrier
  /// follows the last reads. The first lane gets the totals, added in one order.
  Values Add(const Values& parts) const;

 private:
  /// For as many as the LDS holds.
  Values AddThroughLds(Values parts) const;

  const Kernel& kernel_;
  int lane_count_;
  int lane_step_;  // Between the threads of one set.
  Int thread_, lane_, set_;
};

}  // namespace kiln::lowering
