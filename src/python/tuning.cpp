#include "python/tuning.hpp"

#include "python/handle.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace kiln::python {
namespace {

void RunSignalHandlers(const TuningProgress& /*progress*/) {
  const nb::gil_scoped_acquire locked;
  if (PyErr_CheckSignals() != 0) nb::raise_python_error();
}

std::vector<TuningResult> TuneLine(const TypedHandle& handle, const std::string& line,
                                   const std::optional<SearchOptions>& tuning) {
  return TuneProblem(handle.handle(), line, ToTuningOptions(tuning));
}

}  // namespace

TuningOptions ToTuningOptions(const std::optional<SearchOptions>& options) {
  TuningOptions converted{.on_progress = RunSignalHandlers};
  if (!options) return converted;
  converted.search = options->search;
  converted.workspace_bytes = options->workspace_bytes.value_or(converted.workspace_bytes);
  if (options->budget_seconds) converted.budget.emplace(*options->budget_seconds);
  converted.excluded = options->excluded;
  return converted;
}

void BindTuning(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<SearchOptions>(module, "TuningOptions")
      .def(nb::init<bool, std::optional<double>, std::optional<std::size_t>,
                    std::vector<std::string>>(),
           nb::kw_only(), "search"_a = false, "budget_seconds"_a = nb::none(),
           "workspace_bytes"_a = nb::none(), "excluded"_a = nb::tuple());
  nb::class_<TriedCandidate>(module, "TriedCandidate")
      .def_ro("parameters", &TriedCandidate::parameters)
      .def_ro("milliseconds", &TriedCandidate::milliseconds)
      .def_ro("why_skipped", &TriedCandidate::why_skipped);
  nb::class_<TuningResult>(module, "TuningResult")
      .def_prop_ro(
          "match", [](const TuningResult& self) { return std::string(ToString(self.match)); },
          "'exact', 'near' or 'default'.")
      .def_ro("parameters", &TuningResult::parameters)
      .def_ro("workspace_bytes", &TuningResult::workspace_bytes)
      .def_ro("milliseconds", &TuningResult::milliseconds)
      .def_ro("default_milliseconds", &TuningResult::default_milliseconds)
      .def_ro("space_size", &TuningResult::space_size)
      .def_ro("tried", &TuningResult::tried);
  module.def("tune_problem", TuneLine, "handle"_a, "line"_a, nb::kw_only(), "tuning"_a = nb::none(),
             nb::call_guard<nb::gil_scoped_release>(),
             "Chooses the generated kernels of a line, with a result for each of its directions.");
}

}  // namespace kiln::python
