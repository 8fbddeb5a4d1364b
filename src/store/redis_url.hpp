#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kiln {

/// `redis://[[user]:password@]host[:port][/database]`
struct RedisUrl {
  std::string user;
  std::string password;
  std::string host;
  std::uint16_t port = 6379;
  unsigned database = 0;

  /// Throws InvalidArgument, or Unsupported for TLS. A password could be anywhere in a malformed
  /// URL, so the message quotes none of it.
  static RedisUrl Parse(std::string_view text);

  /// The URL with `***` for its password.
  std::string Redacted() const;
};

/// A form of any text that is safe to show: the redacted URL, or why the text is not one.
std::string DescribeRedisUrl(std::string_view text);

}  // namespace kiln
