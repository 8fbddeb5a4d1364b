#pragma once

// Copies with the channels last and aligned. A GEMM's channels are its k.

#include "plan/repack.hpp"

namespace kiln::repack {

bool HasAlignedChannels(const Tensor& tensor);

/// Replaces one tensor by such a copy, of that type.
void ToChannelsLast(const Task& task, int position, DataType type, Repacked& repacked);

/// Of a convolution, and of a GEMM. Nothing if no tensor stands to gain.
std::optional<Repacked> WithChannelsLast(const Task& task);
std::optional<Repacked> WithKLast(const Task& task);
/// For a depthwise layer with its channels last, whose neighbouring threads would otherwise read
/// weights that are a whole filter apart.
std::optional<Repacked> WithFiltersLast(const Task& task);

/// Both operands as bf16, which holds every 8-bit float exactly, and as a normal number.
Repacked Widened(const Task& task);

}  // namespace kiln::repack
