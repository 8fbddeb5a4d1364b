#include "python/handle.hpp"

#include "device/platforms.hpp"
#include "runtime/handle_access.hpp"
#include "support/fail.hpp"
#include "support/settings.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <sstream>

namespace kiln::python {
namespace {

using Path = std::filesystem::path;

Backend BackendNamed(const std::string& name) {
  for (const Backend backend : {Backend::Hip, Backend::Cuda, Backend::Host}) {
    if (ToString(backend) == name) return backend;
  }
  Refuse(PyExc_ValueError, "the backend is '{}'; expected hip, cuda or host", name);
}

/// A number does not say whose stream it is.
Stream StreamFor(StreamChoice stream, const Settings& settings) {
  if (stream.value_or(0) == 0) return nullptr;
  const auto asked = WithEnvironment(settings).backend;
  return Place{asked ? *asked : DefaultBackend()}.StreamAt(*stream);
}

void DestroyHandle(const Handle* handle) {
  const nb::gil_scoped_release unlocked;  // It waits for loads in the background.
  delete handle;
}

void MakeHandle(TypedHandle* self, StreamChoice stream, const std::optional<std::string>& backend,
                std::optional<int> device, std::optional<Path> cache_dir,
                std::optional<std::vector<Path>> packs, std::optional<Path> tuning_dir,
                std::optional<std::string> compile_flags) {
  new (self) TypedHandle(stream,
                         {.backend = backend ? std::optional(BackendNamed(*backend)) : std::nullopt,
                          .cache_dir = std::move(cache_dir),
                          .packs = std::move(packs),
                          .tuning_dir = std::move(tuning_dir),
                          .device = device,
                          .compile_flags = std::move(compile_flags)});
}

void LoadPrograms(const TypedHandle& self, const std::vector<std::pair<Path, std::string>>& list) {
  std::vector<ProgramSpec> specs;
  specs.reserve(list.size());
  for (const auto& [name, params] : list) specs.push_back({name, params});
  self.handle().LoadPrograms(specs);
}

std::map<std::string, std::uint64_t> StatisticsOf(const TypedHandle& self) {
  const Statistics counts = self.handle().GetStatistics();
  return {{"compiles", counts.compiles},       {"failed_compiles", counts.failed_compiles},
          {"memory_hits", counts.memory_hits}, {"pack_hits", counts.pack_hits},
          {"disk_hits", counts.disk_hits},     {"remote_hits", counts.remote_hits},
          {"searches", counts.searches}};
}

void BindHandleProperties(nb::class_<TypedHandle>& type) {
  using Self = const TypedHandle&;
  type.def_prop_ro("backend", [](Self self) { return std::string(ToString(self.place().backend)); })
      .def_prop_ro("device", [](Self self) { return self.place().device; })
      .def_prop_ro("device_name", [](Self self) { return self.handle().GetDeviceName(); })
      .def_prop_ro("compute_units", [](Self self) { return self.handle().GetMaxComputeUnits(); })
      .def_prop_ro("wave_size", [](Self self) { return self.handle().GetWavefrontWidth(); })
      .def_prop_ro("lds_bytes", [](Self self) { return self.handle().GetLocalMemorySize(); })
      .def_prop_ro("stream", [](Self self) { return self.place().stream; })
      .def_prop_ro("statistics", StatisticsOf, "Where the programs have come from.")
      .def_prop_rw(
          "tuning_policy", [](Self self) { return self.handle().GetTuningPolicy(); },
          [](Self self, TuningPolicy policy) { self.handle().SetTuningPolicy(policy); })
      .def_prop_rw(
          "is_profiling", [](Self self) { return self.handle().IsProfilingEnabled(); },
          [](Self self, bool enable) { self.handle().EnableProfiling(enable); },
          "While it is on, every launch waits for its kernel and records the time.")
      .def_prop_ro("kernel_milliseconds", [](Self self) { return self.handle().GetKernelTime(); })
      .def("__repr__", [](Self self) {
        std::ostringstream text;
        text << "<kiln.Handle: " << self.handle() << ">";
        return text.str();
      });
}

}  // namespace

TypedHandle::TypedHandle(StreamChoice stream, const Settings& settings) {
  std::unique_ptr<Handle> made;
  {
    const nb::gil_scoped_release unlocked;  // Starting a GPU's runtime takes seconds.
    made = std::make_unique<Handle>(StreamFor(stream, settings), settings);
  }
  place_ = {made->GetBackend(), made->GetDeviceIndex(), stream};
  handle_ = {made.release(), DestroyHandle};
}

void TypedHandle::AddSource(const std::string& name, std::string text) {
  handle().AddSource(name, std::move(text));
  const std::scoped_lock lock(mutex_);
  probed_types_ = std::make_shared<ProbedTypes>();
}

ParameterTypes TypedHandle::Probe(const Binary& binary, const ProgramSpec& spec) {
  const ProbedTypes::key_type key{spec.name, spec.params, binary.revision};
  std::unique_lock lock(mutex_);
  const std::shared_ptr<ProbedTypes> probed = probed_types_;
  if (const auto found = probed->find(key); found != probed->end()) return found->second;
  lock.unlock();
  ParameterTypes types = HandleAccess(handle()).programs().ProbeParameterTypes(spec, binary);
  lock.lock();
  return (*probed)[key] = std::move(types);
}

std::shared_ptr<const KernelSignature> TypedHandle::SignatureOf(const Program& program,
                                                                const ProgramSpec& spec,
                                                                const std::string& name) {
  const auto binary = HandleAccess::BinaryOf(program);
  const KernelInfo& kernel = binary->FindKernel(name);
  ParameterTypes types = RecordedParameterTypes(*binary);
  if (!types.contains(kernel.entry)) types = Probe(*binary, spec);
  return std::make_shared<KernelSignature>(name, kernel, types);
}

TypedKernel TypedHandle::WithTypes(KernelInvoke invoke, const ProgramSpec& spec) {
  auto signature = SignatureOf(invoke.GetProgram(), spec, invoke.GetName());
  return {std::move(invoke), std::move(signature), place_};
}

TypedKernel TypedHandle::AddKernel(const std::string& algorithm, const std::string& network_config,
                                   const Path& program, const std::string& kernel, const Sizes& vld,
                                   const Sizes& vgd, const std::string& params) {
  // The key is bound here and not in the Handle, so that a kernel and its types change together.
  TypedKernel added =
      WithTypes(handle().AddKernel("", "", program, kernel, vld, vgd, params), {program, params});
  if (algorithm.empty() || network_config.empty()) return added;
  const std::scoped_lock lock(mutex_);
  return kernels_[{algorithm, network_config}] = std::move(added);
}

TypedKernel TypedHandle::GetKernel(const std::string& algorithm,
                                   const std::string& network_config) {
  const std::scoped_lock lock(mutex_);
  const auto found = kernels_.find({algorithm, network_config});
  if (found != kernels_.end()) return found->second;
  Fail(Status::NotFound, "no kernel was added for algorithm '{}' and network config '{}'",
       algorithm, network_config);
}

bool TypedHandle::HasKernel(const std::string& algorithm, const std::string& network_config) {
  const std::scoped_lock lock(mutex_);
  return kernels_.contains({algorithm, network_config});
}

void TypedHandle::ClearKernels(const std::string& algorithm, const std::string& network_config) {
  const std::scoped_lock lock(mutex_);
  kernels_.erase({algorithm, network_config});
}

void BindHandle(nb::module_& module) {
  using namespace nb::literals;
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  nb::enum_<TuningPolicy>(module, "TuningPolicy", "When a Handle searches for the fastest kernel.")
      .value("NONE", TuningPolicy::None)
      .value("DB_UPDATE", TuningPolicy::DbUpdate)
      .value("SEARCH", TuningPolicy::Search)
      .value("SEARCH_DB_UPDATE", TuningPolicy::SearchDbUpdate)
      .value("DB_CLEAN", TuningPolicy::DbClean);

  nb::class_<TypedHandle> type(
      module, "Handle",
      "One device, and the kernels that run there. Any thread may use it.\n\n"
      "A stream is the number of a hipStream_t or CUstream, and is only borrowed.");
  type.def("__init__", MakeHandle, "stream"_a = nb::none(), nb::kw_only(), "backend"_a = nb::none(),
           "device"_a = nb::none(), "cache_dir"_a = nb::none(), "packs"_a = nb::none(),
           "tuning_dir"_a = nb::none(), "compile_flags"_a = nb::none(),
           "Without a stream, each call uses the current one of its arrays' library.")
      .def("add_source", &TypedHandle::AddSource, "name"_a, "text"_a, Unlocked(),
           "Makes the text a program or a header.")
      .def("add_kernel", &TypedHandle::AddKernel, "algorithm"_a, "network_config"_a, "program"_a,
           "kernel"_a, "vld"_a, "vgd"_a, "params"_a = "", Unlocked(),
           "Compiles or finds the program, and binds the key to its kernel.\n\n"
           "vld is the size of a workgroup, and vgd the total of work-items.")
      .def("get_kernel", &TypedHandle::GetKernel, "algorithm"_a, "network_config"_a)
      .def("has_kernel", &TypedHandle::HasKernel, "algorithm"_a, "network_config"_a)
      .def("clear_kernels", &TypedHandle::ClearKernels, "algorithm"_a, "network_config"_a,
           Unlocked())
      .def("load_programs", LoadPrograms, "programs"_a, Unlocked(),
           "Compiles pairs of a name and params in parallel.")
      .def(
          "finish", [](const TypedHandle& self) { self.handle().Finish(); }, Unlocked(),
          "Waits for the Handle's stream, or without one for the null stream.");
  BindHandleProperties(type);

  module.def(
      "device_count", [](const std::string& name) { return GetDeviceCount(BackendNamed(name)); },
      "backend"_a, Unlocked());
}

}  // namespace kiln::python
