#pragma once

#include "plan/task.hpp"

#include <memory>

namespace kiln {

/// One kind of kernel, for one Task, which it borrows. The Planner sees to Tuning::repack, and to
/// the elements that belong to no part.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// What its tunings may start with.
  virtual std::vector<std::string> InstructionNames() const = 0;
  /// For a tuning with one of those, and with a split that is in range.
  virtual std::optional<std::string> WhyInvalid(const Tuning& tuning) const = 0;
  /// For a valid tuning.
  virtual std::vector<PlannedKernel> Kernels(const Tuning& tuning) const = 0;

  /// As Planner::DefaultTunings. With none, this is no strategy to take untuned.
  virtual std::vector<Tuning> Defaults() const = 0;
  /// One of those, with the split that this size wants.
  virtual Tuning Choose(const std::vector<Tuning>& defaults) const = 0;
  /// Valid tunings, the most promising first.
  virtual std::vector<Tuning> Space() const = 0;
};

/// Threads stage tiles in LDS. It takes every problem on every target.
std::unique_ptr<Strategy> MakeTiled(const Task& task);
/// WGMMA fed by TMA. Null unless the target has those for the operands' type.
std::unique_ptr<Strategy> MakeStreamed(const Task& task);
/// No tiles: each thread reads what its own few results need. Null unless the groups are narrow.
std::unique_ptr<Strategy> MakeDirect(const Task& task);

}  // namespace kiln
