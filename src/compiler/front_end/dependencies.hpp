#pragma once

// A compiler lists the files that it read. A cache must also know where it looked first and found
// nothing, since a new file there would change the result. This retraces the search to find both.

#include "compiler/front_end/workspace.hpp"

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace kiln {

struct Dependencies {
  std::vector<Probe> probes;
  std::string why_incomplete;  ///< Empty if the probes can be trusted.
};

/// The files that each name in an #include leads to, whether or not the directive is ever reached.
std::map<std::string, std::set<fs::path>> ResolveIncludes(const Workspace& workspace);

/// A time after the stamp of every earlier change to a file, and not after that of any later one.
std::chrono::nanoseconds StartOfCompile();

/// Without `files_read`, every file that a directive names and the search finds counts as read.
Dependencies TraceDependencies(const Workspace& workspace,
                               const std::optional<std::vector<fs::path>>& files_read,
                               std::chrono::nanoseconds started);

}  // namespace kiln
