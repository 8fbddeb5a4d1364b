#pragma once

#include "plan/plan.hpp"
#include "problem/miir_options.hpp"

#include <optional>

namespace kiln {

/// The plan for one of rocMLIR's option strings. Its kernels take bare pointers and no dynamic LDS.
struct MiirPlan {
  /// `device` stands in for a missing --arch. Throws InvalidArgument for a string that cannot be
  /// read, and Unsupported for one that is not applicable.
  static MiirPlan Make(const MiirOptions& options,
                       const std::optional<Target>& device = std::nullopt);

  /// That of --kernel_id, under --kernel_name.
  const PlannedKernel& kernel() const { return plan.kernels[kernel_id]; }

  Target target;
  Plan plan;
  int kernel_id = 0;
};

}  // namespace kiln
