#pragma once

// Faults of file systems and networks, put between the store and the C library by the linker.

#include <atomic>

namespace kiln::test {

/// The error codes are errno values; zero lets the call through.
struct Faults {
  std::atomic<int> flock_error{0};
  std::atomic<int> statx_error{0};
  std::atomic<int> unlink_error{0};
  std::atomic<int> write_error{0};  ///< For regular files, after half of the bytes.
  std::atomic<int> close_error{0};  ///< For files open for writing, as NFS reports a full disk.
  std::atomic<bool> renames_are_hidden{false};

  /// SIGKILL comes just before this many more calls on files, and writes go in pieces until then.
  std::atomic<int> calls_until_kill{0};

  void Clear() {
    flock_error = statx_error = unlink_error = write_error = close_error = 0;
    renames_are_hidden = false;
  }
};

inline Faults faults;

/// Host names that never reach a name server.
inline constexpr const char* kLoopbackHost = "loopback.test";
inline constexpr const char* kStalledHost = "stalled.test";

}  // namespace kiln::test
