#include "python/description.hpp"

#include "ops/descriptor.hpp"
#include "problem/lines/own_flags.hpp"
#include "python/numbers.hpp"
#include "python/tensor.hpp"
#include "support/text.hpp"

#include <kiln/graph.hpp>

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace kiln::python {
namespace {

/// As a line would give it.
std::string OptionText(nb::handle value) {
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value) ? "1" : "0";
  if (!nb::isinstance<nb::list>(value) && !nb::isinstance<nb::tuple>(value))
    return nb::str(value).c_str();
  std::vector<std::string> items;
  for (const nb::handle item : value) items.push_back(OptionText(item));
  return Join(items, ",");
}

/// The operation with the options among `keywords`. The operands go to `add_operand`.
NamedOperation ReadKeywords(const std::string& name, const nb::kwargs& keywords,
                            const std::function<void(Operand, nb::handle)>& add_operand) {
  const Descriptor& descriptor = DescriptorOf(name);
  NamedOperation operation{name, {}};
  std::map<std::string, std::string> activation;
  for (const auto& item : keywords) {
    const auto keyword = nb::cast<std::string>(item.first);
    const nb::handle value = item.second;
    if (value.is_none()) continue;
    if (const auto operand = FindVariable(keyword)) {
      About([&] { return fmt::format("{}: {}", name, keyword); },
            [&] { add_operand(*operand, value); });
    } else if (keyword == "activation" || keyword == "activation_alpha" ||
               keyword == "activation_beta" || keyword == "activation_gamma") {
      activation[keyword] = OptionText(value);
    } else if (!descriptor.Takes(keyword)) {
      Refuse(PyExc_TypeError, "{} has no operand or option '{}'; its options are [{}]", name,
             keyword, Join(descriptor.options, ", "));
    } else if (keyword == "axes") {
      if (!nb::try_cast(value, operation.axes))
        Refuse(PyExc_TypeError, "{}: axes must be a list of kiln.Axis", name);
    } else {
      (keyword == "expression" ? operation.expression : operation.attributes[keyword]) =
          OptionText(value);
    }
  }
  operation.activation = ReadActivation(Flags(activation), "activation_");
  return operation;
}

void MakeDescription(NamedOperation* self, const std::string& name, const nb::kwargs& keywords) {
  std::map<Operand, Tensor> tensors;
  std::map<Operand, double> scalars;
  NamedOperation operation = ReadKeywords(name, keywords, [&](Operand operand, nb::handle value) {
    if (IsScalar(operand)) {
      scalars[operand] = ToDouble(value);
    } else {
      tensors[operand] = ToTensor(value);
    }
  });
  operation.tensors = std::move(tensors);
  operation.scalars = std::move(scalars);
  new (self) NamedOperation(std::move(operation));
}

void MakeNode(GraphNode* self, const std::string& operation, const std::optional<std::string>& name,
              const nb::kwargs& keywords) {
  std::map<Operand, Uid> operands;
  const NamedOperation options =
      ReadKeywords(operation, keywords, [&](Operand operand, nb::handle value) {
        if (!nb::try_cast(value, operands[operand]))
          Refuse(PyExc_TypeError, "must be a uid, which is an integer, not {}", TypeNameOf(value));
      });
  new (self)
      GraphNode{NodeKind::Named, name.value_or(operation), std::move(operands), options.activation,
                options.axes,    options.expression,       operation,           options.attributes};
}

std::map<Uid, Tensor> ToTensors(const std::map<Uid, nb::object>& values) {
  std::map<Uid, Tensor> tensors;
  for (const auto& item : values) {
    tensors[item.first] = About([&] { return fmt::format("tensor {}", item.first); },
                                [&] { return ToTensor(item.second); });
  }
  return tensors;
}

void MakeGraph(Graph* self, std::vector<GraphNode> nodes, const std::map<Uid, nb::object>& tensors,
               const std::map<Uid, nb::object>& virtual_tensors,
               std::map<Uid, std::optional<double>> scalars, bool allows_tf32,
               bool is_deterministic) {
  new (self) Graph{ToTensors(tensors), ToTensors(virtual_tensors),
                   std::move(scalars), std::move(nodes),
                   allows_tf32,        is_deterministic};
}

void MakeAxis(ConvolutionAxis* self, std::int64_t stride, std::int64_t dilation,
              std::int64_t pad_before, std::optional<std::int64_t> pad_after) {
  new (self) ConvolutionAxis{stride, dilation, pad_before, pad_after.value_or(pad_before)};
}

std::map<std::string, std::vector<std::string>> OptionsByOperation() {
  std::map<std::string, std::vector<std::string>> options;
  for (const Descriptor& descriptor : AllDescriptors())
    options[descriptor.name] = descriptor.options;
  return options;
}

}  // namespace

void BindDescriptions(nb::module_& module) {
  using namespace nb::literals;
  module.def("operations", OptionsByOperation, "The name of every operation, with its options.");
  nb::class_<ConvolutionAxis>(module, "Axis", "One spatial dim of a convolution.")
      .def("__init__", MakeAxis, nb::kw_only(), "stride"_a = 1, "dilation"_a = 1,
           "pad_before"_a = 0, "pad_after"_a = nb::none(), "pad_after is pad_before by default.");
  nb::class_<NamedOperation>(module, "Description", "An operation, with its operands and options.")
      .def("__init__", MakeDescription, "operation"_a, "keywords"_a,
           nb::sig("def __init__(self, operation: str, **keywords: object) -> None"),
           "A tensor operand is a Tensor, or an array whose layout is taken. None is left out.");
  nb::class_<GraphNode>(module, "Node", "As a Description, with a uid for each operand.")
      .def("__init__", MakeNode, "operation"_a, "name"_a = nb::none(), "keywords"_a,
           nb::sig("def __init__(self, operation: str, name: str | None = None, "
                   "**keywords: object) -> None"));
  nb::class_<Graph>(module, "Graph", "Nodes in order, joined by the uids of their tensors.")
      .def("__init__", MakeGraph, "nodes"_a, "tensors"_a, "virtual_tensors"_a = nb::dict(),
           "scalars"_a = nb::dict(), nb::kw_only(), "allows_tf32"_a = false,
           "is_deterministic"_a = false, "A scalar that is None gets its value at each execution.");
}

}  // namespace kiln::python
