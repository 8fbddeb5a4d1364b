#pragma once

#include "compiler/binary.hpp"
#include "device/device.hpp"
#include "support/process.hpp"

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace kiln::detail {

/// A kernel of a loaded program, with all that a launch is checked against.
struct Function {
  LoadedProgram& program;
  const KernelInfo& info;
  std::string name;
  EntryPoint entry;
  std::vector<std::size_t> argument_sizes;
};

/// A binary on a device. Thread-safe.
class LoadedProgram : public std::enable_shared_from_this<LoadedProgram> {
 public:
  /// Handles that load the same code with the same `params` on one device get the same program.
  static std::shared_ptr<LoadedProgram> Share(Device& device, std::shared_ptr<const Binary> binary,
                                              const std::string& params);

  LoadedProgram(Device& device, std::shared_ptr<const Binary> binary);
  ~LoadedProgram();

  Device& device() const { return device_; }
  const std::shared_ptr<const Binary>& binary() const { return binary_; }

  /// The result keeps this program loaded.
  std::shared_ptr<const Function> GetFunction(std::string_view kernel_name);

  /// Whether it stays loaded until the process ends.
  bool IsKept() const { return is_kept_.load(std::memory_order_relaxed); }

  /// A graph does not keep its kernels' module, and kiln cannot see it end, so a program that is
  /// captured is kept. So are a few that are launched often, which then need not ask the driver.
  void NoteLaunch(void* stream);
  /// For a process that limits its programs.
  static void KeepOnlyCaptured();

  /// Throws in a process that inherited this through a fork.
  void RefuseIfInherited() const;

 private:
  ProcessMark mark_;
  Device& device_;
  std::shared_ptr<const Binary> binary_;
  std::unique_ptr<Module> module_;
  std::atomic<bool> is_kept_{false};
  std::atomic<unsigned> launches_{0};
  std::mutex mutex_;
  std::map<std::string, Function, std::less<>> functions_;
};

[[noreturn]] void FailAfterFork();

inline void LoadedProgram::RefuseIfInherited() const {
  if (mark_.IsInherited()) [[unlikely]] {
    FailAfterFork();
  }
}

}  // namespace kiln::detail
