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
  TaskPool MakePool() const { return state_.MakePool(); }
  const auto& tuning_policy() const { return state_.tuning_policy; }
  std::shared_ptr<const detail::Queue> queue() const { return state_.kernels.queue(); }

  /// The Handle's one T, made at the first call from a Handle that stays valid as long as it does.
  template <typename T>
  T& specializer() const {
    struct Attached {
      explicit Attached(Handle::State& state) : alias(state), value(std::in_place, alias) {}
      Attached(const Attached&) = delete;
      Attached& operator=(const Attached&) = delete;
      ~Attached() {
        value.reset();
        alias.state_ = nullptr;
      }

      Handle alias;
      std::optional<T> value;
    };
    const std::scoped_lock lock(state_.mutex);
    if (!state_.specializer) state_.specializer = std::make_shared<Attached>(state_);
    return *static_cast<Attached*>(state_.specializer.get())->value;
  }

  /// Without waiting; nothing if it is not loaded yet.
  std::optional<Program> FindProgram(const ProgramSpec& spec) const {
    const auto found = state_.programs.Find(spec);
    return found ? std::optional(Program(found->loaded)) : std::nullopt;
  }

  static std::shared_ptr<const Binary> BinaryOf(const Program& program) {
    return program.Loaded().binary();
  }

  bool IsCapturing() const { return state_.device.IsCapturing(state_.kernels.queue()->stream); }
  float TimeMilliseconds(const std::function<void()>& enqueue) const {
    return state_.device.TimeMilliseconds(state_.kernels.queue()->stream, enqueue);
  }
  void CountSearch() const { ++state_.searches; }

 private:
  Handle::State& state_;
};

}  // namespace kiln
