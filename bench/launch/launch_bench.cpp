// Host time of a launch through libkiln.so, interleaved with the vendor's own call.
// launch_bench [ROUNDS]

#include "malloc_counter.hpp"
#include "measure.hpp"

#include <kiln/kiln.hpp>

#include <dlfcn.h>
#include <fmt/format.h>

#include <functional>
#include <numeric>
#include <random>

namespace kiln::bench {
namespace {

// A batch fits the driver's queue, so the time is the host's and never the device's.
constexpr int kBatch = 200;
constexpr int kItems = 256;

constexpr const char* kSource = R"(
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
})";

/// The runtime that the Handle has loaded.
class Vendor {
 public:
  explicit Vendor(Backend backend) : is_hip_(backend == Backend::Hip) {
    for (const char* name : {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"}) {
      if (is_hip_ && library_ == nullptr) library_ = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
    }
    if (backend == Backend::Cuda) library_ = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (library_ == nullptr) throw std::runtime_error("this benchmark needs a GPU");
  }

  template <typename... Args>
  auto Find(const char* hip, const char* cuda) const {
    return reinterpret_cast<int (*)(Args...)>(dlsym(library_, is_hip_ ? hip : cuda));
  }

  template <typename... Args>
  void Call(const char* hip, const char* cuda, Args... args) const {
    if (Find<Args...>(hip, cuda)(args...) != 0) throw std::runtime_error(is_hip_ ? hip : cuda);
  }

 private:
  bool is_hip_;
  void* library_ = nullptr;
};

struct Way {
  template <typename Launch>
  Way(const char* label, Launch launch)
      : name(label), batch([launch] {
          for (int i = 0; i < kBatch; ++i) launch();
        }) {}

  const char* name;
  std::function<void()> batch;
  std::vector<double> seconds;
  long allocation_count = 0;
};

void Measure(std::vector<Way>& ways, const Handle& handle, int rounds) {
  std::vector<std::size_t> order(ways.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = -rounds / 10; round < rounds; ++round) {
    std::ranges::shuffle(order, random);
    for (const std::size_t index : order) {
      Way& way = ways[index];
      const long before = kiln::bench::malloc_count;
      const double seconds = Seconds(std::ref(way.batch));
      if (round >= 0) {
        way.allocation_count += kiln::bench::malloc_count - before;
        way.seconds.push_back(seconds);
      }
      handle.Finish();
    }
  }
}

void Print(const std::vector<Way>& ways, int rounds) {
  fmt::print("{:<28}{:>10}{:>9}{:>20}\n", "", "ns", "ratio", "mallocs per launch");
  for (const Way& way : ways) {
    std::vector<double> ratios(rounds);
    std::ranges::transform(way.seconds, ways[0].seconds, ratios.begin(), std::divides());
    fmt::print("{:<28}{:>10.0f}{:>9.3f}{:>20.4f}\n", way.name, Median(way.seconds) / kBatch * 1e9,
               Median(ratios), static_cast<double>(way.allocation_count) / kBatch / rounds);
  }
}

void Run(int rounds) {
  if (rounds < 1) throw std::runtime_error("usage: launch_bench [ROUNDS]");
  const Handle handle;
  const Vendor vendor(handle.GetBackend());
  if (handle.GetBackend() == Backend::Cuda) {
    void* context = nullptr;
    vendor.Call("", "cuDevicePrimaryCtxRetain", &context, 0);
    vendor.Call("", "cuCtxSetCurrent", context);
  }
  handle.AddSource("saxpy.cpp", kSource);
  const std::string algorithm = "miopenConvolutionFwdAlgoDirect";
  const std::string config = "128-28-28-1x1-512-28-28-50-0x0-1x1-1x1-0-NCHW-FP16-F";
  const KernelInvoke held =
      handle.AddKernel(algorithm, config, "saxpy.cpp", "saxpy", {kItems}, {kItems}, "");

  void* module = nullptr;
  void* function = nullptr;
  const std::string code(handle.LoadProgram("saxpy.cpp", "").GetCodeObject());
  vendor.Call("hipModuleLoadData", "cuModuleLoadData", &module, code.data());
  vendor.Call("hipModuleGetFunction", "cuModuleGetFunction", &function, module, "saxpy");
  const auto launch = vendor.Find<void*, int, int, int, int, int, int, int, void*, void**, void**>(
      "hipModuleLaunchKernel", "cuLaunchKernel");

  const Buffer x_buffer = handle.Write(std::vector<float>(kItems, 1));
  const Buffer y_buffer = handle.Write(std::vector<float>(kItems, 0));
  float a = 1;
  void* x = x_buffer.get();
  void* y = y_buffer.get();
  int n = kItems;
  void* stream = handle.GetStream().native();
  const auto raw = [&] {
    std::array<void*, 4> arguments{&a, &x, &y, &n};
    launch(function, 1, 1, 1, kItems, 1, 1, 0, stream, arguments.data(), nullptr);
  };
  std::vector<Way> ways{
      {"the driver's call", raw},
      {"the same again, for noise", raw},
      {"a held invoker", [&] { held(a, x, y, n); }},
      {"GetKernel and launch", [&] { handle.GetKernel(algorithm, config)(a, x, y, n); }}};
  Measure(ways, handle, rounds);

  const std::size_t launches = ways.size() * kBatch * (rounds + rounds / 10);
  if (handle.Read<float>(y_buffer, kItems).back() != static_cast<float>(launches)) {
    throw std::runtime_error("some launches did not run");
  }
  fmt::print("{}: medians of {} rounds of {} launches\n", handle.GetDeviceName(), rounds, kBatch);
  Print(ways, rounds);
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  return kiln::bench::Main([&] { kiln::bench::Run(argc > 1 ? std::stoi(argv[1]) : 2000); });
}
