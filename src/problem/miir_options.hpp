#pragma once

#include <kiln/problem.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace kiln {

/// One of rocMLIR's option strings. docs/miir.md lists the keys.
struct MiirOptions {
  /// Throws as Problem::Validate does, naming the key.
  static MiirOptions Parse(std::string_view text);

  Problem problem;
  std::string arch;  ///< As given; empty if it was not.
  std::optional<unsigned> num_cu;
  bool wants_matrix_instructions = false;  ///< --x2 is 1 or 2.
  int kernel_id = 0;
  std::string kernel_name;  ///< A C identifier; "kiln_conv" if it was not given.
  std::string perf_config;  ///< As given, less any quotes; empty if it was not.
};

}  // namespace kiln
