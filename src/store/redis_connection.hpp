#pragma once

#include "store/redis_url.hpp"
#include "store/socket.hpp"

#include <initializer_list>
#include <string>
#include <string_view>

namespace kiln {

using RedisCommand = std::initializer_list<std::string_view>;

struct RedisReply {
  enum class Kind { Nothing, Value, Refusal };

  Kind kind;
  std::string text;  ///< Empty for a number, which no caller needs.
};

/// A logged-in connection. After any call throws, it is of no more use. Not thread-safe.
///
/// hiredis encodes and parses. Its own sockets are not used: their time limit restarts with each
/// byte, and they raise SIGPIPE.
class RedisConnection {
 public:
  /// False in a build without hiredis, where every call throws.
  static bool IsBuiltIn();

  RedisConnection(const RedisUrl& url, Deadline deadline);

  /// For commands that give a single value, not an array.
  RedisReply Call(RedisCommand command, Deadline deadline);

  bool IsReusable() const { return socket_.IsQuiet(); }

 private:
  Socket socket_;
};

}  // namespace kiln
