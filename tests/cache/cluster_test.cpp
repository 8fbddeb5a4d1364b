// Many processes that share a folder, or only a server.

#include "common/redis_server.hpp"
#include "job_test.hpp"

#include <csignal>

namespace kiln::test {
namespace {

enum class Sharing { Folder, Server };

class Cluster : public JobTest, public testing::WithParamInterface<Sharing> {
 protected:
  void SetUp() override {
    environment["KILN_HOST_COMPILER"] = compiler.path();
    if (GetParam() == Sharing::Folder) return;
    if (!KILN_HAS_HIREDIS || !RedisServer::IsInstalled())
      GTEST_SKIP() << "needs hiredis and a Redis server";
    environment["KILN_REMOTE_CACHE"] = server_.emplace("secret").Url();
  }

  std::unique_ptr<Job> StartNode(const std::string& params) {
    if (GetParam() == Sharing::Folder) return Start(params);
    return Start(params, {{"KILN_CACHE_DIR", sandbox / std::to_string(++nodes_)}});
  }

  static std::string Shared() { return GetParam() == Sharing::Folder ? "7 disk" : "7 remote"; }

  void ExpectNextGoesOnAfter(int signal) {
    const auto first = StartNode("-DKILN_GATED");
    ASSERT_TRUE(Eventually([&] { return compiler.HasArrival(); }));
    const auto next = StartNode("-DKILN_GATED");
    kill(first->pid(), signal);
    compiler.Open();
    EXPECT_EQ(next->Result(), "7 compiled");
    EXPECT_EQ(StartNode("-DKILN_GATED")->Result(), Shared());
  }

  GatedCompiler compiler{sandbox};

 private:
  std::optional<RedisServer> server_;
  int nodes_ = 0;
};
INSTANTIATE_TEST_SUITE_P(Sharing, Cluster, testing::Values(Sharing::Folder, Sharing::Server),
                         [](const auto& test) { return test.index == 0 ? "Folder" : "Server"; });

TEST_P(Cluster, SixtyFourProcessesCompileOnceAndOtherKeysDoNotWait) {
  std::vector<std::unique_ptr<Job>> jobs(64);
  for (auto& job : jobs) job = StartNode("-DKILN_GATED");
  ASSERT_TRUE(Eventually([&] { return compiler.HasArrival(); }));
  EXPECT_EQ(StartNode("-DVALUE=8")->Result(), "8 compiled");
  compiler.Open();
  std::map<std::string, int> results;
  for (const auto& job : jobs) ++results[job->Result()];
  EXPECT_EQ(results, (std::map<std::string, int>{{"7 compiled", 1}, {Shared(), 63}}));
}

TEST_P(Cluster, CompilingProcessIsKilled) { ExpectNextGoesOnAfter(SIGKILL); }

TEST_P(Cluster, CompilingProcessIsStopped) { ExpectNextGoesOnAfter(SIGSTOP); }

}  // namespace
}  // namespace kiln::test
