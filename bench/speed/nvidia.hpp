#pragma once

#include "vendor.hpp"

#include <cuda_runtime_api.h>

namespace kiln::bench {

/// What each library's heuristic proposes, with the epilogue's bias and ReLU fused.
std::vector<Call> ProposeCudnn(const Problem& problem, cudaStream_t stream);
std::vector<Call> ProposeCublas(const Problem& problem, cudaStream_t stream);

}  // namespace kiln::bench
