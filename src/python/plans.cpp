#include "python/plans.hpp"

#include "ops/graph/nodes.hpp"
#include "python/slot.hpp"
#include "python/tuning.hpp"
#include "python/workspaces.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <set>

namespace kiln::python {
namespace {

constexpr std::size_t kUsualOperandCount = 16;

auto WithoutGil(const auto& work) {
  const nb::gil_scoped_release unlocked;
  return work();
}

OperationOptions OptionsOf(const std::optional<SearchOptions>& tuning, bool is_non_blocking) {
  return {ToTuningOptions(tuning), is_non_blocking};
}

/// Python's kiln.Operation.
class CallableOperation {
 public:
  CallableOperation(const TypedHandle& handle, const NamedOperation& description, Operation planned)
      : name_(description.name),
        operation_(std::move(planned)),
        place_(handle.place()),
        workspaces_(handle, operation_.GetWorkspaceSize()) {
    const auto add = [&](Operand operand, const std::optional<Tensor>& tensor) {
      const std::string keyword = VariableName(operand);
      slots_.try_emplace(
          keyword, operand,
          Slot(fmt::format("{}: {}", name_, keyword), tensor, DescriptorOf(name_).Writes(operand)));
    };
    for (const auto& [operand, tensor] : description.tensors) add(operand, tensor);
    for (const ScalarOperand& scalar : Define(description)->Scalars()) {
      if (scalar.operand) add(*scalar.operand, std::nullopt);
    }
  }

  const Operation& operation() const { return operation_; }

  void Execute(nb::handle workspace, StreamChoice stream, const nb::kwargs& operands) {
    Call call(place_, stream);
    boost::container::small_vector<Binding, kUsualOperandCount> bindings;
    for (const auto& [key, value] : operands) {
      if (value.is_none()) continue;
      const auto keyword = nb::cast<std::string_view>(key);
      const auto found = slots_.find(keyword);
      if (found == slots_.end())
        Refuse(PyExc_TypeError, "{} was planned with no operand '{}'", name_, keyword);
      const auto& [operand, slot] = found->second;
      bindings.push_back({operand, slot.Bind(value, call)});
    }
    bindings.push_back({Operand::Workspace, workspaces_.For(workspace, call)});
    WithoutGil([&] { operation_.Execute({bindings.data(), bindings.size()}, call.stream()); });
  }

 private:
  std::string name_;
  Operation operation_;
  Place place_;
  Workspaces workspaces_;
  std::map<std::string, std::pair<Operand, Slot>, std::less<>> slots_;
};

/// Python's kiln.GraphPlan.
class CallableGraph {
 public:
  CallableGraph(const TypedHandle& handle, const Graph& graph, const OperationOptions& options)
      : plan_(WithoutGil([&] { return GraphPlan(handle.handle(), graph, options); })),
        place_(handle.place()),
        workspaces_(handle, plan_.GetWorkspaceSize()) {
    std::set<Uid> written;
    for (const GraphNode& node : graph.nodes) {
      for (const auto& [operand, uid] : node.operands) {
        if (DescriptorOf(node).Writes(operand)) written.insert(uid);
      }
    }
    for (const auto& [uid, tensor] : graph.tensors)
      slots_.try_emplace(uid, fmt::format("tensor {}", uid), tensor, written.contains(uid));
    for (const auto& [uid, value] : graph.scalars) {
      if (!value) slots_.try_emplace(uid, fmt::format("scalar {}", uid));
    }
  }

  const GraphPlan& plan() const { return plan_; }

  void Execute(const nb::typed<nb::dict, Uid, nb::any>& values, nb::handle workspace,
               StreamChoice stream) {
    Call call(place_, stream);
    boost::container::small_vector<UidBinding, kUsualOperandCount> bindings;
    for (const auto& [key, value] : values) {
      Uid uid = 0;
      const auto found = nb::try_cast(key, uid) ? slots_.find(uid) : slots_.end();
      if (found == slots_.end())
        Refuse(PyExc_ValueError, "the graph takes no value for the uid {}", nb::repr(key).c_str());
      bindings.push_back({uid, found->second.Bind(value, call)});
    }
    void* scratch = workspaces_.For(workspace, call);
    WithoutGil([&] { plan_.Execute({bindings.data(), bindings.size()}, scratch, call.stream()); });
  }

 private:
  GraphPlan plan_;
  Place place_;
  Workspaces workspaces_;
  std::map<Uid, Slot> slots_;
};

void MakeOperation(CallableOperation* self, const TypedHandle& handle,
                   const NamedOperation& description, const std::optional<SearchOptions>& tuning,
                   bool is_non_blocking) {
  const OperationOptions options = OptionsOf(tuning, is_non_blocking);
  new (self) CallableOperation(handle, description, WithoutGil([&] {
                                 return Operation(handle.handle(), description, options);
                               }));
}

void MakeGraphPlan(CallableGraph* self, const TypedHandle& handle, const Graph& graph,
                   const std::optional<SearchOptions>& tuning, bool is_non_blocking) {
  new (self) CallableGraph(handle, graph, OptionsOf(tuning, is_non_blocking));
}

nb::typed<nb::list, CallableOperation> PlanEach(const TypedHandle& handle,
                                                const std::vector<NamedOperation>& descriptions,
                                                const std::optional<SearchOptions>& tuning,
                                                bool is_non_blocking) {
  const std::vector<OperationDescription> general(descriptions.begin(), descriptions.end());
  const OperationOptions options = OptionsOf(tuning, is_non_blocking);
  const auto planned =
      WithoutGil([&] { return PlanOperations(handle.handle(), general, options); });
  nb::list operations;
  for (std::size_t index = 0; index < planned.size(); ++index)
    operations.append(CallableOperation(handle, descriptions[index], planned[index]));
  return nb::borrow<nb::typed<nb::list, CallableOperation>>(operations);
}

template <typename Described>
std::optional<std::string> WhyNot(const TypedHandle& handle, const Described& described) {
  return WithoutGil([&] { return WhyUnsupported(handle.handle(), described); });
}

}  // namespace

void BindPlans(nb::module_& module) {
  using namespace nb::literals;
  const auto tuning = "tuning"_a = nb::none();
  const auto is_non_blocking = "is_non_blocking"_a = false;
  nb::class_<CallableOperation>(
      module, "Operation",
      "An operation whose kernels are loaded. Any thread may call it.\n\n"
      "It keeps its Handle alive, and owns the workspaces of calls that pass none.")
      .def("__init__", MakeOperation, "handle"_a, "description"_a, nb::kw_only(), tuning,
           is_non_blocking)
      .def("__call__", &CallableOperation::Execute, nb::kw_only(), "workspace"_a = nb::none(),
           "stream"_a = nb::none(), "operands"_a,
           nb::sig("def __call__(self, *, workspace: object = None, stream: int | None = None, "
                   "**operands: object) -> None"),
           "Checks the arrays, and queues the kernels.")
      .def_prop_ro(
          "workspace_bytes",
          [](const CallableOperation& self) { return self.operation().GetWorkspaceSize(); })
      .def_prop_ro("is_settled",
                   [](const CallableOperation& self) { return self.operation().IsSettled(); });
  nb::class_<CallableGraph>(
      module, "GraphPlan",
      "A graph whose nodes are fused and loaded. It is shared and owned as an Operation is.")
      .def("__init__", MakeGraphPlan, "handle"_a, "graph"_a, nb::kw_only(), tuning, is_non_blocking)
      .def("__call__", &CallableGraph::Execute, "values"_a, nb::kw_only(),
           "workspace"_a = nb::none(), "stream"_a = nb::none(),
           "Checks the array or number of each uid, and queues the kernels.")
      .def_prop_ro("steps", [](const CallableGraph& self) { return self.plan().GetSteps(); })
      .def_prop_ro("workspace_bytes",
                   [](const CallableGraph& self) { return self.plan().GetWorkspaceSize(); })
      .def_prop_ro("is_settled", [](const CallableGraph& self) { return self.plan().IsSettled(); });
  module.def("plan_operations", PlanEach, "handle"_a, "descriptions"_a, nb::kw_only(), tuning,
             is_non_blocking, "Plans each, and compiles all their kernels in parallel.");
  module.def(
      "load_for_any_size",
      [](const TypedHandle& handle, const Graph& graph) { LoadForAnySize(handle.handle(), graph); },
      "handle"_a, "graph"_a, nb::call_guard<nb::gil_scoped_release>(),
      "Loads the default kernels of its convolutions and GEMMs for every batch and image size.");
  module.def(
      "load_for_any_size",
      [](const TypedHandle& handle, const NamedOperation& description) {
        const DefinitionPtr definition = Define(description);
        if (const Problem* problem = definition->problem())
          LoadForAnySize(handle.handle(), *problem);
      },
      "handle"_a, "description"_a, nb::call_guard<nb::gil_scoped_release>());
  module.def("why_unsupported", WhyNot<NamedOperation>, "handle"_a, "description"_a,
             "Why planning would refuse it, or None. It compiles nothing.");
  module.def("why_unsupported", WhyNot<Graph>, "handle"_a, "description"_a);
}

}  // namespace kiln::python
