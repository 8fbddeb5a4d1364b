#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

namespace kiln {

/// A holder that shows no sign of life for this long loses its lease.
inline constexpr std::chrono::seconds kLeaseTime{5};

/// One tier's way to agree on who produces a key. It only saves work: correctness never rests on
/// it. Destroying a held lease releases it. No member throws.
class Lease {
 public:
  enum class State {
    Held,         ///< By the caller.
    Busy,         ///< Another holds it; try again.
    Released,     ///< The holder that the caller waited for has finished, well or badly.
    Unavailable,  ///< The tier is faulty, and has warned of it.
  };

  virtual ~Lease() = default;

  virtual State TryAcquire() = 0;
  virtual void Renew() = 0;
};

/// The leases on a key, renewed in the background until this is destroyed. A forked child's copy
/// holds nothing.
class Claim {
 public:
  Claim();
  Claim(Claim&& other) noexcept;
  Claim& operator=(Claim other) noexcept;
  ~Claim();

  /// Takes `leases` in order; see Store::ClaimKey.
  static Claim Acquire(std::vector<std::unique_ptr<Lease>> leases, std::chrono::seconds limit,
                       const std::function<bool()>& is_done);

  /// Whether others are being made to wait. Work that is not done is the caller's either way.
  bool IsHeld() const { return !held_.empty(); }

 private:
  class Heartbeat;
  std::vector<std::unique_ptr<Heartbeat>> held_;
};

}  // namespace kiln
