#include "common/sandbox.hpp"
#include "compiler/compiler.hpp"
#include "compiler/workers/worker_pool.hpp"
#include "compiler/workers/worker_program.hpp"
#include "support/text.hpp"

#include <csignal>
#include <fstream>
#include <future>

namespace kiln::test {
namespace {

using namespace std::chrono_literals;

bool IsRunning(pid_t pid) {
  std::string line;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), line);
  return !line.empty() && line.find(") Z ") == std::string::npos;
}

/// The host compiler is a script here, which misbehaves as its flags say.
class Workers : public testing::Test {
 protected:
  Workers() {
    settings.compile_jobs = 2;
    settings.host_compiler = sandbox.WriteScript("moody-c++", R"sh(cd "$(dirname "$0")"
case "$*" in
  *-DKILN_CRASH*) kill -SEGV $PPID;;
  *-DKILN_HANG*) echo $$ > hanging.tmp; mv hanging.tmp hanging; exec sleep 600;;
esac
exec c++ "$@")sh");
    sources.Add("empty.cpp", "__global__ void empty() {}");
  }

  BuildResult Build(const std::string& flag) {
    const auto snapshot = sources.Snapshot();
    return Compiler(settings).Build(
        {ResolveProgram("empty.cpp", {flag}, {}, *snapshot), snapshot, Target::Parse("host")});
  }

  pid_t HangingCompiler() const {
    EXPECT_TRUE(Eventually([&] { return fs::exists(sandbox / "hanging"); }));
    return std::stoi(ReadFile(sandbox / "hanging", 100));
  }

  std::vector<pid_t> Started() const {
    std::vector<pid_t> pids;
    for (const std::string& message : log.Messages()) {
      if (!message.starts_with("started compile worker")) continue;
      pids.push_back(std::stoi(message.substr(message.rfind(' '))));
    }
    return pids;
  }

  Sandbox sandbox;
  Settings settings = sandbox.MakeSettings();
  SourceLibrary sources;
  CapturedLog log{LogLevel::Debug};
};

TEST_F(Workers, StayBetweenRequestsAndAreReplacedIfKilled) {
  Build("-DA");
  Build("-DB");
  ASSERT_EQ(Started().size(), 1);
  kill(Started()[0], SIGKILL);
  EXPECT_EQ(Build("-DC").origin, Origin::Compiled);
  EXPECT_EQ(Started().size(), 2);
}

TEST_F(Workers, CrashFailsOnlyThatRequest) {
  auto innocent = std::async(std::launch::async, [&] { return Build("-DA").origin; });
  EXPECT_FAILS(Build("-DKILN_CRASH"), Status::CompileFailed, "empty.cpp", "crashed");
  EXPECT_EQ(innocent.get(), Origin::Compiled);
  EXPECT_EQ(Build("-DB").origin, Origin::Compiled);
}

TEST_F(Workers, HangIsStoppedWithItsChildren) {
  Build("-DA");
  settings.compile_timeout = 2s;
  EXPECT_FAILS(Build("-DKILN_HANG"), Status::CompileFailed, "after 2 s", "KILN_COMPILE_TIMEOUT");
  const pid_t compiler = HangingCompiler();
  EXPECT_TRUE(Eventually([&] { return !IsRunning(compiler); }));
  settings.compile_timeout = std::chrono::seconds::max();
  EXPECT_EQ(Build("-DB").origin, Origin::Compiled);
}

TEST_F(Workers, EndWithTheirParent) {
  const pid_t parent = fork();
  if (parent == 0) {
    Build("-DKILN_HANG");
    _exit(1);
  }
  const pid_t compiler = HangingCompiler();
  kill(parent, SIGKILL);
  waitpid(parent, nullptr, 0);
  EXPECT_TRUE(Eventually([&] { return !IsRunning(compiler); }));
}

TEST_F(Workers, ExitWhenIdleAndComeBack) {
  WorkerPool pool;
  const WorkerRequest request{.program = LocateWorker(kCompileWorkerName, {}),
                              .message = "not a request",
                              .time_limit = 60s,
                              .idle_limit = 200ms};
  EXPECT_FAILS(pool.Run(request), Status::InvalidArgument, "msgpack");
  EXPECT_TRUE(Eventually([&] { return !IsRunning(Started().at(0)); }));
  EXPECT_FAILS(pool.Run(request), Status::InvalidArgument, "msgpack");
  EXPECT_EQ(Started().size(), 2);
}

TEST_F(Workers, WorkThoughTheApplicationIgnoresChildSignals) {
  if (RanInFreshProcess()) return;
  std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(Build("-DA").origin, Origin::Compiled);
  EXPECT_FAILS(Build("-DKILN_CRASH"), Status::CompileFailed, "crashed");
}

}  // namespace
}  // namespace kiln::test
