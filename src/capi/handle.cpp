// The handle and its memory.

#include "capi/boundary.hpp"

using namespace kiln;
using namespace kiln::capi;

namespace {

Settings SettingsFor(kilnBackend backend) {
  if (backend == KILN_BEST_BACKEND) return {};
  if (backend < KILN_HIP || backend > KILN_HOST)
    Fail(Status::InvalidArgument, "there is no backend {}", static_cast<int>(backend));
  return {.backend = static_cast<Backend>(backend - KILN_HIP)};
}

}  // namespace

struct kilnBuffer_t {
  Buffer buffer;
};

kilnStatus kilnCreate(kilnHandle* handle, kilnBackend backend) {
  return Give(handle, "handle", [&] { return new kilnHandle_t{Handle(SettingsFor(backend))}; });
}

kilnStatus kilnCreateWithStream(kilnHandle* handle, kilnBackend backend, void* stream) {
  return Give(handle, "handle", [&] {
    const Settings settings = SettingsFor(backend);
    if (stream == nullptr) return new kilnHandle_t{Handle(nullptr, settings)};
    if (backend != KILN_HIP && backend != KILN_CUDA)
      Fail(Status::InvalidArgument, "a stream needs its backend: KILN_HIP or KILN_CUDA");
    return new kilnHandle_t{Handle(Stream(*settings.backend, stream), settings)};
  });
}

kilnStatus kilnDestroy(kilnHandle handle) {
  return Guarded([&] { delete NotNull(handle, "handle"); });
}

kilnStatus kilnGetBackend(kilnHandle handle, kilnBackend* backend) {
  return Give(backend, "backend", [&] {
    return static_cast<kilnBackend>(KILN_HIP + static_cast<int>(HandleOf(handle).GetBackend()));
  });
}

kilnStatus kilnGetDeviceName(kilnHandle handle, const char** name) {
  return Give(name, "name", [&] { return NotNull(handle, "handle")->device_name.c_str(); });
}

kilnStatus kilnGetStream(kilnHandle handle, void** stream) {
  return Give(stream, "stream", [&] { return HandleOf(handle).GetStream().native(); });
}

kilnStatus kilnSetStream(kilnHandle handle, void* stream) {
  return Guarded([&] { HandleOf(handle).SetStream({HandleOf(handle).GetBackend(), stream}); });
}

kilnStatus kilnFinish(kilnHandle handle) {
  return Guarded([&] { HandleOf(handle).Finish(); });
}

kilnStatus kilnEnableProfiling(kilnHandle handle, int enable) {
  return Guarded([&] { HandleOf(handle).EnableProfiling(enable != 0); });
}

kilnStatus kilnGetKernelTime(kilnHandle handle, float* milliseconds) {
  return Give(milliseconds, "milliseconds", [&] { return HandleOf(handle).GetKernelTime(); });
}

kilnStatus kilnGetDeviceProperties(kilnHandle handle, kilnDeviceProperties* properties) {
  return Give(properties, "properties", [&] {
    const Handle& of = HandleOf(handle);
    return kilnDeviceProperties{of.GetMaxComputeUnits(), of.GetWavefrontWidth(),
                                of.GetLocalMemorySize(), of.GetGlobalMemorySize()};
  });
}

kilnStatus kilnSetTuningPolicy(kilnHandle handle, kilnTuningPolicy policy) {
  return Guarded([&] { HandleOf(handle).SetTuningPolicy(static_cast<TuningPolicy>(policy)); });
}

kilnStatus kilnGetTuningPolicy(kilnHandle handle, kilnTuningPolicy* policy) {
  return Give(policy, "policy",
              [&] { return static_cast<kilnTuningPolicy>(HandleOf(handle).GetTuningPolicy()); });
}

kilnStatus kilnSetAllocator(kilnHandle handle, kilnAllocateFunction allocate,
                            kilnFreeFunction release, void* context) {
  return Guarded([&] { HandleOf(handle).SetAllocator(allocate, release, context); });
}

kilnStatus kilnCreateBuffer(kilnHandle handle, size_t bytes, kilnBuffer* buffer, void** address) {
  return Give(address, "address", [&] {
    NotNull(buffer, "buffer");
    *buffer = new kilnBuffer_t{HandleOf(handle).Create(bytes)};
    return (*buffer)->buffer.get();
  });
}

kilnStatus kilnDestroyBuffer(kilnBuffer buffer) {
  return Guarded([&] { delete NotNull(buffer, "buffer"); });
}

kilnStatus kilnWrite(kilnHandle handle, const void* host, void* device, size_t bytes) {
  return Guarded([&] { HandleOf(handle).WriteTo(host, device, bytes); });
}

kilnStatus kilnRead(kilnHandle handle, void* host, const void* device, size_t bytes) {
  return Guarded([&] { HandleOf(handle).ReadTo(host, device, bytes); });
}

kilnStatus kilnCopy(kilnHandle handle, const void* source, void* destination, size_t bytes) {
  return Guarded([&] { HandleOf(handle).Copy(source, destination, bytes); });
}

kilnStatus kilnSuggestWorkerDir(const char* folder) {
  return Guarded([&] { detail::SuggestWorkerDir(NotNull(folder, "folder")); });
}
