#pragma once

#include <kiln/problem.hpp>

#include <span>
#include <string>

namespace kiln {

/// rocMLIR's flags.
Problem ParseGemmLine(std::span<const std::string> words);

/// "m n k", then any flags: a bf16 linear layer, whose B is transposed.
Problem ParseBareGemmLine(std::span<const std::string> words);

std::string ToGemmLine(const Problem& problem);

}  // namespace kiln
