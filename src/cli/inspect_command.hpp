#pragma once

#include "report.hpp"

#include <filesystem>
#include <optional>

namespace kiln::cli {

/// `kiln inspect`, of a code object, a bundle of them or a pack. Occupancy is for groups of
/// `group_size`, or else of the size that the kernel requires, or else of at most 256.
Report InspectFile(const std::filesystem::path& file, std::optional<unsigned> group_size);

Report DescribeCodeObject(std::string_view code, const std::string& name,
                          std::optional<unsigned> group_size);

}  // namespace kiln::cli
