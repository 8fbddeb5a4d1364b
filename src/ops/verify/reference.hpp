#pragma once

// Results in fp64, straight from the definitions. Nothing here is shared with the planner.

#include "ops/verify/elements.hpp"
#include "ops/verify/inputs.hpp"

namespace kiln {

struct Expected {
  double value = 0;
  /// How far from it arithmetic in the accumulator's type may land, summing in any order.
  double tolerance = 0;
};

/// One element of the result, before it is rounded to the result's type.
Expected ExpectedAt(const Inputs& inputs, const Index& index);

double Activate(const Activation& activation, double x);

/// The error of a stored element, as a share of what the tolerance and rounding to `type` allow.
/// It is right if this is at most 1.
double ErrorShare(DataType type, double actual, const Expected& expected);

}  // namespace kiln
