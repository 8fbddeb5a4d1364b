#pragma once

#include "plan/plan.hpp"
#include "runtime/launcher.hpp"

#include <kiln/handle.hpp>

#include <array>
#include <optional>
#include <vector>

namespace kiln {

/// Device addresses. Those that the problem and the plan have no use for may be null.
struct Operands {
  std::array<void*, 3> tensors{};  ///< As in Problem::Tensors.
  void* workspace = nullptr;
  void* bias = nullptr;
  void* residual = nullptr;
};

/// The Handle's device, as the planner wants it described.
PlanOptions PlanOptionsFor(const Handle& handle);

std::vector<ProgramSpec> ProgramsOf(const Plan& plan);

/// A plan whose kernels are loaded. It launches on the stream that the Handle had when it was made,
/// and may outlive the Handle. Const members are thread-safe.
class Executable {
 public:
  /// Compiles what is missing, in parallel.
  Executable(const Handle& handle, Plan plan);
  /// Nothing, at once, unless the Handle has all its kernels loaded.
  static std::optional<Executable> IfLoaded(const Handle& handle, Plan plan);

  const Plan& plan() const { return plan_; }

  /// Queues every kernel, with no allocation or lookup. Throws InvalidArgument, and launches
  /// nothing, if an address that is needed is null or less aligned than the problem promised.
  void operator()(const Operands& operands) const;
  /// For addresses that have been checked.
  void LaunchUnchecked(const Operands& operands, Launcher& launcher) const;

 private:
  Executable(const Handle& handle, const std::vector<Program>& programs, Plan&& plan);

  std::shared_ptr<const detail::Queue> queue_;
  Plan plan_;
  std::vector<KernelInvoke> invokers_;
};

}  // namespace kiln
