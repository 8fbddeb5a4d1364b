#include <kiln/Miir.h>
#include <kiln/miir.hpp>

#include "compiler/compiler.hpp"
#include "compiler/planned_program.hpp"
#include "plan/miir_plan.hpp"
#include "support/log.hpp"
#include "support/settings.hpp"

#include <algorithm>
#include <utility>

namespace kiln {
namespace {

MiirPlan PlanOf(const std::string& params) { return MiirPlan::Make(MiirOptions::Parse(params)); }

int KernelCount(const MiirPlan& miir) {
  return miir.kernel_id > 0 ? 1 : static_cast<int>(miir.plan.kernels.size());
}

std::shared_ptr<const Binary> Lower(const MiirPlan& miir) {
  return Compiler(WithEnvironment({}))
      .Build({PlannedInput(miir.kernel().spec), std::make_shared<SourceMap>(), miir.target})
      .binary;
}

template <typename Action>
bool Succeeds(Action action) noexcept {
  try {
    action();
    return true;
  } catch (const std::exception& error) {
    Log(LogLevel::Info, "Miir: {}", error.what());
    return false;
  }
}

/// What a MiirHandle points to.
struct HandleState {
  std::optional<MiirPlan> miir;  // Unset if the perf_config is not applicable.
  std::shared_ptr<const Binary> binary;
};

HandleState& StateOf(MiirHandle handle) { return *static_cast<HandleState*>(handle); }

}  // namespace

bool MiirIsConfigApplicable(const std::string& params) {
  return Succeeds([&] { PlanOf(params); });
}

void MiirGenLaunchParams(const std::string& params, std::size_t& local_size,
                         std::size_t& global_size) {
  const MiirPlan miir = PlanOf(params);
  local_size = miir.kernel().spec.threads;
  global_size = miir.kernel().WorkItems();
}

void MiirGenBin(const std::string& params, std::vector<char>& buffer) {
  const auto binary = Lower(PlanOf(params));
  buffer.assign(binary->code.begin(), binary->code.end());
}

int MiirGetKernelCount(const std::string& params) { return KernelCount(PlanOf(params)); }

int MiirGetWorkspaceSize(const std::string& params) {
  return static_cast<int>(PlanOf(params).plan.workspace_bytes);
}

}  // namespace kiln

using kiln::StateOf;

MiirHandle miirCreateHandle(const char* options) {
  if (options == nullptr) return nullptr;
  MiirHandle handle = nullptr;
  kiln::Succeeds([&] {
    kiln::MiirOptions parsed = kiln::MiirOptions::Parse(options);
    kiln::HandleState state;
    if (!kiln::Succeeds([&] { state.miir = kiln::MiirPlan::Make(parsed); })) {
      // Upstream's callers expect a handle unless the problem itself is at fault.
      if (!std::exchange(parsed.perf_config, {}).empty()) parsed.kernel_id = 0;
      kiln::MiirPlan::Make(parsed);
    }
    handle = new kiln::HandleState(std::move(state));
  });
  return handle;
}

int miirGetKernelCount(MiirHandle handle) {
  if (handle == nullptr) return -1;
  const auto& miir = StateOf(handle).miir;
  return miir ? kiln::KernelCount(*miir) : 0;
}

int miirGetWorkspaceSize(MiirHandle handle) {
  if (handle == nullptr || !StateOf(handle).miir) return 0;
  return static_cast<int>(StateOf(handle).miir->plan.workspace_bytes);
}

MiirStatus miirLowerTuningParams(MiirHandle handle) {
  if (handle == nullptr) return MIIR_INVALID_PARAM;
  return StateOf(handle).miir ? MIIR_SUCCESS : MIIR_BUILD_FAILURE;
}

MiirStatus miirLowerBin(MiirHandle handle) {
  if (const MiirStatus status = miirLowerTuningParams(handle); status != MIIR_SUCCESS)
    return status;
  auto& state = StateOf(handle);
  return kiln::Succeeds([&] { state.binary = kiln::Lower(*state.miir); }) ? MIIR_SUCCESS
                                                                          : MIIR_BUILD_FAILURE;
}

MiirStatus miirBufferGet(MiirHandle handle, char* buffer, size_t* size) {
  if (handle == nullptr || (buffer == nullptr && size == nullptr)) return MIIR_INVALID_PARAM;
  const auto& binary = StateOf(handle).binary;
  if (!binary) return MIIR_INVALID_MODULE;
  if (buffer != nullptr) std::ranges::copy(binary->code, buffer);
  if (size != nullptr) *size = binary->code.size();
  return MIIR_SUCCESS;
}

MiirStatus miirGetExecutionDims(MiirHandle handle, size_t* global_size, size_t* local_size) {
  if (handle == nullptr || global_size == nullptr || local_size == nullptr)
    return MIIR_INVALID_PARAM;
  const auto& miir = StateOf(handle).miir;
  if (!miir) return MIIR_INVALID_MODULE;
  *global_size = miir->kernel().WorkItems();
  *local_size = miir->kernel().spec.threads;
  return MIIR_SUCCESS;
}

MiirStatus miirDestroyHandle(MiirHandle handle) {
  if (handle == nullptr) return MIIR_INVALID_PARAM;
  delete &StateOf(handle);
  return MIIR_SUCCESS;
}
