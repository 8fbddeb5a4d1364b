#include "python/call_plan.hpp"

#include "ops/descriptor.hpp"
#include "python/call_signature.hpp"
#include "python/handle.hpp"
#include "support/settings.hpp"
#include "tuning/records/record_folder.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

namespace kiln::python {
namespace {

/// An index among a call's arrays: those of its arguments, and then those that it allocates.
using ArrayIndex = std::size_t;
using DescribedStep = std::pair<NamedOperation, std::map<std::string, ArrayIndex>>;
using CallResults = std::variant<ArrayIndex, std::vector<std::optional<ArrayIndex>>>;
using ArrayMaker = nb::typed<nb::callable, nb::any()>;
using WorkspaceMakerOf = nb::typed<nb::callable, ArrayMaker(std::size_t)>;
using StreamGetter = nb::typed<nb::callable, std::uintptr_t()>;

/// All of one call of a framework's operator: its allocations, its operations and its results. It
/// checks no layout, so it is only for calls with the signature that it was made for.
class CallPlan {
 public:
  CallPlan(const TypedHandle& handle, const std::vector<DescribedStep>& steps,
           std::vector<ArrayMaker> makers, CallResults results,
           const WorkspaceMakerOf& workspace_maker_of, std::optional<StreamGetter> current_stream)
      : place_(handle.place()),
        makers_(std::move(makers)),
        results_(std::move(results)),
        current_stream_(std::move(current_stream)) {
    const std::vector<Operation> operations = Plan(handle, steps);
    std::size_t workspace_bytes = 0;
    for (const Operation& operation : operations) {
      steps_.push_back({operation, OperandsOf(steps[steps_.size()])});
      workspace_bytes = std::max(workspace_bytes, operation.GetWorkspaceSize());
    }
    has_workspace_ = workspace_bytes > 0;
    if (has_workspace_)
      makers_.push_back(nb::borrow<ArrayMaker>(workspace_maker_of(workspace_bytes)));
  }

  nb::object Run(const nb::args& arguments, const nb::kwargs& keywords) const {
    ArrayArguments arrays;
    CollectArrays(arguments, arrays);
    CollectArrays(keywords, arrays);
    for (const ArrayMaker& make : makers_) CollectArrays(make(), arrays);
    Launch(arrays, current_stream_ ? nb::cast<std::uintptr_t>((*current_stream_)()) : 0);

    if (const auto* only = std::get_if<ArrayIndex>(&results_)) return arrays.at(*only).array;
    nb::list results;
    for (const auto& index : std::get<1>(results_))
      results.append(index ? arrays.at(*index).array : nb::none());
    return nb::tuple(results);
  }

 private:
  using Operands = std::vector<std::pair<Operand, ArrayIndex>>;

  struct Step {
    Operation operation;
    Operands operands;
  };

  static std::vector<Operation> Plan(const TypedHandle& handle,
                                     const std::vector<DescribedStep>& steps) {
    const nb::gil_scoped_release unlocked;
    // PlanOperations checks each description twice, and most calls have only one.
    if (steps.size() == 1) return {Operation(handle.handle(), steps.front().first)};
    std::vector<OperationDescription> descriptions;
    descriptions.reserve(steps.size());
    for (const DescribedStep& step : steps) descriptions.emplace_back(step.first);
    return PlanOperations(handle.handle(), descriptions);
  }

  static Operands OperandsOf(const DescribedStep& step) {
    Operands operands;
    for (const auto& [name, index] : step.second) {
      const std::optional<Operand> operand = FindVariable(name);
      if (!operand) Refuse(PyExc_ValueError, "'{}' is no operand", name);
      operands.emplace_back(*operand, index);
    }
    return operands;
  }

  void Launch(const ArrayArguments& arrays, std::uintptr_t stream) const {
    const nb::gil_scoped_release unlocked;
    for (const Step& step : steps_) {
      boost::container::small_vector<Binding, ArrayArguments::static_capacity> bindings;
      for (const auto& [operand, index] : step.operands)
        bindings.push_back({operand, arrays.at(index).address});
      if (has_workspace_) bindings.push_back({Operand::Workspace, arrays.back().address});
      step.operation.Execute({bindings.data(), bindings.size()}, place_.StreamAt(stream));
    }
  }

  Place place_;
  std::vector<Step> steps_;
  std::vector<ArrayMaker> makers_;  ///< The workspace's comes last.
  bool has_workspace_ = false;
  CallResults results_;
  std::optional<StreamGetter> current_stream_;
};

std::optional<std::filesystem::path> TuningFolder() {
  const auto folder = RecordFolder::For(WithEnvironment({}));
  return folder ? std::optional(folder->path()) : std::nullopt;
}

}  // namespace

void BindCallPlan(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<CallPlan>(module, "CallPlan", "One operator's call, for one call_signature.")
      .def(nb::init<const TypedHandle&, const std::vector<DescribedStep>&, std::vector<ArrayMaker>,
                    CallResults, const WorkspaceMakerOf&, std::optional<StreamGetter>>(),
           "handle"_a, "steps"_a, "makers"_a, "results"_a, "workspace_maker_of"_a,
           "current_stream"_a.none(),
           "Steps and results give indices among the arguments' arrays and then the makers'.")
      .def("run", &CallPlan::Run, "arguments"_a, "keywords"_a,
           nb::sig("def run(self, *arguments: object, **keywords: object) -> typing.Any"));
  module.def("tuning_folder", TuningFolder, "Where the user's tuning records are, if anywhere.");
}

}  // namespace kiln::python
