#pragma once

// What the ways of repacking share. A position is that of a tensor in Problem::Tensors.

#include "plan/repack.hpp"
#include "plan/shape.hpp"

#include <functional>

namespace kiln::repack {

inline constexpr int kFilter = 0;
inline constexpr int kInput = 1;
inline constexpr int kOutput = 2;
/// The fewest channels that are worth a copy of their own.
inline constexpr std::int64_t kFewestChannels = 8;

/// The elements that a thread writes together: a chunk, or two of f32.
inline std::int64_t ChunkOf(DataType copy) { return std::max(8, kChunkBytes / BytesOf(copy)); }

/// Exchanges M and K of a GEMM's A, so that K stands where a convolution has its channels.
template <typename TensorOrShape>
TensorOrShape Exchanged(TensorOrShape tensor, bool is_wanted = true) {
  return is_wanted ? WithDimsSwapped(std::move(tensor), 1, 2) : tensor;
}

inline bool IsMatrixA(const Task& task, int position) {
  return task.convolution() == nullptr && position == 0;
}

Shape ShapeOf(const Task& task, const Tensor& tensor, int position);

/// A result's copy is kept in f32 if it has an epilogue ahead of it, so as to be rounded only once.
DataType TypeOfCopy(const Task& task, int position);

/// From the tensor's shape to a walk whose index map A is the tensor's, and Result the copy's.
/// Threads spread over N, and each takes all M.
using WalkBuilder = std::function<Contraction(const Shape& tensor)>;

void AddCopy(const Task& task, int position, const Tensor& tensor, const Tensor& copy,
             const WalkBuilder& build, Repacked& repacked);

}  // namespace kiln::repack
