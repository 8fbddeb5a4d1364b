#pragma once

// The kernels of one layer, whatever its batch and image size.

#include "plan/plan.hpp"

namespace kiln {

/// A plan with no workspace, whose kernels depend on the size as little as they can.
Plan GeneralPlan(Problem problem, PlanOptions options);

/// Every kernel that the general plan or the default one can have, for tensors with no gaps.
std::vector<KernelSpec> KernelsForAnySize(const Problem& problem, const PlanOptions& options);

}  // namespace kiln
