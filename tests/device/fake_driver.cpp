#include "fake_driver.hpp"

#include "../../src/device/gpu/cuda_attributes.hpp"
#include "../../src/device/gpu/hip_properties.hpp"

#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

namespace {

constexpr int kNoDevice = 100;
constexpr int kInvalidImage = 200;

FakeDriver fake;  // NOLINT(bugprone-throwing-static-initialization)
std::array<int, 2> contexts{0, 1};
std::vector<int> pushed_devices;
int kept_position = 0;
void** kept_argument = nullptr;

int Launch(bool is_in_work_items, std::array<unsigned, 3> grid, std::array<unsigned, 3> group,
           void* stream, void** arguments) {
  if (void** out = std::exchange(kept_argument, nullptr))
    *out = *static_cast<void**>(arguments[kept_position]);
  fake.last_launch = {fake.current_device, stream, is_in_work_items, grid, group};
  return fake.launch_result;
}

template <typename T>
int Give(T* out, T value) {
  *out = value;
  return 0;
}

}  // namespace

FakeDriver* GetFakeDriver() { return &fake; }
const FakeLaunch* GetLastFakeLaunch() { return &fake.last_launch; }
void KeepNextFakeArgument(int position, void** out) {
  kept_position = position;
  kept_argument = out;
}

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-*)
#define TWIN(hip, cuda, parameters, ...)         \
  extern "C" int hip parameters { __VA_ARGS__; } \
  extern "C" int cuda parameters { __VA_ARGS__; }
#define UNUSED_TWIN(hip, cuda) TWIN(hip, cuda, (), std::abort())

// clang-format off
TWIN(hipInit, cuInit, (unsigned), return fake.init_result)
TWIN(hipRuntimeGetVersion, cuDriverGetVersion, (int* version), return Give(version, fake.version))
TWIN(hipGetDeviceCount, cuDeviceGetCount, (int* count),
     return fake.device_count == 0 ? kNoDevice : Give(count, fake.device_count))
TWIN(hipGetDevice, cuCtxGetDevice, (int* device), return Give(device, fake.current_device))
TWIN(hipStreamCreateWithFlags, cuStreamCreate, (FakeStream** stream, unsigned),
     ++fake.live_streams; return Give(stream, new FakeStream{fake.current_device}))
TWIN(hipStreamDestroy, cuStreamDestroy_v2, (FakeStream* stream),
     --fake.live_streams; delete stream; return 0)
TWIN(hipStreamSynchronize, cuStreamSynchronize, (void*), return 0)
TWIN(hipStreamIsCapturing, cuStreamIsCapturing, (FakeStream* stream, int* status),
     return Give(status, stream->is_capturing ? 1 : 0))
TWIN(hipThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, (int*), return 0)
TWIN(hipModuleLoadData, cuModuleLoadData, (void** module, const void*),
     if (fake.loads_to_refuse-- > 0) return kInvalidImage;
     ++fake.live_modules; return Give<void*>(module, &fake))
TWIN(hipModuleUnload, cuModuleUnload, (void*), --fake.live_modules; return 0)
TWIN(hipModuleGetFunction, cuModuleGetFunction, (void** function, void*, const char*),
     return Give<void*>(function, &fake))
TWIN(hipFuncGetAttribute, cuFuncGetAttribute, (int* value, int, void*), return Give(value, 1024))
TWIN(hipModuleLaunchKernel, cuLaunchKernel,
     (void*, unsigned x, unsigned y, unsigned z, unsigned i, unsigned j, unsigned k, unsigned,
      void* stream, void** arguments, void**),
     return Launch(false, {x, y, z}, {i, j, k}, stream, arguments))
TWIN(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, cuOccupancyMaxActiveBlocksPerMultiprocessor,
     (int* groups, void*, int, std::size_t), return Give(groups, 2))
UNUSED_TWIN(hipEventQuery, cuEventQuery)
UNUSED_TWIN(hipStreamWaitEvent, cuStreamWaitEvent)
UNUSED_TWIN(hipDeviceSynchronize, cuCtxSynchronize)
UNUSED_TWIN(hipHostMalloc, cuMemHostAlloc)
UNUSED_TWIN(hipHostFree, cuMemFreeHost)
UNUSED_TWIN(hipMemsetD8Async, cuMemsetD8Async)
UNUSED_TWIN(hipModuleGetGlobal, cuModuleGetGlobal_v2)
UNUSED_TWIN(hipMalloc, cuMemAlloc_v2)
UNUSED_TWIN(hipFree, cuMemFree_v2)
UNUSED_TWIN(hipMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2)
UNUSED_TWIN(hipMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2)
UNUSED_TWIN(hipMemcpyDtoDAsync, cuMemcpyDtoDAsync_v2)
UNUSED_TWIN(hipEventCreateWithFlags, cuEventCreate)
UNUSED_TWIN(hipEventDestroy, cuEventDestroy_v2)
UNUSED_TWIN(hipEventRecord, cuEventRecord)
UNUSED_TWIN(hipEventSynchronize, cuEventSynchronize)
UNUSED_TWIN(hipEventElapsedTime, cuEventElapsedTime)
// clang-format on

extern "C" {

const char* hipGetErrorName(int /*error*/) { return "fakeError"; }
int hipGetLastError() { return 0; }
int hipSetDevice(int device) { return Give(&fake.current_device, device); }
int hipGetStreamDeviceId(FakeStream* stream) { return stream->device; }

int hipGetDeviceProperties(kiln::HipDeviceProperties* properties, int device) {
  *properties = {.name = "Fake GPU",
                 .lds_bytes = 65536,
                 .wave_size = 64,
                 .max_threads_per_group = 1024,
                 .max_group_size = {1024, 1024, 1024},
                 .multiprocessors = 104 + device,
                 .has_cooperative_launch = fake.has_cooperative_launch ? 1 : 0};
  fake.amd_architecture.copy(properties->architecture, sizeof properties->architecture - 1);
  return 0;
}

int hipExtModuleLaunchKernel(void* /*function*/, unsigned x, unsigned y, unsigned z, unsigned i,
                             unsigned j, unsigned k, std::size_t /*lds*/, void* stream,
                             void** arguments, void**, void*, void*, unsigned) {
  return Launch(true, {x, y, z}, {i, j, k}, stream, arguments);
}

int hipModuleLaunchCooperativeKernel(void* /*function*/, unsigned x, unsigned y, unsigned z,
                                     unsigned i, unsigned j, unsigned k, unsigned /*lds*/,
                                     void* stream, void** arguments) {
  ++fake.cooperative_launches;
  return Launch(false, {x, y, z}, {i, j, k}, stream, arguments);
}

int cuGetErrorName(int /*error*/, const char** name) { return Give(name, "fakeError"); }
int cuDeviceGetName(char* name, int /*size*/, int /*device*/) { return Give(name, '\0'); }
int cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) { return Give(bytes, 1UL << 30); }
int cuFuncSetAttribute(void*, int, int) { return 0; }
int cuDevicePrimaryCtxRetain(int** context, int device) {
  return Give(context, &contexts.at(device));
}
int cuCtxGetCurrent(int** context) { return Give(context, &contexts.at(fake.current_device)); }
int cuStreamGetCtx(FakeStream* stream, int** context) {
  return Give(context, &contexts.at(stream->device));
}

int cuCtxPushCurrent_v2(const int* context) {
  pushed_devices.push_back(fake.current_device);
  return Give(&fake.current_device, *context);
}

int cuCtxPopCurrent_v2(int** context) {
  *context = &contexts.at(fake.current_device);
  fake.current_device = pushed_devices.back();
  pushed_devices.pop_back();
  return 0;
}

int cuDeviceGetAttribute(int* value, kiln::CudaDeviceAttribute attribute, int device) {
  using enum kiln::CudaDeviceAttribute;
  switch (attribute) {
    case Major:
      return Give(value, 9);
    case Minor:
      return Give(value, 0);
    case WarpSize:
      return Give(value, 32);
    case Multiprocessors:
      return Give(value, 104 + device);
    default:
      return Give(value, 1024);
  }
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming, bugprone-macro-*)
