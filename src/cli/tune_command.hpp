#pragma once

#include "problem_list.hpp"
#include "report.hpp"
#include "tune_worker.hpp"

#include <kiln/settings.hpp>

#include <string>

namespace kiln::cli {

struct TuneOptions {
  ProblemList problems;
  std::string shard = "0/1";
  SearchLimits limits;
};

/// `kiln tune`. Progress and failures go to standard error, and the report is the closing table.
Report TuneProblems(const TuneOptions& options, const Settings& settings);

}  // namespace kiln::cli
