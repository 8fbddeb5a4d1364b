#pragma once

// A row keeps sums of exponentials, and rescales them when its scores grow. A shift need only be
// near the greatest score to keep those in range, so after the first few steps that is seldom.

#include "lowering/kernel/attention/scores.hpp"

namespace kiln::lowering::attention {

struct Running {
  static Running Empty(const OwnRows& wave, int columns);
  static Running From(Ir& ir, const Values& values, std::ptrdiff_t rows) {
    const auto at = values.begin();
    return {RealsOf(ir, {at, at + rows}),
            RealsOf(ir, {at + rows, at + 2 * rows}),
            {at + 2 * rows, values.end()}};
  }

  Values ToValues() const { return Joined(Joined(ValuesOf(shifts), ValuesOf(totals)), weighted); }

  Reals shifts;  ///< What is taken from each row's scores.
  Reals totals;  ///< Of this lane's weights only.
  Accumulators weighted;
};

/// Whether one of the lane's rows must be rescaled, given its greatest scores in this step.
Int HasOutgrown(const OwnRows& wave, const Reals& in_lane, const Running& running);
/// Makes the shifts and totals relative to the greatest score so far, and gives what the weighted
/// sums must then be scaled by.
Reals Rescale(const OwnRows& wave, const Scores& scores, const Reals& in_lane, Running& running);
/// Writes the result, or a split's part of it.
void Finish(const OwnRows& wave, const Scores& scores, const Running& running);

}  // namespace kiln::lowering::attention
