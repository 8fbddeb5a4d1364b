#pragma once

#include "python/handle.hpp"

#include <thread>

namespace kiln::python {

/// The scratch memory of one plan's executions. It needs the GIL.
class Workspaces {
 public:
  Workspaces(const TypedHandle& handle, std::size_t size_bytes)
      : handle_(handle.shared()), size_bytes_(size_bytes) {}
  Workspaces(Workspaces&&) = default;
  ~Workspaces();

  /// The address of the caller's `workspace`, or for None that of one which this keeps. The call's
  /// other arrays have been borrowed, so its stream is settled.
  void* For(nb::handle workspace, Call& call);

 private:
  void* AddressOfGiven(nb::handle workspace, Call& call) const;

  std::shared_ptr<const Handle> handle_;
  std::size_t size_bytes_;
  /// The kernels of two threads may interleave even on one stream.
  std::map<std::pair<void*, std::thread::id>, Buffer> by_stream_and_thread_;
};

}  // namespace kiln::python
