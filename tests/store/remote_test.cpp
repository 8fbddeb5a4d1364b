#include "store/remote.hpp"
#include "common/redis_server.hpp"
#include "fixture.hpp"
#include "store/redis_url.hpp"

#include <array>

namespace kiln::test {
namespace {

TEST(RedisUrl, ReadsEachPart) {
  const auto url = RedisUrl::Parse(" REDIS://m%65:p%40%25ss:/#@x@cache.test:7000/3\r\n");
  EXPECT_EQ(url.user, "me");
  EXPECT_EQ(url.password, "p@%ss:/#@x");
  EXPECT_EQ(url.Redacted(), "redis://me:***@cache.test:7000/3");
  EXPECT_EQ(DescribeRedisUrl("redis://cache.test/"), "redis://cache.test:6379/0");
  EXPECT_EQ(DescribeRedisUrl("redis://secret@[::1]"), "redis://:***@[::1]:6379/0");
  EXPECT_EQ(DescribeRedisUrl("redis://:secret@[::1]:1"), "redis://:***@[::1]:1/0");
}

TEST(RedisUrl, NamesTheFaultButNeverThePassword) {
  for (const auto& [url, fault] : std::vector<std::pair<std::string, std::string>>{
           {"rediss://:secret@cache.test", "TLS"},
           {"me:secret@cache.test", "does not start with redis://"},
           {"redis://me:secret", "port"},
           {"redis://:secret", "host"},
           {"redis://:secret@", "host"},
           {"redis://:secret@cache.test:65536", "port"},
           {"redis://:secret%4@cache.test", "%25"},
           {"redis://:secret%-1@cache.test", "%25"},
           {"redis://cache.test?password=secret", "host"},
           {"redis://cache.test/0?password=secret", "database"}}) {
    EXPECT_THAT(DescribeRedisUrl(url), AllOf(HasSubstr(fault), Not(HasSubstr("secret")))) << url;
  }
}

TEST_F(StoreTest, BadUrlCostsOneWarningAndLeavesTheFolder) {
  settings.remote_cache = "rediss://:secret@cache.test";
  ExpectWorkGoesOn();
  EXPECT_EQ(Get(*Open(), Key(101)), "made");
  EXPECT_THAT(log.Messages(), ElementsAre(AllOf(HasSubstr("TLS"), Not(HasSubstr("secret")))));
}

class FaultyServerTest : public StoreTest {
 protected:
  void SetUp() override {
    if (!KILN_HAS_HIREDIS) GTEST_SKIP() << "built without hiredis";
  }

  // Has a child answer every request on `port` by calling `answer` with the connection.
  void Serve(const std::function<void(int)>& answer) {
    ASSERT_EQ(listen(port.socket.get(), 8), 0);
    mock.emplace([&] {
      std::array<char, 4096> request{};
      while (true) {
        const FileDescriptor peer(accept(port.socket.get(), nullptr, nullptr));
        connections.Add();
        while (recv(peer.get(), request.data(), request.size(), 0) > 0) answer(peer.get());
      }
    });
  }

  static bool Say(int peer, std::string_view text) {
    return send(peer, text.data(), text.size(), MSG_NOSIGNAL) > 0;
  }

  void ExpectOneQuietFailure(const std::string& fault, const std::string& host = "127.0.0.1") {
    const std::string address = fmt::format("{}:{}", host, port.number);
    settings.remote_cache = "redis://:secret@" + address;
    ExpectWorkGoesOn();
    EXPECT_EQ(Get(*Open(), Key(101)), "made");
    EXPECT_THAT(log.Messages(),
                ElementsAre(AllOf(HasSubstr(address), HasSubstr(fault), Not(HasSubstr("secret")))));
    EXPECT_LE(connections.value(), 1);
  }

  LoopbackPort port;
  Counter connections;
  std::optional<Child> mock;
};

TEST_F(FaultyServerTest, Down) { ExpectOneQuietFailure("refused"); }

TEST_F(FaultyServerTest, NameUnknown) { ExpectOneQuietFailure("unknown", "unknown.test"); }

TEST_F(FaultyServerTest, NameServerStalls) {
  ExpectInChild([&] { ExpectOneQuietFailure("too long", kStalledHost); });
}

TEST_F(FaultyServerTest, Silent) {
  Serve([](int) {});
  ExpectOneQuietFailure("timed out");
}

TEST_F(FaultyServerTest, Trickles) {
  Serve([](int peer) {
    Say(peer, "$100000\r\n");
    while (Say(peer, "x")) std::this_thread::sleep_for(20ms);
  });
  ExpectOneQuietFailure("timed out");
}

TEST_F(FaultyServerTest, AlwaysAnswersJustInTime) {
  Serve([first = true](int peer) mutable {
    if (!std::exchange(first, false)) std::this_thread::sleep_for(600ms);
    Say(peer, "+OK\r\n");
  });
  settings.remote_cache = fmt::format("redis://:secret@127.0.0.1:{}", port.number);
  for (int i = 0; i < 100; ++i) Open()->Put(Key(i), "blob");
  ExpectOneWarning("too slowly");
}

TEST_F(FaultyServerTest, HangsUpDuringALargeWrite) {
  Serve([](int peer) { shutdown(peer, SHUT_RDWR); });
  settings.remote_cache = fmt::format("redis://127.0.0.1:{}", port.number);
  Open()->Put(Key(1), Noise(8 << 20));
  ExpectOneWarning(*settings.remote_cache);
}

class RubbishTest : public FaultyServerTest, public testing::WithParamInterface<std::string> {};

TEST_P(RubbishTest, CostsOneWarning) {
  Serve([first = true](int peer) mutable {
    Say(peer, std::exchange(first, false) ? "+OK\r\n" : GetParam());
  });
  ExpectOneQuietFailure("has a fault");
}

INSTANTIATE_TEST_SUITE_P(Replies, RubbishTest,
                         testing::Values("HTTP/1.1 400 Bad Request\r\n\r\n", "*2000000000\r\n",
                                         "$-7\r\n", "$99999999999999999999999\r\n", ":x\r\n",
                                         ":1\r\n", "$7\r\nrubbish\r\n", "$-1\r\n",
                                         "-ERR you said secret\r\n",
                                         "+" + std::string(100'000, 'x')));

class RemoteTest : public FaultyServerTest {
 protected:
  void SetUp() override {
    FaultyServerTest::SetUp();
    if (!RedisServer::IsInstalled()) GTEST_SKIP() << "no redis-server or valkey-server";
    settings.remote_cache = server.emplace("s3cret%@/").Url();
  }

  // A machine that shares the server and has no folder.
  std::shared_ptr<Store> Elsewhere() const {
    return Store::For({.cache_dir = "", .remote_cache = settings.remote_cache});
  }

  std::optional<RedisServer> server;
};

TEST_F(RemoteTest, AcceptedBlobIsCopiedToTheFolder) {
  const std::string blob = Noise(1 << 20);
  Elsewhere()->Put(Key(1), blob);
  EXPECT_EQ(Open()->Find(Key(1), [](std::string_view) { return false; }), std::nullopt);
  EXPECT_EQ(Get(*Open(), Key(1), Store::Reach::ThisMachine), std::nullopt);

  Open()->Put(Key(1), "one that the driver rejects", Store::Reach::ThisMachine);
  const auto is_right = [&](std::string_view offered) { return offered == blob; };
  EXPECT_EQ(Open()->Find(Key(1), is_right), Store::Tier::Remote);
  EXPECT_EQ(Open()->Find(Key(1), is_right), Store::Tier::Folder);
  EXPECT_THAT(log.Messages(), IsEmpty());
}

TEST_F(RemoteTest, DamagedValueIsRebuilt) {
  server->Run({"SET", "kiln:v1:entry:" + Key(101).Hex(), "rubbish"});
  ExpectWorkGoesOn();
  EXPECT_EQ(Get(*Elsewhere(), Key(101)), "made");
  ExpectOneWarning("damaged");
}

TEST_F(RemoteTest, WrongPasswordIsNotLogged) {
  settings.remote_cache = fmt::format("redis://:guess@127.0.0.1:{}", server->port());
  ExpectWorkGoesOn();
  EXPECT_THAT(log.Messages(),
              ElementsAre(AllOf(HasSubstr("refused the password"), Not(HasSubstr("guess")))));
}

TEST_F(RemoteTest, ReadOnlyUserOfANamedHostAndDatabaseGetsHits) {
  *settings.remote_cache += "/2";
  Elsewhere()->Put(Key(1), "blob");
  EXPECT_EQ(server->Run({"-n", "2", "DBSIZE"}), "1");
  server->Run({"ACL", "SETUSER", "reader", "on", ">word", "~kiln:*", "+get", "+select"});
  settings.remote_cache = fmt::format("redis://reader:word@{}:{}/2", kLoopbackHost, server->port());
  ExpectWorkGoesOn();
  EXPECT_EQ(Get(*Open(), Key(1)), "blob");
  ExpectOneWarning("refused SET");
}

TEST_F(RemoteTest, ConnectionIsReusedReplacedAndNeverInherited) {
  const auto store = Elsewhere();
  // In a child, which has none of the connections that other tests have left idle.
  ExpectInChild([&] {
    const auto descriptors = OpenDescriptors();
    for (int i = 0; i < 100; ++i) GetOrMake(*store, Key(i), [] { return "blob"; });
    EXPECT_EQ(OpenDescriptors(), descriptors + 1);
    ExpectInChild([&] {
      EXPECT_EQ(OpenDescriptors(), descriptors);
      EXPECT_EQ(Get(*store, Key(1)), "blob");
    });

    server->Run({"CLIENT", "KILL", "TYPE", "normal"});
    EXPECT_EQ(Get(*store, Key(1)), "blob");
    EXPECT_THAT(log.Messages(), IsEmpty());
  });
}

TEST_F(RemoteTest, Version1SampleOpens) {
  const std::string hex = "6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b";
  const std::string entry = ReadFile(Sample("v1/folder/store-v1/6b") / (hex + ".entry"), 1000);
  ASSERT_TRUE(Remote::For(server->Url())->Call({"SET", "kiln:v1:entry:" + hex, entry}));
  EXPECT_EQ(Get(*Elsewhere(), Key(1)), "the blob of key 1");
}

TEST_F(RemoteTest, ServerIsUsedAgainAfterARest) {
  const auto store = Elsewhere();
  store->Put(Key(1), "blob");
  kill(server->pid(), SIGSTOP);
  EXPECT_EQ(Get(*store, Key(1)), std::nullopt);
  kill(server->pid(), SIGCONT);
  EXPECT_EQ(Get(*store, Key(1)), std::nullopt);
  EXPECT_TRUE(Eventually([&] { return Get(*store, Key(1)) == "blob"; }));
  ExpectOneWarning("timed out");
}

TEST_F(StoreTest, BuildWithoutHiredisSaysSo) {
  if (KILN_HAS_HIREDIS) GTEST_SKIP() << "built with hiredis";
  const LoopbackPort port;
  settings.remote_cache = fmt::format("redis://127.0.0.1:{}", port.number);
  ExpectWorkGoesOn();
  ExpectOneWarning("without hiredis");
}

}  // namespace
}  // namespace kiln::test
