#pragma once

#include "plan/repack.hpp"

namespace kiln::repack {

/// Each block of stride by stride pixels becomes the channels of one, which leaves a convolution
/// with no stride and no padding, and with channels enough for whole chunks.
std::optional<Repacked> WithSpaceToDepth(const Task& task);

}  // namespace kiln::repack
