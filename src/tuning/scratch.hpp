#pragma once

// Device memory and time, as trials use them.

#include <kiln/handle.hpp>

#include <cstddef>
#include <functional>
#include <optional>
#include <span>

namespace kiln {

/// A NaN in every floating-point type.
inline constexpr unsigned char kPoisonByte = 0xFF;

inline constexpr std::size_t kGuardBytes = 4096;

void Fill(const Handle& handle, void* device, std::size_t bytes, unsigned char value = kPoisonByte);
bool IsAllPoison(std::span<const unsigned char> bytes);

/// One buffer that grows to serve each candidate in turn. It borrows the Handle.
class SharedWorkspace {
 public:
  explicit SharedWorkspace(const Handle& handle) : handle_(handle) {}

  /// Null for no bytes. Throws OutOfMemory.
  void* Reserve(std::size_t bytes);
  /// Also poisons them, and a guard zone after them.
  void* Poisoned(std::size_t bytes);
  bool IsGuardIntact(std::size_t bytes) const;

  std::optional<std::size_t> least_refused_bytes() const { return least_refused_bytes_; }

 private:
  const Handle& handle_;
  Buffer buffer_;
  std::optional<std::size_t> least_refused_bytes_;
};

/// The device's time for each of `calls` of `enqueue`, back to back.
double MeanMilliseconds(const Handle& handle, int calls, const std::function<void()>& enqueue);

}  // namespace kiln
