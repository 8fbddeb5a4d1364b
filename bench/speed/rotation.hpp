#pragma once

#include "vendor.hpp"

namespace kiln::bench {

/// Copies of a problem's tensors, so many that a call finds none of its own in the cache. Borrows
/// the Handle and the vendor, which may be null.
class Rotation {
 public:
  /// Seconds for one call.
  using Timer = std::function<double()>;

  Rotation(const Handle& handle, const Vendor* vendor, const Problem& problem,
           const Operands& first);

  /// Each reading goes round the copies, for about this long. The timer must not outlive this.
  Timer TimerOf(const Call& call, void* workspace, double seconds) const;
  /// The quickest of `calls`, or nothing if none works.
  Call Quickest(const std::vector<Call>& calls, void* workspace) const;

 private:
  double SecondsOf(const std::function<void()>& enqueue) const;
  double RoughSeconds(const Call& call, void* workspace) const;

  const Handle& handle_;
  const Vendor* vendor_;
  Buffer memory_;
  std::vector<Operands> copies_;
};

}  // namespace kiln::bench
