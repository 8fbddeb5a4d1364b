#pragma once

// Plans attention's kernels on Hopper's WGMMA and TMA.

#include "plan/attention/tilings.hpp"
#include "plan/attention/wgmma_layout.hpp"
#include "plan/plan.hpp"

namespace kiln {

/// As TilingsOf, in any order. There are none unless TMA can read the tensors.
std::vector<AttentionTiling> WgmmaTilingsOf(AttentionKernel start, const Target& target);

/// Turns a launch with one workgroup for each item into a persistent one, with its ScheduleSizes.
/// `is_uneven` says that the first and last blocks of a head differ in their work.
void MakePersistent(PlannedKernel& planned, unsigned compute_units, bool is_uneven);

void AddTensorMaps(PlannedKernel& planned, const std::map<AttentionTensor, Tensor>& tensors);

}  // namespace kiln
