#pragma once

// From a strategy's KernelSpec to launches.

#include "plan/task.hpp"

namespace kiln {

inline constexpr int kPlainThreads = 256;

/// Fills in the grid and the steps from the spec's contraction, tile and cluster.
void SetGrid(const Task& task, int split, KernelSpec& spec);

/// Turns each Scalar of the spec that varies into an argument.
PlannedKernel Bind(KernelSpec spec, std::int64_t group_count);

/// Adds the launches of a spec with a grid, and with a split, the Sum after them.
void AddPart(const Task& task, KernelSpec spec, std::vector<PlannedKernel>& kernels,
             std::vector<PlannedMap> maps = {});

/// Fills the result with the epilogue of zero.
PlannedKernel FillKernel(const Task& task);

}  // namespace kiln
