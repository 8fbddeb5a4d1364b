#pragma once

#include <kiln/architecture.hpp>

namespace kiln {

/// The definitions of a file, which may extend any that this process knows. Registers nothing.
std::vector<Architecture> ReadArchitectureFile(const std::filesystem::path& path);

}  // namespace kiln
