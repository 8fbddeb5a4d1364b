#pragma once

#include "runtime/handle_state.hpp"

namespace kiln {

/// What the layers above need of a Handle beyond its public members. It borrows the Handle.
class HandleAccess {
 public:
  explicit HandleAccess(const Handle& handle) : state_(handle.Use()) {}

  /// They have been through WithEnvironment.
  const Settings& settings() const { return state_.programs.settings(); }
  ProgramCache& programs() const { return state_.programs; }
  TaskPool& background() const { return state_.Background(); }
  const auto& tuning_policy() const { return state_.tuning_policy; }

  bool IsCapturing() const { return state_.device.IsCapturing(state_.kernels.queue()->stream); }
  float TimeMilliseconds(const std::function<void()>& enqueue) const {
    return state_.device.TimeMilliseconds(state_.kernels.queue()->stream, enqueue);
  }
  void CountSearch() const { ++state_.searches; }

 private:
  Handle::State& state_;
};

}  // namespace kiln
