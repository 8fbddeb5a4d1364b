#pragma once

#include "lowering/kernel/epilogue.hpp"

namespace kiln::lowering {

/// Where accumulators go: through the epilogue into the result, or for a partial kernel into the
/// workspace. A row and a column are worked out apart, so that a loop over one can keep the other.
class ResultWriter {
 public:
  ResultWriter(const Kernel& kernel, Int slice, Int batch);

  Point Row(Int m) const;
  Point Column(Int n) const;

  /// False past the role's end, and where it is padded.
  Int HasResults(Role role, Int index) const;

  /// `accumulators` has up to the spec's result_vector elements.
  void Write(const Point& place, Value accumulators) const;
  /// The two steps of that.
  Value Finish(const Point& place, Value accumulators,
               EpilogueEmitter::Condition has_results = {}) const;
  void Store(const Point& place, Value bits) const;

  /// The element of the workspace at which a slice has a batch's accumulators.
  static Int WorkspaceOffset(const Kernel& kernel, Int slice, Int batch);

 private:
  const Kernel& kernel_;
  bool is_partial_;
  EpilogueEmitter epilogue_;
  Point origin_;
};

}  // namespace kiln::lowering
