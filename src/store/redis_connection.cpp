#include "store/redis_connection.hpp"

#include "store/entry.hpp"
#include "support/fail.hpp"

#if KILN_HAS_HIREDIS
#include <hiredis.h>
#endif

#include <memory>
#include <vector>

namespace kiln {

RedisConnection::RedisConnection(const RedisUrl& url, Deadline deadline)
    : socket_(url.host, url.port, deadline) {
  const auto require = [&](RedisCommand command, std::string_view what) {
    // The server's own words are left out, since they may quote the password.
    if (Call(command, deadline).kind != RedisReply::Kind::Value) {
      Fail(Status::Unavailable, "it refused the {}", what);
    }
  };
  if (!url.user.empty()) {
    require({"AUTH", url.user, url.password}, "user name or password");
  } else if (!url.password.empty()) {
    require({"AUTH", url.password}, "password");
  }
  if (url.database != 0) require({"SELECT", std::to_string(url.database)}, "database number");
}

bool RedisConnection::IsBuiltIn() { return KILN_HAS_HIREDIS != 0; }

#if KILN_HAS_HIREDIS

namespace {

constexpr std::size_t kChunkBytes = 64 * 1024;

[[noreturn]] void FailAsRubbish() { Fail(Status::Unavailable, "its reply makes no sense"); }

void SendCommand(Socket& socket, RedisCommand command, Deadline deadline) {
  std::vector<const char*> words;
  std::vector<std::size_t> sizes;
  for (const auto word : command) {
    words.push_back(std::to_address(word.begin()));
    sizes.push_back(word.size());
  }
  char* text = nullptr;
  const auto size =
      redisFormatCommandArgv(&text, static_cast<int>(words.size()), words.data(), sizes.data());
  if (size < 0) Fail(Status::OutOfMemory, "there is no memory for a command");
  const std::unique_ptr<char, decltype(&redisFreeCommand)> owner(text, redisFreeCommand);
  socket.Send({text, static_cast<std::size_t>(size)}, deadline);
}

RedisReply Convert(const redisReply& reply) {
  if (reply.type == REDIS_REPLY_NIL) return {RedisReply::Kind::Nothing, {}};
  return {reply.type == REDIS_REPLY_ERROR ? RedisReply::Kind::Refusal : RedisReply::Kind::Value,
          reply.str != nullptr ? std::string(reply.str, reply.len) : std::string()};
}

RedisReply ReceiveReply(Socket& socket, Deadline deadline) {
  const std::unique_ptr<redisReader, decltype(&redisReaderFree)> reader(redisReaderCreate(),
                                                                        redisReaderFree);
  if (!reader) Fail(Status::OutOfMemory, "there is no memory for a reply");
  std::vector<char> chunk(kChunkBytes);
  std::size_t allowance = 0;
  void* reply = nullptr;
  for (std::size_t received = 0; reply == nullptr;) {
    const std::size_t count = socket.Receive(chunk, deadline);
    if (received == 0) {
      // Arrays never reach hiredis, which allocates whatever length they state.
      if (std::string_view("$+-:").find(chunk[0]) == std::string_view::npos) FailAsRubbish();
      allowance = chunk[0] == '$' ? kMaxEntryBytes + kChunkBytes : kChunkBytes;
    }
    received += count;
    if (received > allowance || redisReaderFeed(reader.get(), chunk.data(), count) != REDIS_OK ||
        redisReaderGetReply(reader.get(), &reply) != REDIS_OK) {
      FailAsRubbish();
    }
  }
  const std::unique_ptr<void, decltype(&freeReplyObject)> owner(reply, freeReplyObject);
  return Convert(*static_cast<const redisReply*>(reply));
}

}  // namespace

RedisReply RedisConnection::Call(RedisCommand command, Deadline deadline) {
  SendCommand(socket_, command, deadline);
  return ReceiveReply(socket_, deadline);
}

#else

RedisReply RedisConnection::Call(RedisCommand /*command*/, Deadline /*deadline*/) {
  Fail(Status::Unavailable, "this kiln was built without hiredis");
}

#endif

}  // namespace kiln
