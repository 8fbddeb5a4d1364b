#include "device_test.hpp"

#include <atomic>
#include <latch>

namespace kiln::test {
namespace {

constexpr int kThreads = 8;

void OnThreads(const std::function<void(int)>& work) {
  std::latch start(kThreads);
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int index = 0; index < kThreads; ++index) {
    threads.emplace_back([&, index] {
      start.arrive_and_wait();
      work(index);
    });
  }
}

using Threads = DeviceTest;
KILN_ON_EVERY_DEVICE(Threads);

TEST_P(Threads, CompileEachProgramOnce) {
  OnThreads([&](int index) {
    EXPECT_EQ(ResultOf(Basic("value", {1}, {1}, index % 2 == 0 ? "-DVALUE=0" : "-DVALUE=1")),
              index % 2);
  });
  EXPECT_EQ(handle().GetStatistics().compiles, 2);
}

TEST_P(Threads, WithAHandleEachCompileOnceThoughThereIsNoCache) {
  settings.cache_dir = "";
  std::atomic<std::uint64_t> compiles = 0;
  std::latch loaded(kThreads);
  OnThreads([&](int) {
    const Handle own(settings);
    own.LoadProgram("basic.hip", "");
    compiles += own.GetStatistics().compiles;
    loaded.arrive_and_wait();
  });
  EXPECT_EQ(compiles, 1);
}

TEST_P(Threads, AllGetAFailureAndMayRetry) {
  const std::string params = "-include " + sandbox.Write("value.h", "#error not yet\n");
  OnThreads([&](int) {
    EXPECT_FAILS(Basic("value", {1}, {1}, params), Status::CompileFailed, "not yet");
  });
  sandbox.Write("value.h", "#define VALUE 5\n");
  EXPECT_EQ(ResultOf(Basic("value", {1}, {1}, params)), 5);
}

TEST_P(Threads, LaunchWhileOthersRebindClearAndEvict) {
  handle().SetProgramLimit(1);
  const Buffer marks = Zeros(128);
  const int rounds = Is(Backend::Host) ? 200 : 20;
  OnThreads([&](int index) {
    const std::string params = index % 2 == 0 ? "-DVALUE=0" : "-DVALUE=1";
    const std::string own_key = std::to_string(index);
    for (int round = 0; round < rounds; ++round) {
      handle().AddKernel("mark", "shared", "basic.hip", "mark", {64}, {128}, params);
      handle().AddKernel("mark", own_key, "basic.hip", "mark", {64}, {128}, params);
      handle().GetKernel("mark", "shared")(marks.get(), 0, 0);
      handle().GetKernels("mark", own_key).front()(marks.get(), 0, 0);
      handle().ClearKernels("mark", own_key);
      handle().ClearProgram("basic.hip", params);
      handle().AddSource("unused.h", own_key);
      handle().SetStream(handle().GetStream());
      EXPECT_LE(handle().GetStatistics().loaded_programs, 1);
    }
  });
  EXPECT_THAT(Ints(marks), Each(2 * kThreads * rounds));
}

TEST(HostThreads, HitsNeverWaitBehindACompile) {
  const Sandbox sandbox;
  const GatedCompiler compiler(sandbox);
  Settings settings = sandbox.MakeSettings();
  settings.host_compiler = compiler.path();
  settings.compile_jobs = 1;
  const Handle handle(settings);
  handle.AddKernel("a", "b", "basic.hip", "value", {1}, {1}, "");
  handle.LoadProgram("basic.hip", "-DON_DISK");
  handle.ClearProgram("basic.hip", "-DON_DISK");

  std::vector<std::future<Program>> gated;
  gated.reserve(kThreads);
  for (int index = 0; index < kThreads; ++index) {
    gated.push_back(
        handle.LoadProgramAsync("basic.hip", "-DKILN_GATED=" + std::to_string(index % 2)));
  }
  ASSERT_TRUE(Eventually([&] { return compiler.HasArrival(); }));
  EXPECT_TRUE(handle.GetKernel("a", "b"));
  EXPECT_TRUE(handle.AddKernel("a", "c", "basic.hip", "mark", {1}, {1}, ""));
  EXPECT_TRUE(handle.LoadProgramAsync("basic.hip", "").get());
  EXPECT_TRUE(handle.LoadProgram("basic.hip", "-DON_DISK"));
  EXPECT_FALSE(handle.HasProgram("basic.hip", "-DKILN_GATED=0"));
  EXPECT_EQ(handle.GetStatistics().disk_hits, 1);

  compiler.Open();
  for (auto& load : gated) EXPECT_TRUE(load.get());
  EXPECT_EQ(handle.GetStatistics().compiles, 4);
}

TEST(HostThreads, BatchCompilesInParallel) {
  const Sandbox sandbox;
  Settings settings = sandbox.MakeSettings();
  settings.compile_jobs = 2;
  // Each of the two compiles waits for the other to have started.
  settings.host_compiler = sandbox.WriteScript("meeting-c++", R"sh(cd "$(dirname "$0")"
case "$*" in *-DKILN_LEFT*) touch left;; *-DKILN_RIGHT*) touch right;; *) exec c++ "$@";; esac
until [ -e left ] && [ -e right ]; do sleep 0.05; done
exec c++ "$@")sh");
  settings.compile_timeout = std::chrono::seconds(120);
  const Handle handle(settings);
  handle.LoadPrograms({{"basic.hip", "-DKILN_LEFT"}, {"basic.hip", "-DKILN_RIGHT"}});
  EXPECT_EQ(handle.GetStatistics().compiles, 2);
}

}  // namespace
}  // namespace kiln::test
