#include "python/tunable_kernel.hpp"

#include "python/handle.hpp"
#include "python/tuning.hpp"
#include "runtime/launch_shape.hpp"
#include "support/text.hpp"
#include "tuning/source/space.hpp"

#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace kiln::python {
namespace {

using Use = TuningArgument::Use;

/// An argument with what a search must know of it.
template <Use kUse>
struct Marked {
  nb::object array;
  std::optional<double> tolerance;
};
struct WorkspaceMark {};

struct TunedTypedKernel {
  TypedKernel kernel;
  Configuration configuration;
  TuningResult result;
};

template <typename Result>
using Rule = std::optional<std::function<Result(Configuration)>>;

/// Gives `complaint` in place of nanobind's bare failure to convert what the callback returns.
template <typename Result>
std::function<Result(const Configuration&)> Explaining(const Rule<Result>& rule,
                                                       const char* complaint) {
  if (!rule) return nullptr;
  return [callback = *rule, complaint](const Configuration& configuration) {
    try {
      return callback(configuration);
    } catch (const nb::cast_error&) {
      Refuse(PyExc_TypeError, "{}, and did not for {}", complaint, ToString(configuration));
    }
  };
}

ElementKind ElementKindOf(DLDataType type) {
  if (type.code == kDLBfloat) return ElementKind::Bfloat16;
  if (type.code != kDLFloat) return ElementKind::Bytes;
  return type.bits == 16   ? ElementKind::Half
         : type.bits == 32 ? ElementKind::Float
                           : ElementKind::Double;
}

TuningArgument ToTuningArgument(const KernelSignature& signature, std::size_t position,
                                nb::handle value, Call& call) {
  const auto written = [&](Use use, nb::handle array, std::optional<double> tolerance) {
    const Array view = signature.Borrow(position, array, call);
    return About([&] { return signature.Label(position); },
                 [&] {
                   if (use == Use::Output && !view.IsDense())
                     Refuse(PyExc_ValueError, "is an Output, so it must be contiguous");
                   return TuningArgument(use, view.address(), view.SpanBytes(),
                                         ElementKindOf(view.tensor.dtype), tolerance);
                 });
  };
  if (nb::isinstance<WorkspaceMark>(value)) return kiln::Workspace();
  if (const Marked<Use::Output>* marked = nullptr; nb::try_cast(value, marked) && marked != nullptr)
    return written(Use::Output, marked->array, marked->tolerance);
  if (const Marked<Use::InOut>* marked = nullptr; nb::try_cast(value, marked) && marked != nullptr)
    return written(Use::InOut, marked->array, marked->tolerance);
  const ParameterType& type = signature.types()[position];
  if (!type.points_to_const && ArrayLibrary::Of(value) != nullptr)
    return written(Use::InOut, value, std::nullopt);
  return KernelArgument(signature.Convert(position, value, call).data(),
                        signature.sizes()[position]);
}

/// That of the first configuration that compiles, which the tuner loads in any case.
std::shared_ptr<const KernelSignature> SignatureOf(TypedHandle& handle,
                                                   const TunableKernel& kernel) {
  constexpr std::size_t kMostAttempts = 4;
  const nb::gil_scoped_release unlocked;
  const std::vector<Configuration> space = SpaceOf(kernel);
  for (std::size_t index = 0;; ++index) {
    try {
      const ProgramSpec spec = ProgramOf(kernel, space[index]);
      return handle.SignatureOf(handle.handle().LoadProgram(spec), spec, kernel.kernel);
    } catch (const Error& error) {
      const bool is_last = index + 1 == std::min(space.size(), kMostAttempts);
      if (error.status() != Status::CompileFailed || is_last) throw;
    }
  }
}

std::vector<TunableMacro> ToMacros(const std::map<std::string, std::vector<nb::object>>& macros) {
  std::vector<TunableMacro> converted;
  for (const auto& [name, values] : macros) {
    TunableMacro& macro = converted.emplace_back(TunableMacro{name, {}});
    for (const nb::object& value : values) {
      const bool is_bool = nb::isinstance<nb::bool_>(value);
      macro.values.emplace_back(nb::str(is_bool ? nb::int_(value) : value).c_str());
    }
  }
  return converted;
}

TunedTypedKernel Tune(TypedHandle& handle, const std::string& program, const std::string& name,
                      const std::vector<nb::object>& values, const std::vector<Sizes>& group_sizes,
                      const std::function<Sizes(Configuration)>& grid,
                      const std::map<std::string, std::vector<nb::object>>& macros,
                      const std::string& params, const std::string& problem,
                      const Rule<bool>& constraint, const Rule<double>& cost,
                      const Rule<std::size_t>& dynamic_lds_bytes,
                      const Rule<std::size_t>& workspace_bytes,
                      const std::optional<TypedKernel>& reference,
                      const std::optional<SearchOptions>& tuning) {
  TunableKernel kernel{program, name, params, problem, ToMacros(macros)};
  for (const Sizes& size : group_sizes) kernel.group_sizes.push_back(ToSize3(size, "a group size"));
  const auto sizes = Explaining<Sizes>(grid, "grid must return a list of sizes");
  kernel.grid = [&](const Configuration& each) { return ToSize3(sizes(each), "the grid"); };
  kernel.constraint = Explaining(constraint, "constraint must return True or False");
  kernel.cost = Explaining(cost, "cost must return a number");
  kernel.dynamic_lds_bytes = Explaining(dynamic_lds_bytes, "dynamic_lds_bytes must return a size");
  kernel.workspace_bytes = Explaining(workspace_bytes, "workspace_bytes must return a size");
  if (reference) kernel.reference = reference->invoke.WithStream(handle.handle().GetStream());

  const auto signature = SignatureOf(handle, kernel);
  signature->RequireCount(values.size());
  // A search runs on the Handle's own stream.
  Call call(handle.place(), handle.place().stream.value_or(0));
  std::vector<TuningArgument> arguments;
  arguments.reserve(values.size());
  for (const nb::object& value : values)
    arguments.push_back(ToTuningArgument(*signature, arguments.size(), value, call));

  const nb::gil_scoped_release unlocked;
  auto [invoke, configuration, result] =
      TuneKernel(handle.handle(), kernel, arguments, ToTuningOptions(tuning));
  return {handle.WithTypes(invoke, ProgramOf(kernel, configuration)), configuration, result};
}

nb::object MacroOf(const Configuration& configuration, const std::string& name) {
  const auto found = configuration.macros.find(name);
  if (found == configuration.macros.end()) throw nb::key_error(name.c_str());
  const auto number = ParseNumber<std::int64_t>(found->second);
  return number ? nb::cast(*number) : nb::cast(found->second);
}

template <Use kUse>
void BindMarked(nb::module_& module, const char* name, const char* doc) {
  using namespace nb::literals;
  nb::class_<Marked<kUse>>(module, name, doc)
      .def(nb::init<nb::object, std::optional<double>>(), "array"_a, "tolerance"_a = nb::none());
}

}  // namespace

void BindTunableKernel(nb::module_& module) {
  using namespace nb::literals;
  BindMarked<Use::Output>(module, "Output", "An array that the kernel fills, and does not read.");
  BindMarked<Use::InOut>(module, "InOut", "An array that the kernel reads and writes.");
  nb::class_<WorkspaceMark>(module, "Workspace", "Where the kernel takes its workspace.")
      .def(nb::init<>());
  nb::class_<Configuration>(module, "Configuration", "One point of a kernel's space.")
      .def("__getitem__", MacroOf, nb::sig("def __getitem__(self, macro: str, /) -> typing.Any"),
           "A macro's value: an int if it is one, or else its text.")
      .def_prop_ro("group_size", [](const Configuration& self) { return ToSizes(self.group_size); })
      .def("__repr__", [](const Configuration& self) { return ToString(self); });
  nb::class_<TunedTypedKernel>(module, "TunedKernel")
      .def_ro("kernel", &TunedTypedKernel::kernel)
      .def_ro("configuration", &TunedTypedKernel::configuration)
      .def_ro("result", &TunedTypedKernel::result);
  module.def("tune_kernel", Tune, "handle"_a, "program"_a, "kernel"_a, "arguments"_a, nb::kw_only(),
             "group_sizes"_a, "grid"_a, "macros"_a = nb::dict(), "params"_a = "", "problem"_a = "",
             "constraint"_a = nb::none(), "cost"_a = nb::none(), "dynamic_lds_bytes"_a = nb::none(),
             "workspace_bytes"_a = nb::none(), "reference"_a = nb::none(), "tuning"_a = nb::none(),
             "Chooses a configuration as the Handle's policy says. The arrays stay as they are.");
}

}  // namespace kiln::python
