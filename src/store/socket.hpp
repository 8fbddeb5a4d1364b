#pragma once

#include "store/posix.hpp"

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kiln {

using Deadline = std::chrono::steady_clock::time_point;

/// A TCP connection on which every call ends by a deadline, however slowly bytes come, and none
/// raises SIGPIPE. Failures throw Unavailable. Not thread-safe.
class Socket {
 public:
  Socket(const std::string& host, std::uint16_t port, Deadline deadline);

  void Send(std::string_view bytes, Deadline deadline);

  /// Fills the start of `buffer` with at least one byte, and says how many.
  std::size_t Receive(std::span<char> buffer, Deadline deadline);

  /// Whether the peer has neither hung up nor sent anything unasked.
  bool IsQuiet() const;

 private:
  std::optional<UnsharedDescriptor> descriptor_;
};

}  // namespace kiln
