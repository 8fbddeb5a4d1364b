#pragma once

// `kiln records`. A bad line is named on standard error, and the rest are kept.

#include "report.hpp"

#include <kiln/settings.hpp>

#include <filesystem>
#include <vector>

namespace kiln::cli {

/// With an empty `output`, the records are the report.
Report ExportRecords(const std::filesystem::path& output, const Settings& settings);
Report MergeRecords(const std::vector<std::filesystem::path>& files,
                    const std::filesystem::path& output);

Report ImportRecords(const std::vector<std::filesystem::path>& files, const Settings& settings);

}  // namespace kiln::cli
