#pragma once

#include "plan/kernel_spec.hpp"
#include "problem/quantization.hpp"

namespace kiln {

/// For the one part of a GEMM or forward convolution. Nothing if neither operand has a tensor.
std::optional<BlockOperands> BlockOperandsOf(const Problem& problem, const Contraction& part,
                                             const BlockTensors& tensors, std::int64_t k_block,
                                             bool specializes);

}  // namespace kiln
