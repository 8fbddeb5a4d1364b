// The Handle's programs and kernels.

#include "runtime/handle_state.hpp"
#include "runtime/launch_shape.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

constexpr std::size_t kMaxCacheIndex = 65'535;

void RequireSameDevice(const detail::LoadedProgram& program, const Device& device) {
  program.RefuseIfInherited();
  if (&program.device() != &device) {
    Fail(Status::InvalidArgument, "{} was loaded on another device than this Handle's",
         program.binary()->name);
  }
}

}  // namespace

void Handle::AddSource(std::string_view name, std::string text) const {
  Use().programs.AddSource(name, std::move(text));
}

KernelInvoke Handle::AddKernel(std::string_view algorithm, std::string_view network_config,
                               std::string_view program_name, std::string_view kernel_name,
                               const std::vector<std::size_t>& vld,
                               const std::vector<std::size_t>& vgd, std::string_view params,
                               std::size_t cache_index) const {
  State& state = Use();
  const Size3 group_size = ToSize3(vld, "vld");
  const Size3 work_items = ToSize3(vgd, "vgd");
  if (cache_index > kMaxCacheIndex) {
    Fail(Status::InvalidArgument, "cache_index {} is past the limit of {}", cache_index,
         kMaxCacheIndex);
  }
  ProgramSpec spec{std::string(program_name), std::string(params)};
  if (kernel_name.find('<') != std::string_view::npos)
    spec.name_expressions.emplace_back(kernel_name);

  auto [resident, loaded] = state.programs.Load(spec);
  auto function = loaded->GetFunction(kernel_name);
  const LaunchShape shape = MakeLaunchShape(*function, group_size, work_items, 0);
  if (!algorithm.empty() && !network_config.empty()) {
    state.kernels.Bind({algorithm, network_config}, cache_index, std::move(resident), function,
                       shape);
  }
  return {std::move(function), shape, state.kernels.queue()};
}

KernelInvoke Handle::GetKernel(std::string_view algorithm, std::string_view network_config) const {
  BoundKernel kernel = Use().kernels.FindFirst({algorithm, network_config});
  if (!kernel.function) [[unlikely]] {
    Fail(Status::NotFound,
         "no kernel was added at index 0 for algorithm '{}' and network config '{}'", algorithm,
         network_config);
  }
  return {std::move(kernel.function), kernel.shape, std::move(kernel.queue)};
}

KernelRange Handle::GetKernels(std::string_view algorithm, std::string_view network_config) const {
  std::vector<KernelInvoke> invokers;
  for (BoundKernel& kernel : Use().kernels.FindAll({algorithm, network_config})) {
    invokers.push_back({std::move(kernel.function), kernel.shape, std::move(kernel.queue)});
  }
  return KernelRange(std::move(invokers));
}

bool Handle::HasKernel(std::string_view algorithm, std::string_view network_config) const {
  return Use().kernels.Has({algorithm, network_config});
}

void Handle::ClearKernels(std::string_view algorithm, std::string_view network_config) const {
  if (algorithm.empty() || network_config.empty()) {
    Fail(Status::InvalidArgument, "ClearKernels needs both an algorithm and a network config");
  }
  Use().kernels.Clear({algorithm, network_config});
}

KernelInvoke Handle::Run(const Kernel& kernel) const {
  State& state = Use();
  if (!kernel.function_) Fail(Status::InvalidArgument, "the Kernel is blank");
  RequireSameDevice(kernel.function_->program, state.device);
  return {kernel.function_, kernel.shape_, state.kernels.queue()};
}

Program Handle::LoadProgram(std::string_view program_name, std::string_view params) const {
  return LoadProgram({std::string(program_name), std::string(params)});
}

Program Handle::LoadProgram(const ProgramSpec& spec) const {
  return Program(Use().programs.Load(spec).loaded);
}

std::future<Program> Handle::LoadProgramAsync(std::string_view program_name,
                                              std::string_view params) const {
  return LoadProgramAsync({std::string(program_name), std::string(params)});
}

std::future<Program> Handle::LoadProgramAsync(ProgramSpec spec) const {
  State& state = Use();
  if (const auto found = state.programs.Find(spec)) {
    std::promise<Program> ready;
    ready.set_value(Program(found->loaded));
    return ready.get_future();
  }
  return state.Background().Submit(
      [&state, spec = std::move(spec)] { return Program(state.programs.Load(spec).loaded); });
}

std::vector<Program> Handle::LoadPrograms(const std::vector<ProgramSpec>& specs) const {
  std::vector<std::future<Program>> loads;
  loads.reserve(specs.size());
  for (const auto& spec : specs) loads.push_back(LoadProgramAsync(spec));
  for (const auto& load : loads) load.wait();
  std::vector<Program> programs;
  programs.reserve(specs.size());
  for (auto& load : loads) programs.push_back(load.get());
  return programs;
}

bool Handle::HasProgram(std::string_view program_name, std::string_view params) const {
  return Use().programs.Has(program_name, params);
}

void Handle::AddProgram(const Program& program, std::string_view program_name,
                        std::string_view params) const {
  State& state = Use();
  RequireSameDevice(program.Loaded(), state.device);
  state.programs.Add({std::string(program_name), std::string(params)}, program.loaded_);
}

void Handle::ClearProgram(std::string_view program_name, std::string_view params) const {
  Use().programs.Clear(program_name, params);
}

void Handle::SetProgramLimit(std::optional<std::size_t> count) const {
  Use().programs.residency().SetLimit(count);
}

Statistics Handle::GetStatistics() const {
  Statistics statistics = Use().programs.GetStatistics();
  statistics.searches = Use().searches;
  return statistics;
}

}  // namespace kiln
