#pragma once

#include <kiln/tunable_kernel.hpp>

#include <optional>
#include <span>
#include <string>

namespace kiln {

/// Says how many elements differ, and shows the first; nothing if none does. The sizes are equal.
std::string Compare(std::span<const unsigned char> actual, std::span<const unsigned char> expected,
                    ElementKind kind, std::optional<double> tolerance);

}  // namespace kiln
