#include "compiler/workers/channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>

namespace kiln {
namespace {

constexpr std::uint64_t kMaxMessageBytes = std::uint64_t{1} << 31;

bool ShouldRetry() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

bool Channel::Await(short event, Deadline deadline) const {
  using namespace std::chrono;
  for (auto now = steady_clock::now(); now < deadline; now = steady_clock::now()) {
    const auto wait = std::min<milliseconds>(ceil<milliseconds>(deadline - now), minutes(1));
    pollfd request{socket_.get(), event, 0};
    if (poll(&request, 1, static_cast<int>(wait.count())) > 0) return true;
  }
  return false;
}

bool Channel::Write(std::string_view bytes, Deadline deadline) {
  while (!bytes.empty() && Await(POLLOUT, deadline)) {
    const auto count = send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && !ShouldRetry()) break;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return bytes.empty();
}

bool Channel::Read(char* bytes, std::size_t size, Deadline deadline) {
  std::size_t filled = 0;
  while (filled < size && Await(POLLIN, deadline)) {
    const auto count = recv(socket_.get(), bytes + filled, size - filled, MSG_DONTWAIT);
    if (count == 0 || (count < 0 && !ShouldRetry())) break;
    filled += std::max<ssize_t>(count, 0);
  }
  return filled == size;
}

bool Channel::Send(std::string_view message, Deadline deadline) {
  const std::uint64_t size = message.size();
  return Write({reinterpret_cast<const char*>(&size), sizeof size}, deadline) &&
         Write(message, deadline);
}

std::optional<std::string> Channel::Receive(Deadline deadline) {
  std::uint64_t size = 0;
  if (!Read(reinterpret_cast<char*>(&size), sizeof size, deadline) || size > kMaxMessageBytes) {
    return std::nullopt;
  }
  std::string message(size, '\0');
  if (!Read(message.data(), size, deadline)) return std::nullopt;
  return message;
}

}  // namespace kiln
