// tests/store puts the same faults, and those that need a faked file system, to the store alone.

#include "common/redis_server.hpp"
#include "job_test.hpp"

#include <kiln/kiln.hpp>

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>

namespace kiln::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using Jobs = JobTest;

TEST_F(Jobs, HitStartsNoWorkerRunsNoCompilerAndWritesNothing) {
  environment["KILN_HOST_COMPILER"] =
      sandbox.WriteScript("c++", R"sh(touch "$(dirname "$0")/ran"; exec c++ "$@")sh");
  EXPECT_EQ(Run(), "7 compiled");
  fs::remove(sandbox / "ran");
  const auto stamps = [&] {
    std::map<fs::path, fs::file_time_type> times;
    for (const auto& file : fs::recursive_directory_iterator(sandbox / "cache")) {
      times[file] = file.last_write_time();
    }
    return times;
  };
  const auto before = stamps();
  EXPECT_EQ(Run("", {{"KILN_WORKER_DIR", sandbox / "no workers"}}), "7 disk");
  EXPECT_FALSE(fs::exists(sandbox / "ran"));
  EXPECT_EQ(stamps(), before);
}

TEST_F(Jobs, TemplateKernelInASecondProcess) {
  EXPECT_EQ(Start("", {}, "constant<3>")->Result(), "3 compiled");
  EXPECT_EQ(Start("", {}, "constant<3>")->Result(), "3 disk");
}

TEST_F(Jobs, DamagedEntriesAreRebuiltOnce) {
  const std::array<void (*)(std::string&), 3> damages{
      [](std::string& bytes) { bytes.clear(); },
      [](std::string& bytes) { bytes.resize(bytes.size() / 2); },
      [](std::string& bytes) { bytes[bytes.size() / 2] ^= 1; }};
  EXPECT_EQ(Run(), "7 compiled");
  for (const auto damage : damages) {
    for (const fs::path& file : CacheFiles()) {
      std::string bytes = ReadFile(file, 1 << 24);
      damage(bytes);
      WriteFile(file, bytes);
    }
    EXPECT_EQ(Run(), "7 compiled");
    EXPECT_EQ(Run(), "7 disk");
  }
}

TEST_F(Jobs, UnusableFolderCostsOneWarningThatNamesIt) {
  const std::string blocked = sandbox.Write("a file", "") + "/cache";
  const auto job = Start("", {{"KILN_CACHE_DIR", blocked}});
  EXPECT_EQ(job->Result(), "7 compiled");
  EXPECT_THAT(job->Log(), ElementsAre(HasSubstr(blocked)));
}

TEST_F(Jobs, NoHomeCostsOneWarning) {
  const auto job = Start("", {{"KILN_CACHE_DIR", ""}, {"XDG_CACHE_HOME", ""}, {"HOME", ""}});
  EXPECT_EQ(job->Result(), "7 compiled");
  EXPECT_THAT(job->Log(), ElementsAre(HasSubstr("HOME")));
}

TEST_F(Jobs, CompileNeedsATemporaryFolderAndAHitDoesNot) {
  const Environment without{{"TMPDIR", sandbox / "absent"}};
  EXPECT_THAT(Run("", without), HasSubstr("set TMPDIR"));
  EXPECT_EQ(Run(), "7 compiled");
  EXPECT_EQ(Run("", without), "7 disk");
}

TEST_F(Jobs, FolderIsDeletedDuringTheCompile) {
  const GatedCompiler compiler(sandbox);
  environment["KILN_HOST_COMPILER"] = compiler.path();
  const auto job = Start("-DKILN_GATED");
  ASSERT_TRUE(Eventually([&] { return compiler.HasArrival(); }));
  fs::remove_all(sandbox / "cache");
  compiler.Open();
  EXPECT_EQ(job->Result(), "7 compiled");
  EXPECT_THAT(job->Log(), ElementsAre(HasSubstr(sandbox / "cache")));
  EXPECT_EQ(Run("-DKILN_GATED"), "7 disk");
}

TEST_F(Jobs, HeaderThatChangesDuringTheCompileIsNotCachedUnderItsNewText) {
  const std::string header = sandbox.Write("value.h", "#define VALUE 1\n");
  environment["KILN_HOST_COMPILER"] = sandbox.WriteScript("c++", R"sh(cd "$(dirname "$0")"
case "$*" in *-shared*) [ -e edited ] || { touch edited; echo '#define VALUE 2' > value.h; };; esac
exec c++ "$@")sh");
  EXPECT_EQ(Run("-include " + header), "1 compiled");
  EXPECT_EQ(Run("-include " + header), "2 compiled");
}

TEST_F(Jobs, ServerThatIsDownCostsOneWarningWithoutThePassword) {
  if (!KILN_HAS_HIREDIS) GTEST_SKIP() << "built without hiredis";
  const LoopbackPort closed;
  const auto job = Start(
      "", {{"KILN_REMOTE_CACHE", fmt::format("redis://:hunter2@127.0.0.1:{}", closed.number)}});
  EXPECT_EQ(job->Result(), "7 compiled");
  EXPECT_THAT(job->Log(), ElementsAre(AllOf(HasSubstr("127.0.0.1"), Not(HasSubstr("hunter2")))));
}

TEST_F(Jobs, FiveThousandLoadsAndUnloadsLeakNothing) {
  if (RanInFreshProcess()) return;
  const rlimit few_descriptors{64, 64};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &few_descriptors), 0);
  const Handle handle(sandbox.MakeSettings());
  const Buffer out = handle.Create<int>(1);
  const auto cycle = [&](int count) {
    for (int round = 0; round < count; ++round) {
      handle.AddKernel("", "", program, "value", {1}, {1}, "")(out.get());
      handle.ClearProgram(program, "");
    }
  };
  const auto descriptors = [] {
    return std::distance(fs::directory_iterator("/proc/self/fd"), {});
  };
  const auto kernel_mappings = [] {
    return ReadFile("/proc/self/maps", 1 << 28).find("kiln-kernel") != std::string::npos;
  };
  cycle(100);
  const auto descriptors_before = descriptors();
  const std::size_t heap_before = mallinfo2().uordblks;
  cycle(5000);
  EXPECT_EQ(handle.GetStatistics().disk_hits, 5099);
  EXPECT_EQ(descriptors(), descriptors_before);
  EXPECT_FALSE(kernel_mappings());
  // The smallest allocation takes 32 bytes, so one leaked in each cycle would exceed this.
  EXPECT_LT(mallinfo2().uordblks, heap_before + 5000 * 32);
}

}  // namespace
}  // namespace kiln::test
