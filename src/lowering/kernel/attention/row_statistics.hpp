#pragma once

#include "lowering/kernel/attention/scores.hpp"

namespace kiln::lowering::attention {

/// RowShift and RowDelta. In the pass for Dq, making one works them out and stores them. Borrows
/// the wave.
class RowStatistics {
 public:
  RowStatistics(const OwnRows& wave, const Scores& scores);

  /// For each of a lane's scores, in the step that starts at this streamed row.
  Rows At(Tensor tensor, Int first) const;

 private:
  const OwnRows& wave_;
  const Workgroup& workgroup_;
  Int padded_rows_;
  std::map<Tensor, Reals> own_;
};

}  // namespace kiln::lowering::attention
