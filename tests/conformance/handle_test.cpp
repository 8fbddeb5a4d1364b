#include "device_test.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>

namespace kiln::test {
namespace {

using Handles = DeviceTest;
KILN_ON_EVERY_DEVICE(Handles);

TEST_P(Handles, DescribeTheirDeviceAsItsDefinitionDoes) {
  const TargetProperties& target = handle().GetTargetProperties();
  ASSERT_NE(target.target().architecture(), nullptr) << target.Name() << " has no definition";
  const TargetLimits& defined = target.target().limits();
  EXPECT_EQ(handle().GetBackend(), GetParam());
  EXPECT_EQ(handle().GetWavefrontWidth(), defined.wave_size);
  EXPECT_EQ(handle().GetLocalMemorySize(), defined.lds_bytes);
  EXPECT_GT(handle().GetGlobalMemorySize(), 1U << 28);
  EXPECT_EQ(
      handle().GetMaxHardwareComputeUnits(),
      handle().GetMaxComputeUnits() * target.target().architecture()->compute_unit.hardware_units);
  EXPECT_EQ(handle().GetDeviceName(), GetDeviceArch(handle().GetStream()));
  EXPECT_EQ(handle().GetDbBasename(), Handle::GetDbBasename(target, handle().GetMaxComputeUnits()));
  std::ostringstream text;
  text << handle();
  EXPECT_THAT(text.str(), HasSubstr(target.Name()));
}

TEST_P(Handles, CopyWithinTheDevice) {
  if (IsSimulated()) GTEST_SKIP() << "the simulator cannot start HIP's own kernels on gfx942";
  const Buffer source = handle().Write(std::vector<int>{1, 2, 3, 4});
  const Buffer copy = Zeros(4);
  handle().Copy(source.get(), copy.get(), 3 * sizeof(int));
  EXPECT_THAT(Ints(copy), ElementsAre(1, 2, 3, 0));
}

TEST_P(Handles, CopyToAndFromTheHost) {
  const Buffer copy = handle().Write(std::vector<int>{1, 2, 3, 4});
  const int nine = 9;
  handle().WriteTo(&nine, copy, sizeof nine);
  EXPECT_THAT(Ints(copy), ElementsAre(9, 2, 3, 4));
  EXPECT_THAT(handle().Read<int>(handle().Write(std::vector<int>()), 0), testing::IsEmpty());
  EXPECT_FAILS(handle().Read<int>(copy, 5), Status::InvalidArgument, "16 bytes");
  EXPECT_FAILS(handle().WriteTo(&nine, Buffer(), 4), Status::InvalidArgument, "0 bytes");
}

TEST_P(Handles, RunningOutOfMemoryIsAnErrorThatPasses) {
  EXPECT_FAILS(handle().Create(1UL << 50), Status::OutOfMemory, "1125899906842624 bytes");
  EXPECT_FAILS(handle().Create<double>(~0UL / 2), Status::OutOfMemory, "elements");
  EXPECT_EQ(ResultOf(Basic("value")), 7);
}

TEST_P(Handles, BuffersReturnToTheAllocatorThatMadeThem) {
  struct Arena {
    Buffer memory;
    int live = 0;
  } arena{handle().Create(64)};
  handle().SetAllocator(
      [](void* context, std::size_t bytes) -> void* {
        auto& self = *static_cast<Arena*>(context);
        return bytes <= 64 && ++self.live != 0 ? self.memory.get() : nullptr;
      },
      [](void* context, void*) { --static_cast<Arena*>(context)->live; }, &arena);
  Buffer taken = handle().Write(std::vector<int>{5});
  EXPECT_EQ(taken.get(), arena.memory.get());
  EXPECT_FAILS(handle().Create(65), Status::OutOfMemory, "allocator");

  handle().SetAllocator(nullptr, nullptr, nullptr);
  EXPECT_NE(handle().Create(8).get(), arena.memory.get());
  EXPECT_EQ(arena.live, 1);
  taken.reset();
  EXPECT_EQ(arena.live, 0);
}

TEST_P(Handles, MoveAndAreOutlivedByInvokersAndBuffers) {
  std::optional<Handle> first(settings);
  first->AddKernel("a", "b", "basic.hip", "value", {1}, {1}, "-DVALUE=3");
  auto second = std::make_unique<Handle>(std::move(*first));
  EXPECT_FAILS(first->Finish(), Status::InvalidArgument, "moved");
  const KernelInvoke invoke = second->GetKernel("a", "b");
  const Buffer out = second->Create<int>(1);
  first.reset();
  second.reset();
  invoke(out.get());
  EXPECT_THAT(Handle(invoke.GetStream(), settings).Read<int>(out, 1), ElementsAre(3));
}

TEST_P(Handles, InAStaticVariableExitCleanly) {
  if (RanInFreshProcess()) return;
  static std::optional<Handle> kept;
  static std::optional<KernelInvoke> invoke;
  static Buffer out;
  kept.emplace(settings);
  invoke = kept->AddKernel("a", "b", "basic.hip", "value", {1}, {1}, "");
  out = kept->Create<int>(1);
  (*invoke)(out.get());
  EXPECT_THAT(kept->Read<int>(out, 1), ElementsAre(7));
}

TEST_P(Handles, AfterAForkAreRefusedAndANewOneWorksOnTheHost) {
#if defined(KILN_TEST_THREAD_SANITIZER)
  GTEST_SKIP() << "ThreadSanitizer cannot follow threads that start after a fork";
#endif
  std::optional<Handle> inherited(settings);
  const KernelInvoke value = inherited->AddKernel("a", "b", "basic.hip", "value", {1}, {1}, "");
  auto busy = inherited->LoadProgramAsync("basic.hip", "-DVALUE=2");
  const pid_t child = fork();
  if (child == 0) {
    EXPECT_FAILS(inherited->GetKernel("a", "b"), Status::Unsupported, "fork");
    EXPECT_FAILS(value(nullptr), Status::Unsupported, "fork");
    inherited.reset();
    if (!Is(Backend::Host)) {
      EXPECT_FAILS(Handle(settings), Status::Unsupported, "fork");
    }
    const Handle fresh(sandbox.MakeSettings(Backend::Host));
    const Buffer out = fresh.Create<int>(1);
    fresh.AddKernel("", "", "basic.hip", "value", {1}, {1}, "-DVALUE=2")(out.get());
    EXPECT_THAT(fresh.Read<int>(out, 1), ElementsAre(2));
    std::fflush(stdout);
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(busy.get());
  EXPECT_EQ(ResultOf(value), 7);
}

}  // namespace
}  // namespace kiln::test
