#pragma once

#include <kiln/problem.hpp>

#include <span>
#include <string>

namespace kiln {

/// A packed batch of matrices, by rows unless it is transposed.
Tensor Matrices(DataType type, const std::vector<std::int64_t>& dims, bool is_transposed);

/// Gives a GEMM a packed AScale or BScale, for blocks of k. Unless `is_along_k`, neighbours in
/// memory belong to different rows of A or columns of B.
void AddBlockScales(Problem& problem, Operand scale, DataType type, std::int64_t block,
                    bool is_along_k);

/// rocMLIR's flags.
Problem ParseGemmLine(std::span<const std::string> words, bool is_strict = false);

/// "m n k", then any flags: a bf16 linear layer, whose B is transposed.
Problem ParseBareGemmLine(std::span<const std::string> words);

std::string ToGemmLine(const Problem& problem);

}  // namespace kiln
