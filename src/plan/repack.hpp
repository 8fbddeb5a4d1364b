#pragma once

// Some problems are quicker on copies of their tensors, in the workspace and in another layout.

#include "plan/task.hpp"

namespace kiln {

/// A tensor's stand-in.
struct Copy {
  int tensor;  ///< Its position in Problem::Tensors.
  std::int64_t bytes;
  PlannedKernel kernel;  ///< Fills it or, for the result, empties it.
};

struct Repacked {
  Problem problem;            ///< With the copies in place of their tensors.
  ParsedExpression epilogue;  ///< None if the result has a copy, whose kernel then applies it.
  std::vector<Copy> copies{};
};

/// Nothing unless the task allows it and stands to gain.
std::optional<Repacked> TryToRepack(const Task& task, Repack repack);

/// Whether the default may repack so. The search tries it in any case.
bool RepaysCopies(const Task& task, Repack repack, std::span<const Copy> copies);
bool MayRepayCopiesAtAnotherSize(const Task& task, Repack repack, std::span<const Copy> copies);

/// Such a copy is only for the direct pipeline.
inline bool PutsFiltersLast(const Task& task, Repack repack) {
  return repack == Repack::Channels && task.IsDepthwise();
}

}  // namespace kiln
