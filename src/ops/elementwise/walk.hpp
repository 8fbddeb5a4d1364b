#pragma once

#include "ops/elementwise/programs.hpp"

namespace kiln {

/// How batch norm's kernels are to go through some tensors.
struct WalkPlan {
  /// Throws for tensors that they cannot go through.
  WalkPlan(const TensorTriple& tensors, std::int64_t summing_groups);

  /// Of the kernel with this name and the walk's width.
  KernelInvoke Bind(const Handle& handle, const Program& program, std::string_view kernel,
                    const kiln_kernels::Walk& walk) const;
  std::size_t PairBytes() const;

  std::int64_t channels = 0;
  int width = 1;
  kiln_kernels::Walk summing{};  ///< In few bands, since each costs a pair for every column.
  kiln_kernels::Walk mapping{};  ///< In many, which keeps every compute unit busy to the end.

  /// For tensors so small that a group can take whole channels.
  struct Whole {
    kiln_kernels::Walk walk;
    std::string_view kernel;
    int group_size;
  };
  std::optional<Whole> whole;
};

}  // namespace kiln
