#include "store/remote.hpp"

#include "support/digest.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

namespace kiln {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kCallLimit = 2s;  // Name look-up, connecting and logging in included.
constexpr std::chrono::seconds kFirstRest = 5s;
constexpr std::chrono::seconds kLongestRest = 5min;
constexpr std::size_t kMaxIdleConnections = 4;
constexpr std::size_t kMaxQuotedBytes = 200;

// A server that always answers just in time would cost more than compiling does.
constexpr auto kSlowCall = 500ms;
constexpr int kMaxSlowCallsInARow = 3;

// What this process has and knows of one server.
class Server {
 public:
  bool IsResting() {
    const std::scoped_lock lock(mutex_);
    return Clock::now() < rest_until_;
  }

  // Null if there is none. The server may have dropped a connection while it lay idle.
  std::unique_ptr<RedisConnection> TakeIdleConnection() {
    const std::scoped_lock lock(mutex_);
    std::erase_if(idle_, [](const auto& connection) { return !connection->IsReusable(); });
    if (idle_.empty()) return nullptr;
    auto connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  // Throws if the server has been slow too often.
  void NoteAnswer(std::unique_ptr<RedisConnection> connection, Clock::duration time) {
    const std::scoped_lock lock(mutex_);
    slow_calls_ = time > kSlowCall ? slow_calls_ + 1 : 0;
    if (slow_calls_ >= kMaxSlowCallsInARow) Fail(Status::Unavailable, "it answers too slowly");
    if (slow_calls_ == 0) next_rest_ = kFirstRest;
    if (idle_.size() < kMaxIdleConnections) idle_.push_back(std::move(connection));
  }

  void NoteFailure() {
    const std::scoped_lock lock(mutex_);
    idle_.clear();
    if (Clock::now() < rest_until_) return;  // Another thread met the same failure.
    rest_until_ = Clock::now() + next_rest_;
    next_rest_ = std::min(2 * next_rest_, kLongestRest);
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<RedisConnection>> idle_;
  Clock::time_point rest_until_;
  std::chrono::seconds next_rest_ = kFirstRest;
  int slow_calls_ = 0;
};

Server& ServerAt(const RedisUrl& url) {
  struct Servers {
    std::mutex mutex;
    std::map<std::pair<std::string, std::string>, Server> by_url_and_password;
  };
  auto& servers = PerProcess<Servers>();
  const std::scoped_lock lock(servers.mutex);
  return servers.by_url_and_password[{url.Redacted(), url.password}];
}

// A server's words, made fit for the log.
std::string Quote(std::string text, const RedisUrl& url) {
  if (!url.password.empty()) text = ReplaceAll(std::move(text), url.password, "***");
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, '?');
  return text.substr(0, kMaxQuotedBytes);
}

}  // namespace

std::shared_ptr<const Remote> Remote::For(std::string_view url) {
  try {
    auto remote = std::make_shared<Remote>(RedisUrl::Parse(url));
    if (RedisConnection::IsBuiltIn()) return remote;
    remote->Warn("this kiln was built without hiredis");
  } catch (const Error& error) {
    WarnOnce("remote " + Digest::Of(url).Hex(), "going on without a remote cache: {}",
             error.what());
  }
  return nullptr;
}

std::optional<RedisReply> Remote::Call(RedisCommand command) const {
  Server& server = ServerAt(url_);
  if (server.IsResting()) return std::nullopt;
  try {
    const auto start = Clock::now();
    auto connection = server.TakeIdleConnection();
    if (!connection) connection = std::make_unique<RedisConnection>(url_, start + kCallLimit);
    RedisReply reply = connection->Call(command, start + kCallLimit);
    server.NoteAnswer(std::move(connection), Clock::now() - start);
    if (reply.kind != RedisReply::Kind::Refusal) return reply;
    // No rest for this: a server that is full or read-only still serves hits.
    Warn(fmt::format("it refused {}: {}", *command.begin(), Quote(std::move(reply.text), url_)));
  } catch (const std::exception& error) {
    server.NoteFailure();
    Warn(error.what());
  }
  return std::nullopt;
}

std::optional<std::string> Remote::Get(std::string_view name) const {
  auto reply = Call({"GET", name});
  if (!reply || reply->kind != RedisReply::Kind::Value) return std::nullopt;
  return std::move(reply->text);
}

void Remote::Warn(std::string_view fault) const {
  const std::string name = url_.Redacted();
  WarnOnce("remote " + name,
           "the remote cache {} has a fault, so kernels may be compiled again: {}", name, fault);
}

}  // namespace kiln
