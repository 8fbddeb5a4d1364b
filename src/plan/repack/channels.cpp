#include "plan/repack/channels.hpp"

#include "plan/repack/copy.hpp"
#include "problem/float8.hpp"
#include "problem/operands.hpp"

namespace kiln::repack {
namespace {

/// The elements of two neighbouring threads: at least what memory writes at once.
std::int64_t SectorOf(DataType copy) { return 2 * ChunkOf(copy); }

/// Whether the parts of backward data would each write a few bytes of every sector.
bool IsScattered(const Task& task) {
  return task.decomposition.parts.size() > 1 && !task.decomposition.has_gaps &&
         !IsChannelsLast(task.problem.Result()) && task.convolution()->axes.back().stride > 1 &&
         task.problem.Result().type == task.problem.OperandType();
}

/// A filter one tap wide reads only some inputs, and the others need no copy.
void SkipUnreadInputs(Convolution& convolution) {
  for (std::size_t dim = 2; ConvolutionAxis& axis : convolution.axes) {
    if (convolution.w.dims[dim] == 1 && axis.pad_before + axis.pad_after == 0) {
      convolution.x.dims[dim] = convolution.y.dims[dim];
      convolution.x.strides[dim] *= std::exchange(axis.stride, 1);
    }
    ++dim;
  }
}

/// Neighbouring threads read neighbouring pixels, and in pairs write whole sectors.
Contraction WalkOverChannels(DataType type, const Shape& source, const Shape& copy) {
  const std::int64_t chunk = ChunkOf(type);
  const std::int64_t sector = SectorOf(type);
  const std::int64_t channels = source.dims[1].number;
  const std::int64_t sectors = CeilDiv(channels, sector);
  Contraction walk;
  const bool is_padded = channels % sector != 0;
  if (is_padded) walk.bounds[0] = channels;
  const auto add_channels = [&](Role role, std::int64_t extent, std::int64_t step) {
    walk.dims.push_back(
        {role, Scalar(extent), {source.strides[1] * step, 0, step, is_padded ? step : 0}});
  };
  const auto add_dim = [&](std::size_t dim) {
    walk.dims.push_back({N, source.dims[dim], {source.strides[dim], 0, copy.strides[dim]}});
  };
  std::int64_t held = 4;
  while (sectors % held != 0) --held;
  const bool is_first_innermost = source.strides[0].Is(1);
  if (!is_first_innermost) add_dim(0);
  add_channels(N, sectors / held, held * sector);
  for (std::size_t dim = 2; dim < source.dims.size(); ++dim) add_dim(dim);
  if (is_first_innermost) add_dim(0);
  add_channels(N, sector / chunk, chunk);
  add_channels(M, held, sector);
  add_channels(M, chunk, 1);
  return walk;
}

/// For a source that has its channels last already. Neighbouring threads take neighbouring chunks.
Contraction WalkAlongChannels(DataType type, const Shape& source, const Shape& copy) {
  const std::int64_t chunk = ChunkOf(type);
  const std::int64_t channels = source.dims[1].number;
  const int bound_step = channels % chunk == 0 ? 0 : 1;
  Contraction walk{.bounds = {channels * bound_step}};
  for (std::size_t dim = 0; dim < source.dims.size(); ++dim) {
    if (dim != 1)
      walk.dims.push_back({N, source.dims[dim], {source.strides[dim], 0, copy.strides[dim]}});
  }
  walk.dims.push_back({N, Scalar(CeilDiv(channels, chunk)), {chunk, 0, chunk, chunk * bound_step}});
  walk.dims.push_back({M, Scalar(chunk), {1, 0, 1, bound_step}});
  return walk;
}

/// The quick pipelines' loads cannot stop part way.
bool IsWholeLoads(const Task& task, std::int64_t elements) {
  const int load_bytes = task.MayUseWgmma() ? TensorMap::kUnitBytes : kChunkBytes;
  return elements * BytesOf(task.problem.OperandType()) % load_bytes == 0;
}

/// Whether the quick pipelines can load a GEMM's operand, whose dim 1 is k. They transpose only
/// 16-bit types.
bool IsLoadable(const Task& task, const Tensor& matrix) {
  const auto is_along_dim_1 = [&](const Tensor& tensor) {
    return HasAlignedChannels(tensor) && IsWholeLoads(task, tensor.dims[1]);
  };
  return is_along_dim_1(matrix) || (BytesOf(matrix.type) == 2 && is_along_dim_1(Exchanged(matrix)));
}

void SwapFiltersAndChannels(Tensor& filter) { filter = WithDimsSwapped(filter, 0, 1); }

}  // namespace

bool HasAlignedChannels(const Tensor& tensor) {
  for (std::size_t dim = 0; dim < tensor.dims.size(); ++dim) {
    if (dim != 1 && tensor.dims[dim] > 1 &&
        tensor.strides[dim] * BytesOf(tensor.type) % kChunkBytes != 0)
      return false;
  }
  return IsChannelsLast(tensor) && tensor.alignment_bytes >= kChunkBytes;
}

void ToChannelsLast(const Task& task, int position, DataType type, Repacked& repacked) {
  Tensor& tensor = TensorAt(repacked.problem, position);
  Tensor source = Exchanged(tensor, IsMatrixA(task, position));
  // A matrix that serves the whole batch is copied once.
  const std::int64_t batch = source.dims[0];
  const bool is_shared = task.convolution() == nullptr && source.strides[0] == 0;
  if (is_shared) source.dims[0] = 1;

  std::vector<std::int64_t> padded = source.dims;
  padded[1] = RoundUp(padded[1], SectorOf(type));
  Tensor copy = Tensor::ChannelsLast(type, padded);
  const Shape shape = ShapeOf(task, copy, position);
  copy.dims[1] = source.dims[1];
  const auto walk = IsChannelsLast(source) ? WalkAlongChannels : WalkOverChannels;
  AddCopy(
      task, position, source, copy, [&](const Shape& own) { return walk(type, own, shape); },
      repacked);

  if (is_shared) std::tie(copy.dims[0], copy.strides[0]) = std::pair(batch, 0);
  tensor = Exchanged(copy, IsMatrixA(task, position));
}

std::optional<Repacked> WithKLast(const Task& task) {
  const auto& [a, b, c] = std::get<Gemm>(task.problem.operation);
  const std::int64_t k = b.dims[1];
  const std::array are_loadable{IsLoadable(task, Exchanged(a)), IsLoadable(task, b)};
  if (k < kFewestChannels || (are_loadable[0] && are_loadable[1])) return std::nullopt;

  // Both operands then need their copies' zeros. Scales and zero points describe only the true k.
  const bool pads_k = !IsWholeLoads(task, k) && task.problem.quantization.empty();
  Repacked repacked{task.problem, task.epilogue};
  for (const int position : {0, 1}) {
    if (pads_k || !are_loadable[position])
      ToChannelsLast(task, position, task.problem.Tensors()[position]->type, repacked);
  }
  if (pads_k) {
    auto& padded = std::get<Gemm>(repacked.problem.operation);
    padded.a.dims[2] = padded.b.dims[1] = RoundUp(k, ChunkOf(a.type));
  }
  return repacked;
}

Repacked Widened(const Task& task) {
  Repacked repacked{task.problem, task.epilogue};
  for (const int position : {0, 1}) ToChannelsLast(task, position, DataType::Bf16, repacked);
  return repacked;
}

std::optional<Repacked> WithChannelsLast(const Task& task) {
  if (task.convolution()->w.dims[1] < kFewestChannels) return std::nullopt;
  Repacked repacked{task.problem, task.epilogue};
  auto& convolution = std::get<Convolution>(repacked.problem.operation);
  for (const int position : {kFilter, kInput, kOutput}) {
    Tensor& tensor = TensorAt(repacked.problem, position);
    const bool is_result = position == task.problem.ResultIndex();
    // WGMMA cannot transpose f32, and backward data sums over the filters.
    const auto swap_if_summed = [&] {
      if (position == kFilter && tensor.type == DataType::F32 &&
          convolution.direction == Direction::BackwardData)
        SwapFiltersAndChannels(tensor);
    };
    swap_if_summed();
    if (!HasAlignedChannels(tensor) && (!is_result || IsScattered(task))) {
      if (position == kInput && !is_result) SkipUnreadInputs(convolution);
      ToChannelsLast(task, position, TypeOfCopy(task, position), repacked);
    }
    swap_if_summed();
  }
  if (repacked.copies.empty()) return std::nullopt;
  return repacked;
}

std::optional<Repacked> WithFiltersLast(const Task& task) {
  const Convolution& convolution = *task.convolution();
  if (task.SumsPixels() || !IsChannelsLast(task.problem.Result()) ||
      !task.problem.quantization.empty() || convolution.w.dims[0] < kFewestChannels ||
      convolution.w.strides[0] == 1)
    return std::nullopt;
  Repacked repacked{task.problem, task.epilogue};
  Tensor& filter = TensorAt(repacked.problem, kFilter);
  SwapFiltersAndChannels(filter);
  ToChannelsLast(task, kFilter, filter.type, repacked);
  SwapFiltersAndChannels(filter);
  return repacked;
}

}  // namespace kiln::repack
