#pragma once

// Facts about this process, and state that must not cross a fork.

#include <atomic>
#include <optional>
#include <string>

namespace kiln {

/// The variable's value; nothing if it is unset or empty.
std::optional<std::string> GetEnvironment(const char* name);

/// The cores that this process may use, by its affinity mask and its cgroup's quota.
unsigned UsableCores();

/// Remembers which process made an object. A forked child has the object's memory but not the
/// threads that may hold its locks, so the child must neither use nor destroy it.
class ProcessMark {
 public:
  ProcessMark();

  bool IsInherited() const { return forks_ != fork_count.load(std::memory_order_relaxed); }

 private:
  static constinit std::atomic<unsigned> fork_count;
  unsigned forks_;
};

/// Leaves an inherited object as it is, and reachable for leak checkers.
void Abandon(const void* object) noexcept;

/// The process's one T. It is never destroyed, so it is safe to use during exit, and a forked child
/// gets a new one. Racing threads may each construct a T; only one is kept.
template <typename T>
T& PerProcess() {
  struct Instance {
    Instance* inherited;  // Stays reachable, for leak checkers.
    ProcessMark mark;
    T value;
  };
  static constinit std::atomic<Instance*> current{nullptr};
  Instance* instance = current.load();
  if (instance != nullptr && !instance->mark.IsInherited()) return instance->value;
  auto* fresh = new Instance{instance, {}, {}};
  if (current.compare_exchange_strong(instance, fresh)) return fresh->value;
  delete fresh;
  return instance->value;
}

}  // namespace kiln
