#include "plan/repack.hpp"

#include "plan/epilogue.hpp"
#include "plan/kernels.hpp"
#include "plan/shape.hpp"
#include "problem/float8.hpp"
#include "problem/operands.hpp"

#include <algorithm>
#include <numeric>

namespace kiln {
namespace {

constexpr int kFilter = 0;
constexpr int kInput = 1;
constexpr int kOutput = 2;
/// The fewest channels that are worth a copy of their own.
constexpr std::int64_t kFewestChannels = 8;
/// About where WGMMA saves as much time over mma.sync as a copy of f32 takes.
constexpr double kFewestFlopsPerCopiedByte = 200;
/// The same for a GEMM of 8 bits, from the published rates of MI300X and H100.
constexpr double kFewestFlopsPerTransposedByte = 1000;

/// The elements that a thread writes together: a chunk, or two of f32.
std::int64_t ChunkOf(DataType copy) { return std::max(8, kChunkBytes / BytesOf(copy)); }
/// Those of two neighbouring threads: at least what memory writes at once.
std::int64_t SectorOf(DataType copy) { return 2 * ChunkOf(copy); }

/// Exchanges M and K of a GEMM's A, so that K stands where a convolution has its channels.
template <typename TensorOrShape>
TensorOrShape Exchanged(TensorOrShape tensor, bool is_wanted = true) {
  if (!is_wanted) return tensor;
  std::swap(tensor.dims[1], tensor.dims[2]);
  std::swap(tensor.strides[1], tensor.strides[2]);
  return tensor;
}

bool IsMatrixA(const Task& task, int position) {
  return task.convolution() == nullptr && position == 0;
}

Shape ShapeOf(const Task& task, const Tensor& tensor, int position) {
  const bool specializes = task.options.specializes;
  if (task.convolution() != nullptr)
    return position == kFilter ? Shape(tensor) : ImageShape(tensor, specializes);
  if (IsMatrixA(task, position)) return Exchanged(MatrixShape(Exchanged(tensor), specializes));
  Shape shape(tensor);
  shape.dims[0].varies = !specializes && tensor.dims[0] > 1;
  return shape;
}

/// A result's copy is kept in f32 if it has an epilogue ahead of it, so as to be rounded only once.
DataType TypeOfCopy(const Task& task, int position) {
  const bool is_unfinished =
      position == task.problem.ResultIndex() && !task.epilogue.formula.IsAccumulator();
  return is_unfinished ? DataType::F32 : task.problem.Tensors()[position]->type;
}

/// From the tensor's shape to a walk whose index map A is the tensor's, and Result the copy's.
/// Threads spread over N, and each takes all M.
using WalkBuilder = std::function<Contraction(const Shape& tensor)>;

void AddCopy(const Task& task, int position, const Tensor& tensor, const Tensor& copy,
             const WalkBuilder& build, Repacked& repacked) {
  const bool is_result = position == task.problem.ResultIndex();
  const ParsedExpression epilogue =
      is_result ? std::exchange(repacked.epilogue, {}) : ParsedExpression();
  KernelSpec spec{
      .body = Repacking{!is_result},
      .threads = kPlainThreads,
      .operands = {{tensor.type, A}, {tensor.type, B}, {copy.type, Result}},
      .contraction = WithEpilogueMaps(epilogue, tensor, ShapeOf(task, tensor, position), A,
                                      [&](const Shape& shape) { return std::vector{build(shape)}; })
                         .front()};
  spec.contraction.tensors.fill(position);
  spec.contraction.CountSizes();
  if (!is_result && copy.type != tensor.type)
    spec.As<Repacking>().load_width = spec.contraction.VectorWidth(A, M, WidestAccess(tensor));
  SetEpilogue(epilogue, tensor, A, spec);
  const std::int64_t workgroups = CeilDiv(spec.contraction.sizes[N].number, kPlainThreads);
  repacked.copies.push_back({position, copy.dims[0] * copy.strides[0] * BytesOf(copy.type),
                             Bind(std::move(spec), workgroups)});
}

// Channels

bool HasAlignedChannels(const Tensor& tensor) {
  for (std::size_t dim = 0; dim < tensor.dims.size(); ++dim) {
    if (dim != 1 && tensor.dims[dim] > 1 &&
        tensor.strides[dim] * BytesOf(tensor.type) % kChunkBytes != 0)
      return false;
  }
  return IsChannelsLast(tensor) && tensor.alignment_bytes >= kChunkBytes;
}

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

void ToChannelsLast(const Task& task, int position, DataType type, Repacked& repacked) {
  Tensor& tensor = TensorAt(repacked.problem, position);
  Tensor source = Exchanged(tensor, IsMatrixA(task, position));
  // A GEMM's B that serves the whole batch is copied once.
  const std::int64_t batch = source.dims[0];
  const bool is_shared = task.convolution() == nullptr && position == 1 && source.strides[0] == 0;
  if (is_shared) source.dims[0] = 1;

  std::vector<std::int64_t> padded = source.dims;
  padded[1] = RoundUp(padded[1], SectorOf(type));
  Tensor copy = Tensor::ChannelsLast(type, padded);
  const Shape shape = ShapeOf(task, copy, position);
  copy.dims[1] = source.dims[1];
  const bool is_in_order = IsFloat8(source.type) && type != source.type && source.strides[1] == 1;
  const auto walk = is_in_order ? WalkAlongChannels : WalkOverChannels;
  AddCopy(
      task, position, source, copy, [&](const Shape& own) { return walk(type, own, shape); },
      repacked);

  if (is_shared) std::tie(copy.dims[0], copy.strides[0]) = std::pair(batch, 0);
  tensor = Exchanged(copy, IsMatrixA(task, position));
}

std::optional<Repacked> WithKLast(const Task& task) {
  if (task.problem.Tensors()[1]->dims[1] < kFewestChannels) return std::nullopt;
  Repacked repacked{task.problem, task.epilogue};
  for (const int position : {0, 1}) {
    const Tensor& tensor = *task.problem.Tensors()[position];
    if (!HasAlignedChannels(Exchanged(tensor, position == 0)))
      ToChannelsLast(task, position, tensor.type, repacked);
  }
  if (repacked.copies.empty()) return std::nullopt;
  return repacked;
}

/// bf16 holds every 8-bit float exactly, and as a normal number.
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
      if (position != kFilter || tensor.type != DataType::F32 ||
          convolution.direction != Direction::BackwardData)
        return;
      std::swap(tensor.dims[0], tensor.dims[1]);
      std::swap(tensor.strides[0], tensor.strides[1]);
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

// Space-to-depth

/// Each block of stride by stride pixels becomes the channels of one, which leaves a convolution
/// with no stride and no padding, and with channels enough for whole chunks.
class SpaceToDepthRepacker {
 public:
  explicit SpaceToDepthRepacker(const Task& task) : task_(task), original_(*task.convolution()) {
    for (const ConvolutionAxis& axis : original_.axes) block_ *= axis.stride;
    const std::int64_t chunk = ChunkOf(task.problem.OperandType());
    channels_ = RoundUp(original_.x.dims[1], chunk / std::gcd(chunk, block_));
  }

  std::optional<Repacked> Repack() const {
    constexpr std::int64_t kMostChannels = 64;
    const auto& axes = original_.axes;
    const bool is_dilated = std::ranges::any_of(axes, [](auto axis) { return axis.dilation > 1; });
    const bool has_taps = original_.w.ElementCount() > original_.w.dims[0] * original_.w.dims[1];
    const bool writes_x = original_.direction == Direction::BackwardData;
    if (original_.groups > 1 || original_.x.dims[1] >= kFewestChannels || is_dilated || !has_taps ||
        std::ssize(axes) >= kMaxBounds || block_ * channels_ > kMostChannels) {
      return std::nullopt;
    }

    Repacked repacked{task_.problem, task_.epilogue};
    auto& blocked = std::get<Convolution>(repacked.problem.operation);
    blocked.x.dims[1] = blocked.w.dims[1] = block_ * channels_;
    for (std::size_t dim = 2; const ConvolutionAxis& axis : axes) {
      blocked.w.dims[dim] = CeilDiv(original_.w.dims[dim], axis.stride);
      blocked.x.dims[dim] = original_.y.dims[dim] + blocked.w.dims[dim] - 1;
      const bool reaches_every_input =
          blocked.x.dims[dim] * axis.stride >= axis.pad_before + original_.x.dims[dim];
      if (writes_x && !reaches_every_input) return std::nullopt;
      blocked.axes[dim++ - 2] = {};
    }
    for (const int position : {kFilter, kInput}) {
      Tensor& tensor = TensorAt(repacked.problem, position);
      tensor = Tensor::ChannelsLast(TypeOfCopy(task_, position), tensor.dims);
      AddCopy(
          task_, position, *task_.problem.Tensors()[position], tensor,
          [&](const Shape& source) { return Walk(position, source, tensor); }, repacked);
    }
    if (original_.direction != Direction::Forward && task_.Has("HasTMA") &&
        !HasAlignedChannels(blocked.y))
      ToChannelsLast(task_, kOutput, blocked.y.type, repacked);
    return repacked;
  }

 private:
  Contraction Walk(int position, const Shape& source, const Tensor& blocked) const {
    const Shape copy = ShapeOf(task_, blocked, position);
    Contraction walk{.dims = {{N, source.dims[0], {source.strides[0], 0, copy.strides[0]}}}};
    std::int64_t inner = block_ * channels_;
    std::size_t bound = FirstBound;
    for (std::size_t dim = 2; const ConvolutionAxis& axis : original_.axes) {
      const Scalar step = source.strides[dim];
      inner /= axis.stride;
      walk.dims.push_back({N, copy.dims[dim], {step * axis.stride, 0, copy.strides[dim]}});
      walk.dims.back().steps[bound] = axis.stride;
      walk.dims.push_back({M, Scalar(axis.stride), {step, 0, inner}});
      walk.dims.back().steps[bound] = 1;
      walk.bases[bound] = position == kInput ? -axis.pad_before : 0;
      walk.bases[A] = walk.bases[A] + step * walk.bases[bound];
      walk.bounds[bound++ - FirstBound] = source.dims[dim++];
    }
    walk.dims.push_back({M, Scalar(channels_), {source.strides[1], 0, 1}});
    walk.dims.back().steps[bound] = 1;
    walk.bounds[bound - FirstBound] = source.dims[1];
    return walk;
  }

  const Task& task_;
  const Convolution& original_;
  std::int64_t block_ = 1;  // Pixels.
  std::int64_t channels_;   // For each of them, with the zeros that fill the last chunk.
};

bool NeedsWidening(const Task& task) {
  const auto is_plain = [&](DataType type) {
    return InstructionsFor(task.options.target, type, false).front().IsPlain();
  };
  return IsFloat8(task.problem.OperandType()) && task.options.allows_matrix_instructions &&
         is_plain(task.problem.OperandType()) && !is_plain(DataType::Bf16);
}

/// Other types than the 16-bit ones are copied only for a pipeline that cannot transpose them.
bool SuitsTypeAndDirection(const Task& task, Repack repack) {
  if (repack == Repack::Widen) return NeedsWidening(task);
  const DataType type = task.problem.OperandType();
  const Convolution* convolution = task.convolution();
  if (BytesOf(type) == 2) return convolution != nullptr;
  if (repack == Repack::Channels) {
    const bool is_interleaved = BytesOf(type) == 1 && task.HasAmdMatrixInstruction(type) &&
                                !task.zero_points && (!task.scales || convolution == nullptr);
    return (is_interleaved || task.MayUseWgmma()) && !task.SumsPixels();
  }
  // The recheck of NaNs reads both operands as one type.
  return task.MayUseWgmma() && convolution != nullptr &&
         convolution->direction == Direction::Forward && !IsFloat8(type);
}

}  // namespace

std::optional<Repacked> TryToRepack(const Task& task, Repack repack) {
  const PlanOptions& options = task.options;
  if (!options.allows_workspace || options.is_tiled_only || task.IsOnHost() ||
      !SuitsTypeAndDirection(task, repack) || task.decomposition.parts.empty()) {
    return std::nullopt;
  }
  auto repacked = repack == Repack::SpaceToDepth  ? SpaceToDepthRepacker(task).Repack()
                  : repack == Repack::Widen       ? Widened(task)
                  : task.convolution() == nullptr ? WithKLast(task)
                                                  : WithChannelsLast(task);
  const auto is_large = [&](const Copy& copy) {
    return copy.bytes / std::min(BytesOf(task.problem.OperandType()), 2) >= kIndexLimit;
  };
  if (task.has_wide_offsets || (repacked && std::ranges::any_of(repacked->copies, is_large)))
    return std::nullopt;
  return repacked;
}

bool RepaysCopies(const Task& task, Repack repack, std::span<const Copy> copies) {
  if (repack == Repack::SpaceToDepth) {
    // Short sums take longer to write than to find, and with their channels first, plain tiles
    // write them best.
    const Convolution& convolution = *task.convolution();
    return convolution.direction != Direction::Forward || IsChannelsLast(convolution.y) ||
           !task.HasShortSums();
  }
  if (repack != Repack::Channels) return true;
  // Tiles load these well in any layout, so their copies buy only quicker multiplication.
  const double least = task.problem.OperandType() == DataType::F32 ? kFewestFlopsPerCopiedByte
                       : task.convolution() == nullptr             ? kFewestFlopsPerTransposedByte
                                                                   : 0;
  double bytes = 0;
  for (const Copy& copy : copies) bytes += static_cast<double>(copy.bytes);
  return task.problem.FlopCount() >= least * bytes;
}

}  // namespace kiln
