#include "capi/boundary.hpp"

using namespace kiln;
using namespace kiln::capi;

namespace {

void CheckedLaunch(const KernelInvoke& invoke, const void* const* values, const size_t* sizes,
                   size_t count) {
  for (size_t index = 0; index < count; ++index) {
    NotNull(sizes, "sizes");
    NotNull(NotNull(values, "values")[index], "an argument's address");
  }
  invoke.Launch(values, sizes, count);
}

Size3 SizeOf(kilnSize3 size) { return {size.x, size.y, size.z}; }

}  // namespace

struct kilnKernel_t {
  KernelInvoke invoke;
};

kilnStatus kilnAddSource(kilnHandle handle, const char* name, const char* text) {
  return Guarded([&] { HandleOf(handle).AddSource(NotNull(name, "name"), NotNull(text, "text")); });
}

kilnStatus kilnAddKernel(kilnHandle handle, const char* algorithm, const char* network_config,
                         const char* program_name, const char* kernel_name, kilnSize3 vld,
                         kilnSize3 vgd, const char* params, size_t cache_index,
                         kilnKernel* kernel) {
  return Guarded([&] {
    KernelInvoke invoke = HandleOf(handle).AddKernel(
        NotNull(algorithm, "algorithm"), NotNull(network_config, "network_config"),
        NotNull(program_name, "program_name"), NotNull(kernel_name, "kernel_name"),
        {vld.x, vld.y, vld.z}, {vgd.x, vgd.y, vgd.z}, NotNull(params, "params"), cache_index);
    if (kernel != nullptr) *kernel = new kilnKernel_t{std::move(invoke)};
  });
}

kilnStatus kilnGetKernel(kilnHandle handle, const char* algorithm, const char* network_config,
                         size_t cache_index, kilnKernel* kernel) {
  return Give(kernel, "kernel", [&] {
    KernelInvoke invoke = HandleOf(handle).GetKernels(
        NotNull(algorithm, "algorithm"), NotNull(network_config, "network_config"))[cache_index];
    if (!invoke) {
      Fail(Status::NotFound,
           "no kernel was added at index {} for algorithm '{}' and network config '{}'",
           cache_index, algorithm, network_config);
    }
    return new kilnKernel_t{std::move(invoke)};
  });
}

kilnStatus kilnHasKernel(kilnHandle handle, const char* algorithm, const char* network_config,
                         int* has_kernel) {
  return Give(has_kernel, "has_kernel", [&] {
    return static_cast<int>(HandleOf(handle).HasKernel(NotNull(algorithm, "algorithm"),
                                                       NotNull(network_config, "network_config")));
  });
}

kilnStatus kilnClearKernels(kilnHandle handle, const char* algorithm, const char* network_config) {
  return Guarded([&] {
    HandleOf(handle).ClearKernels(NotNull(algorithm, "algorithm"),
                                  NotNull(network_config, "network_config"));
  });
}

kilnStatus kilnDestroyKernel(kilnKernel kernel) {
  return Guarded([&] { delete NotNull(kernel, "kernel"); });
}

kilnStatus kilnLaunch(kilnKernel kernel, const void* const* values, const size_t* sizes,
                      size_t count) {
  return Guarded([&] { CheckedLaunch(NotNull(kernel, "kernel")->invoke, values, sizes, count); });
}

kilnStatus kilnLaunchWith(kilnKernel kernel, const kilnLaunchConfig* config,
                          const void* const* values, const size_t* sizes, size_t count) {
  return Guarded([&] {
    const KernelInvoke& invoke = NotNull(kernel, "kernel")->invoke;
    const auto& [vld, vgd, dynamic_lds_bytes, stream] = *NotNull(config, "config");
    CheckedLaunch(invoke.WithSizes(SizeOf(vld), SizeOf(vgd))
                      .WithDynamicLds(dynamic_lds_bytes)
                      .WithStream({*invoke.GetStream().backend(), stream}),
                  values, sizes, count);
  });
}
