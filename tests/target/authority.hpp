#pragma once

// Asking the vendors' own tools what a processor can do.

#include "support/subprocess.hpp"

#include <kiln/architecture.hpp>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace kiln::test {

std::vector<const Architecture*> ArchitecturesOf(Backend backend);

/// Runs `command` with a file that holds `source` as its last argument.
ProgramResult RunOn(std::vector<std::string> command, std::string_view source);

struct Assembled {
  std::vector<bool> accepted;  ///< For each sample.
  std::string output;
};

/// One run answers for all the samples, which may have several lines, as each error names its line.
/// `line_prefix` is what comes before that number.
Assembled Assemble(const std::vector<std::string>& command, std::span<const std::string> samples,
                   std::string_view line_prefix);

/// The number after each occurrence of `label`.
std::vector<unsigned> NumbersAfter(std::string_view text, std::string_view label);

unsigned BitsOf(MatrixType type);

}  // namespace kiln::test
