#pragma once

#include "lowering/ir/ir.hpp"

namespace kiln::lowering {

/// The largest magnitude that a thread has seen. Magnitudes are compared by their bits, in which a
/// NaN is the largest of all. Make it at the start of the function. Borrows the Ir.
class AmaxTracker {
 public:
  explicit AmaxTracker(Ir& ir);

  /// Of a vector of f32.
  void Note(Value values, Int is_wanted) const;
  /// Raises the f32 in global memory to it. The order of the threads cannot change the outcome.
  void Publish(Value amax) const;

 private:
  Ir& ir_;
  Value variable_;
};

}  // namespace kiln::lowering
