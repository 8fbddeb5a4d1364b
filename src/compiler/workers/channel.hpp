#pragma once

#include "support/files.hpp"

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace kiln {

/// Whole messages over a stream socket.
class Channel {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  explicit Channel(FileDescriptor socket) : socket_(std::move(socket)) {}

  /// These give up when the other end closes, or at the deadline.
  bool Send(std::string_view message, Deadline deadline);
  std::optional<std::string> Receive(Deadline deadline);

 private:
  bool Await(short event, Deadline deadline) const;
  bool Write(std::string_view bytes, Deadline deadline);
  bool Read(char* bytes, std::size_t size, Deadline deadline);

  FileDescriptor socket_;
};

}  // namespace kiln
