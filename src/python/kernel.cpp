#include "python/kernel.hpp"

#include "runtime/launch_shape.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace kiln::python {
namespace {

constexpr std::size_t kUsualArgumentCount = 32;

void Launch(const TypedKernel& kernel, const nb::args& values, StreamChoice stream) {
  const KernelSignature& signature = *kernel.signature;
  const std::size_t count = values.size();
  signature.RequireCount(count);
  Call call(kernel.place, stream);
  boost::container::small_vector<Argument, kUsualArgumentCount> arguments(count);
  boost::container::small_vector<const void*, kUsualArgumentCount> addresses(count);
  for (std::size_t position = 0; const nb::handle value : values) {
    arguments[position] = signature.Convert(position, value, call);
    addresses[position] = arguments[position].data();
    ++position;
  }
  const Stream chosen = call.stream();
  // The CPU runs the kernel here, and a GPU's queue may be full.
  const nb::gil_scoped_release unlocked;
  if (chosen == kernel.invoke.GetStream())
    return kernel.invoke.Launch(addresses.data(), signature.sizes().data(), count);
  kernel.invoke.WithStream(chosen).Launch(addresses.data(), signature.sizes().data(), count);
}

TypedKernel Changed(const TypedKernel& kernel, KernelInvoke invoke) {
  return {std::move(invoke), kernel.signature, kernel.place};
}

std::vector<std::optional<std::string>> ParameterTexts(const TypedKernel& kernel) {
  std::vector<std::optional<std::string>> texts;
  for (const ParameterType& type : kernel.signature->types())
    texts.push_back(type.text.empty() ? std::nullopt : std::optional(type.text));
  return texts;
}

}  // namespace

void BindKernel(nb::module_& module) {
  using namespace nb::literals;
  using Self = const TypedKernel&;
  nb::class_<TypedKernel>(
      module, "Kernel",
      "A kernel with its launch sizes. Any thread may call it, and it may outlive its Handle.")
      .def("__call__", Launch, "arguments"_a, "stream"_a = nb::none(),
           nb::sig("def __call__(self, *arguments: object, stream: int | None = None) -> None"),
           "Converts the arguments to the parameters' types, and queues the kernel.\n\n"
           "It does not keep the arrays, which must stay until the stream has run it.")
      .def_prop_ro("name", [](Self self) { return self.invoke.GetName(); })
      .def_prop_ro("parameter_types", ParameterTexts, "None stands for one that is unknown.")
      .def_prop_ro("vld", [](Self self) { return ToSizes(self.invoke.GetLocalDims()); })
      .def_prop_ro("vgd", [](Self self) { return ToSizes(self.invoke.GetGlobalDims()); })
      .def(
          "with_grid",
          [](Self self, const Sizes& vgd) {
            return Changed(self, self.invoke.WithGrid(ToSize3(vgd, "vgd")));
          },
          "vgd"_a)
      .def(
          "with_sizes",
          [](Self self, const Sizes& vld, const Sizes& vgd) {
            return Changed(self, self.invoke.WithSizes(ToSize3(vld, "vld"), ToSize3(vgd, "vgd")));
          },
          "vld"_a, "vgd"_a)
      .def(
          "with_dynamic_lds",
          [](Self self, std::size_t bytes) {
            return Changed(self, self.invoke.WithDynamicLds(bytes));
          },
          "size_bytes"_a)
      .def(
          "with_cluster",
          [](Self self, const Sizes& size) {
            return Changed(self, self.invoke.WithCluster(ToSize3(size, "the cluster")));
          },
          "size"_a)
      .def("with_cooperative_launch",
           [](Self self) { return Changed(self, self.invoke.WithCooperativeLaunch()); });
}

}  // namespace kiln::python
