#pragma once

#include "problem_list.hpp"
#include "report.hpp"

#include <kiln/settings.hpp>

#include <iosfwd>
#include <optional>
#include <string>

namespace kiln::cli {

struct RunOptions {
  ProblemList problems;
  std::optional<std::string> tuning;
  std::optional<int> iterations;  ///< Unset means as many as fit a short time.
  bool specializes = false;
  bool verifies = false;
};

/// `kiln run`. A long run shows each problem as it ends, on `progress` if that is not null, and
/// each failure on standard error. The report's text is only the summary.
Report RunProblems(const RunOptions& options, const Settings& settings, std::ostream* progress);

}  // namespace kiln::cli
