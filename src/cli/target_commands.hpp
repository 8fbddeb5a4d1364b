#pragma once

#include "report.hpp"

#include <kiln/target.hpp>

#include <filesystem>
#include <string>

namespace kiln::cli {

/// `kiln target SPEC`
Report DescribeTarget(const std::string& spec, const TargetContext& context);

/// `kiln arch list`
Report ListArchitectures();

/// `kiln arch show NAME`
Report ShowArchitecture(const std::string& name);

/// `kiln arch convert IN OUT`
Report ConvertArchitectures(const std::filesystem::path& in, const std::filesystem::path& out);

}  // namespace kiln::cli
