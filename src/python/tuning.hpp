#pragma once

#include "python/errors.hpp"

#include <kiln/tuning.hpp>

namespace kiln::python {

/// Python's kiln.TuningOptions.
struct SearchOptions {
  bool search = false;
  std::optional<double> budget_seconds;
  std::optional<std::size_t> workspace_bytes;
  std::vector<std::string> excluded;
};

/// With them, Ctrl-C ends a search.
TuningOptions ToTuningOptions(const std::optional<SearchOptions>& options);

/// The options, the results, and generated kernels.
void BindTuning(nb::module_& module);

}  // namespace kiln::python
