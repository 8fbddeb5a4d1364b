#include "device/gpu/gpu_device.hpp"

#include "device/platforms.hpp"
#include "support/fail.hpp"

namespace kiln {

TargetProperties ReportedTarget(Backend backend, std::string_view name,
                                std::optional<int> runtime_version, const TargetLimits& limits) {
  const Target target = Target::FromDevice(backend, name, runtime_version);
  return TargetProperties(target.architecture() != nullptr ? target : target.WithLimits(limits));
}

/// For calls that would otherwise ruin a stream capture that is under way, in any thread.
class GpuDevice::SetupScope {
 public:
  explicit SetupScope(GpuDevice& device) : current_(device), driver_(device.driver_) {
    driver_.swap_capture_mode(&mode_);
  }
  SetupScope(const SetupScope&) = delete;
  SetupScope& operator=(const SetupScope&) = delete;
  ~SetupScope() { driver_.swap_capture_mode(&mode_); }

 private:
  Current current_;
  const Driver& driver_;
  int mode_ = Driver::kRelaxedCaptureMode;
};

class GpuDevice::GpuModule final : public Module {
 public:
  GpuModule(GpuDevice& device, std::string_view code) : device_(device), driver_(device.driver_) {
    const SetupScope scope(device_);
    const std::scoped_lock lock(device_.loading_);
    driver_.Check(driver_.load_module(&module_, std::to_address(code.begin())),
                  "load the code object");
  }
  ~GpuModule() override { device_.Release(driver_.unload_module, module_); }

  EntryPoint Find(const std::string& entry) override {
    const SetupScope scope(device_);
    void* function = nullptr;
    driver_.Check(driver_.find_function(&function, module_, entry.c_str()), "load the kernel");
    int max_threads = 0;
    driver_.Check(driver_.function_attribute(&max_threads, Driver::kMaxThreadsAttribute, function),
                  "ask for the kernel's limits");
    device_.PrepareFunction(function);
    return {function, static_cast<std::size_t>(max_threads)};
  }

 private:
  GpuDevice& device_;
  const Driver& driver_;
  void* module_ = nullptr;
};

void GpuDevice::Release(int (*release)(void*), void* resource) noexcept {
  if (resource == nullptr || IsProcessExiting()) return;
  try {
    const SetupScope scope(*this);
    release(resource);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the context is gone, and it with that.
  }
}

void* GpuDevice::CreateStream() {
  const SetupScope scope(*this);
  void* stream = nullptr;
  driver_.Check(driver_.create_stream(&stream, 0), "create a stream");
  return stream;
}

void GpuDevice::DestroyStream(void* stream) noexcept { Release(driver_.destroy_stream, stream); }

bool GpuDevice::IsCapturing(void* stream) {
  if (stream == nullptr) return false;
  const Current current(*this);
  int status = 0;
  return driver_.capture_status(stream, &status) == 0 && status != 0;
}

void GpuDevice::Synchronize(void* stream) {
  const SetupScope scope(*this);
  driver_.Check(driver_.synchronize_stream(stream), "finish the stream's work");
}

void* GpuDevice::Allocate(std::size_t bytes) {
  const SetupScope scope(*this);
  void* memory = nullptr;
  if (const int result = driver_.allocate(&memory, bytes)) {
    driver_.Check(result, fmt::format("allocate {} bytes", bytes).c_str());
  }
  return memory;
}

void GpuDevice::Free(void* memory) noexcept { Release(driver_.free, memory); }

void GpuDevice::Copy(void* to, const void* from, std::size_t bytes, CopyKind kind, void* stream) {
  const SetupScope scope(*this);
  const auto copy = kind == CopyKind::ToDevice ? driver_.copy_to_device
                    : kind == CopyKind::ToHost ? driver_.copy_to_host
                                               : driver_.copy_within_device;
  driver_.Check(copy(to, from, bytes, stream), "copy memory");
}

std::unique_ptr<Module> GpuDevice::Load(std::string_view code) {
  return std::make_unique<GpuModule>(*this, code);
}

void GpuDevice::Launch(void* entry, const LaunchShape& shape, const void* const* arguments,
                       void* stream) {
  const Current current(*this);
  const auto& [groups_x, groups_y, groups_z] = shape.group_count;
  const auto& [size_x, size_y, size_z] = shape.group_size;
  driver_.Check(shape.has_partial_group ? LaunchPartialGroups(entry, shape, arguments, stream)
                : shape.starts_early
                    ? LaunchEarly(entry, shape, arguments, stream)
                    : driver_.launch(entry, groups_x, groups_y, groups_z, size_x, size_y, size_z,
                                     shape.dynamic_lds_bytes, stream, arguments, nullptr),
                "launch");
}

int GpuDevice::LaunchPartialGroups(void*, const LaunchShape&, const void* const*, void*) {
  Fail(Status::Internal, "a partial group got past the launch checks");
}

int GpuDevice::LaunchEarly(void*, const LaunchShape&, const void* const*, void*) {
  Fail(Status::Unsupported, "this runtime cannot start a kernel early");
}

float GpuDevice::TimeMilliseconds(void* stream, const std::function<void()>& enqueue) {
  const SetupScope scope(*this);
  const auto make_event = [&] {
    void* event = nullptr;
    driver_.Check(driver_.create_event(&event, 0), "create an event");
    return std::unique_ptr<void, int (*)(void*)>(event, driver_.destroy_event);
  };
  const auto start = make_event();
  const auto stop = make_event();
  driver_.Check(driver_.record_event(start.get(), stream), "record an event");
  enqueue();
  driver_.Check(driver_.record_event(stop.get(), stream), "record an event");
  driver_.Check(driver_.synchronize_event(stop.get()), "finish the kernel");
  float milliseconds = 0;
  driver_.Check(driver_.elapsed_time(&milliseconds, start.get(), stop.get()), "read the time");
  return milliseconds;
}

}  // namespace kiln
