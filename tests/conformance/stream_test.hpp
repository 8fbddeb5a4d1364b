#pragma once

#include "device_test.hpp"
#include "support/shared_library.hpp"

namespace kiln::test {

/// On a GPU, it has the vendor's own calls at hand.
class StreamTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || Is(Backend::Host)) return;
    runtime_.emplace(
        LoadedLibraries(Is(Backend::Hip) ? "libamdhip64.so" : "libcuda.so").at(0).path);
    if (Is(Backend::Hip)) return;
    Call("", "cuDevicePrimaryCtxRetain", &context, 0);
    Call("", "cuCtxSetCurrent", context);
  }

  template <typename... Args>
  void Call(const char* hip, const char* cuda, Args... args) const {
    int (*function)(Args...) = nullptr;
    runtime_->Bind(function, Is(Backend::Hip) ? hip : cuda);
    EXPECT_EQ(function(args...), 0) << (Is(Backend::Hip) ? hip : cuda);
  }

  Stream MakeStream() const {
    constexpr unsigned kNonBlocking = 1;
    void* stream = nullptr;
    Call("hipStreamCreateWithFlags", "cuStreamCreate", &stream, kNonBlocking);
    return {GetParam(), stream};
  }

  void* Capture(Stream stream, const std::function<void()>& work) const {
    constexpr int kStrictestMode = 0;
    Call("hipStreamBeginCapture", "cuStreamBeginCapture_v2", stream.native(), kStrictestMode);
    work();
    void* graph = nullptr;
    Call("hipStreamEndCapture", "cuStreamEndCapture", stream.native(), &graph);
    return graph;
  }

  void Replay(void* graph, Stream stream) const {
    void* executable = nullptr;
    Call("hipGraphInstantiateWithFlags", "cuGraphInstantiateWithFlags", &executable, graph, 0ULL);
    Call("hipGraphLaunch", "cuGraphLaunch", executable, stream.native());
    Call("hipStreamSynchronize", "cuStreamSynchronize", stream.native());
    Call("hipGraphExecDestroy", "cuGraphExecDestroy", executable);
  }

  void* context = nullptr;

 private:
  std::optional<SharedLibrary> runtime_;
};

}  // namespace kiln::test
