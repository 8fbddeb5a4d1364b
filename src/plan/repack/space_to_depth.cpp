#include "plan/repack/space_to_depth.hpp"

#include "plan/repack/channels.hpp"
#include "plan/repack/copy.hpp"
#include "problem/operands.hpp"

#include <algorithm>
#include <numeric>

namespace kiln::repack {
namespace {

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
    const bool has_taps = task_.Taps() > 1;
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

}  // namespace

std::optional<Repacked> WithSpaceToDepth(const Task& task) {
  return SpaceToDepthRepacker(task).Repack();
}

}  // namespace kiln::repack
