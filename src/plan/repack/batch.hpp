#pragma once

#include "plan/repack.hpp"

namespace kiln::repack {

/// The images that a copy has room for come in multiples of this: one cache line of f32.
inline constexpr std::int64_t kImagesInLine = 32;

/// Backward weights on operands whose batch is last. Of all that it sums over, only the batch stays
/// aligned from one tap to the next.
std::optional<Repacked> WithBatchLast(const Task& task);

}  // namespace kiln::repack
