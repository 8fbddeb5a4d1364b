#pragma once

// The list that `kiln pack` reads: a program on each line, then its params. docs/cache.md has the
// format.

#include "compiler/program_input.hpp"

#include <filesystem>
#include <string>
#include <vector>

namespace kiln::cli {

struct ListedProgram {
  std::string place;  ///< "kernels.txt:3"
  ProgramInput input;
};

/// Throws with the file and line for a program that cannot be found or a line that cannot be read.
std::vector<ListedProgram> ReadPackList(const std::filesystem::path& file,
                                        const SourceMap& sources);

}  // namespace kiln::cli
