#pragma once

#include "store/redis_connection.hpp"
#include "store/redis_url.hpp"

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace kiln {

/// A Redis or Valkey server. Thread-safe and cheap to copy: connections and the memory of failures
/// belong to the process, so a forked child starts afresh.
class Remote {
 public:
  /// Null, with one warning, if the URL is bad or the build has no hiredis. Does not connect.
  static std::shared_ptr<const Remote> For(std::string_view url);

  explicit Remote(RedisUrl url) : url_(std::move(url)) {}

  /// Nothing if the server refuses or fails, which costs one warning and at most two seconds. After
  /// a failure it is left alone for a while.
  std::optional<RedisReply> Call(RedisCommand command) const;

  /// The value of a name, if the server is well and has one.
  std::optional<std::string> Get(std::string_view name) const;

  /// The server's one warning.
  void Warn(std::string_view fault) const;

 private:
  RedisUrl url_;
};

}  // namespace kiln
