#pragma once

#include "problem/lines.hpp"

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace kiln::cli {

/// The problems that a command was given.
struct ProblemList {
  /// Throws InvalidArgument if there are none. A bad line is kept, with its error.
  std::vector<ProblemLine> Read() const;

  std::vector<std::string> lines;
  std::vector<std::filesystem::path> files;
  std::optional<std::string> direction;  ///< fwd, bwd, wrw or all.
};

}  // namespace kiln::cli
