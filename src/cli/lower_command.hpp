#pragma once

#include "compiler/planned_program.hpp"
#include "report.hpp"

#include <filesystem>
#include <optional>
#include <string>

namespace kiln::cli {

struct LowerOptions {
  std::string problem;                ///< Miir's options, or a line that `kiln run` takes.
  std::optional<std::string> target;  ///< Unset means --arch, or else this machine's device.
  std::optional<unsigned> compute_units;
  std::optional<std::string> tuning;
  bool specializes = false;
  std::optional<std::size_t> kernel;  ///< Unset means the first that multiplies.
  std::optional<LoweringStage>
      stage;  ///< Unset means the binary, which without an output is only described.
  std::optional<std::filesystem::path> output;
};

/// `kiln lower`. The settings have been through WithEnvironment.
Report LowerProblem(const LowerOptions& options, const Settings& settings);

}  // namespace kiln::cli
