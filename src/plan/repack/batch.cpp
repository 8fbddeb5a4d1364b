#include "plan/repack/batch.hpp"

#include "plan/repack/copy.hpp"
#include "problem/operands.hpp"

#include <numeric>

namespace kiln::repack {
namespace {

/// Pairs of threads each write one line, and neighbouring pairs read neighbouring elements.
Contraction WalkOverBatch(const std::vector<int>& order, const Shape& source, const Shape& copy) {
  const std::int64_t chunk = ChunkOf(DataType::F32);
  Contraction walk{.bounds = {source.dims[0]}};
  const auto add_images = [&](Role role, Scalar extent, std::int64_t step) {
    walk.dims.push_back({role, extent, {source.strides[0] * step, 0, step, step}});
  };
  add_images(N, CeilDiv(source.dims[0], Scalar(kImagesInLine)), kImagesInLine);
  for (const int dim : order) {
    if (dim != 0)
      walk.dims.push_back({N, source.dims[dim], {source.strides[dim], 0, copy.strides[dim]}});
  }
  add_images(N, 2, chunk);
  add_images(M, kImagesInLine / (2 * chunk), 2 * chunk);
  add_images(M, chunk, 1);
  return walk;
}

void ToBatchLast(const Task& task, int position, Repacked& repacked) {
  Tensor& tensor = TensorAt(repacked.problem, position);
  std::vector<int> order(tensor.dims.size());
  std::iota(order.begin(), order.end(), 1);
  if (IsChannelsLast(tensor)) std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  order.back() = 0;

  std::vector<std::int64_t> padded = tensor.dims;
  padded[0] = RoundUp(padded[0], kImagesInLine);
  Tensor copy = Tensor::Packed(tensor.type, padded, order);
  copy.dims[0] = tensor.dims[0];
  const Shape shape = ShapeOf(task, copy, position);
  AddCopy(
      task, position, tensor, copy,
      [&](const Shape& own) { return WalkOverBatch(order, own, shape); }, repacked);
  tensor = copy;
}

}  // namespace

std::optional<Repacked> WithBatchLast(const Task& task) {
  const Convolution& convolution = *task.convolution();
  if (task.Taps() == 1 || convolution.groups > 1 || convolution.x.dims[0] < 2 ||
      convolution.w.dims[1] < kFewestChannels)
    return std::nullopt;
  Repacked repacked{task.problem, task.epilogue};
  for (const int position : {kInput, kOutput}) ToBatchLast(task, position, repacked);
  return repacked;
}

}  // namespace kiln::repack
