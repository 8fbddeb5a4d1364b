#include "tuning/scratch.hpp"

#include "runtime/handle_access.hpp"

#include <kiln/error.hpp>

#include <algorithm>
#include <vector>

namespace kiln {

void Fill(const Handle& handle, void* device, std::size_t bytes, unsigned char value) {
  constexpr std::size_t kSeedBytes = 64 << 10;
  const std::vector<unsigned char> seed(std::min(bytes, kSeedBytes), value);
  handle.WriteTo(seed.data(), device, seed.size());
  for (std::size_t done = seed.size(); done < bytes; done *= 2) {
    handle.Copy(device, static_cast<char*>(device) + done, std::min(done, bytes - done));
  }
}

bool IsAllPoison(std::span<const unsigned char> bytes) {
  return std::ranges::count(bytes, kPoisonByte) == std::ssize(bytes);
}

void* SharedWorkspace::Reserve(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  const std::size_t with_guard = std::max(bytes, bytes + kGuardBytes);
  if (buffer_.size_bytes() >= with_guard) return buffer_.get();
  buffer_.reset();
  try {
    buffer_ = handle_.Create(with_guard);
  } catch (const Error&) {
    least_refused_bytes_ = std::min(bytes, least_refused_bytes_.value_or(bytes));
    throw;
  }
  return buffer_.get();
}

void* SharedWorkspace::Poisoned(std::size_t bytes) {
  void* workspace = Reserve(bytes);
  if (workspace != nullptr) Fill(handle_, workspace, bytes + kGuardBytes);
  return workspace;
}

bool SharedWorkspace::IsGuardIntact(std::size_t bytes) const {
  if (bytes == 0) return true;
  std::vector<unsigned char> guard(kGuardBytes);
  handle_.ReadTo(guard.data(), static_cast<char*>(buffer_.get()) + bytes, guard.size());
  return IsAllPoison(guard);
}

double MeanMilliseconds(const Handle& handle, int calls, const std::function<void()>& enqueue) {
  const auto batch = [&] {
    for (int call = 0; call < calls; ++call) enqueue();
  };
  return HandleAccess(handle).TimeMilliseconds(batch) / static_cast<double>(calls);
}

}  // namespace kiln
