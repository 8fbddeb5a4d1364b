#include "plan/any_size.hpp"

#include "problem/limits.hpp"
#include "problem/operands.hpp"
#include "problem/quantization.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <span>

namespace kiln {
namespace {

/// The tensors that grow with the batch.
std::array<Tensor*, 2> SizedTensors(Problem& problem) {
  if (auto* gemm = std::get_if<Gemm>(&problem.operation)) return {&gemm->a, &gemm->c};
  auto& convolution = std::get<Convolution>(problem.operation);
  return {&convolution.x, &convolution.y};
}

std::vector<int> OrderOfPacked(const Tensor& tensor) {
  std::vector<int> order = MemoryOrder(tensor);
  if (Tensor::Packed(tensor.type, tensor.dims, order).Span() != tensor.Span())
    Fail(Status::Unsupported, "a tensor with gaps does not say how other sizes would be laid out");
  return order;
}

/// A tensor of an expression, for the `resized` result in place of `result`.
Tensor Resized(Tensor tensor, const Tensor& result, const Tensor& resized) {
  if (tensor.dims == result.dims && tensor.strides == result.strides)
    return {tensor.type, resized.dims, resized.strides, tensor.alignment_bytes};
  std::vector<std::int64_t> dims = tensor.dims;
  for (std::size_t dim = 0; dim < dims.size() && dims.size() == result.dims.size(); ++dim) {
    if (dims[dim] != 1) dims[dim] = resized.dims[dim];
  }
  if (dims == tensor.dims) return tensor;
  return {tensor.type, dims, Tensor::Packed(tensor.type, dims, OrderOfPacked(tensor)).strides,
          tensor.alignment_bytes};
}

/// Scales or zero points of the operand that is `resized`, which have blocks only along k.
Tensor ResizedBlocks(const Tensor& blocks, const Tensor& resized, std::size_t summed_dim) {
  Tensor like = resized;
  like.dims[summed_dim] = blocks.dims[summed_dim];
  return Resized(blocks, like, like);
}

/// Sizes choose among kernels only by being small, and by what divides them. So a few small ones
/// stand for all.
class SampleSizes {
 public:
  explicit SampleSizes(const Problem& problem)
      : given_(problem),
        problem_(problem),
        tensors_(SizedTensors(problem_)),
        orders_{OrderOfPacked(*tensors_[0]), OrderOfPacked(*tensors_[1])},
        period_(kWidestAlignment / BytesOf(problem_.OperandType())) {}

  template <typename Visit>
  void ForEach(const Visit& visit, std::size_t chosen = 0) {
    if (chosen == tensors_[0]->dims.size()) {
      for (std::size_t index = 0; Tensor* tensor : tensors_)
        tensor->strides = Tensor::Packed(tensor->type, tensor->dims, orders_[index++]).strides;
      for (auto& [operand, tensor] : problem_.expression.tensors)
        tensor = Resized(given_.expression.tensors.at(operand), given_.Result(), problem_.Result());
      const int sized = std::holds_alternative<Gemm>(problem_.operation) ? 0 : 1;
      const auto keys = QuantizationKeys::For(sized == 0);
      for (auto& [operand, tensor] : problem_.quantization) {
        if (operand != keys.scales[sized] && operand != keys.zero_points[sized]) continue;
        tensor = ResizedBlocks(given_.quantization.at(operand), *tensors_[0],
                               SummedDim(problem_, sized));
      }
      visit(problem_);
      return;
    }
    const std::size_t dim = tensors_[0]->dims.size() - 1 - chosen;
    for (const auto& [input, output] : ExtentsOf(dim)) {
      tensors_[0]->dims[dim] = input;
      tensors_[1]->dims[dim] = output;
      ForEach(visit, chosen + 1);
    }
  }

 private:
  std::vector<std::pair<std::int64_t, std::int64_t>> ExtentsOf(std::size_t dim) const {
    const auto* convolution = std::get_if<Convolution>(&problem_.operation);
    const bool is_gemm = convolution == nullptr;
    if (is_gemm ? dim != 1 : dim == 1) return {{tensors_[0]->dims[dim], tensors_[1]->dims[dim]}};

    std::vector<std::pair<std::int64_t, std::int64_t>> extents;
    if (is_gemm || dim == 0) {
      for (std::int64_t size = 1; size <= (is_gemm ? period_ : 2); ++size)
        extents.emplace_back(size, size);
      return extents;
    }
    const ConvolutionAxis& axis = convolution->axes[dim - 2];
    const std::int64_t filter = convolution->w.dims[dim];
    const std::int64_t least = std::max<std::int64_t>(
        1, axis.dilation * (filter - 1) + 1 - axis.pad_before - axis.pad_after);
    // Only along the last dim that is longer than one can a vector's worth of elements matter.
    const bool is_last = std::ranges::all_of(std::span(convolution->y.dims).subspan(dim + 1),
                                             [](auto extent) { return extent == 1; });
    const std::int64_t period = is_last ? period_ : 2;
    for (std::int64_t step = 0; step <= period + 1; ++step) {
      for (std::int64_t rest = 0; rest < std::min(axis.stride, period_); ++rest) {
        const std::int64_t size = least + step * axis.stride + rest;
        extents.emplace_back(size, axis.OutputExtent(size, filter));
      }
    }
    return extents;
  }

  const Problem& given_;
  Problem problem_;
  std::array<Tensor*, 2> tensors_;
  std::array<std::vector<int>, 2> orders_;
  std::int64_t period_;
};

std::vector<KernelSpec> KernelsOfSamples(const Problem& problem, const PlanOptions& options,
                                         bool has_tiny_defaults) {
  std::vector<KernelSpec> specs;
  const auto add = [&](const Plan& plan) {
    for (const PlannedKernel& kernel : plan.kernels) {
      if (std::ranges::count(specs, kernel.spec) == 0) specs.push_back(kernel.spec);
    }
  };
  SampleSizes(problem).ForEach([&](const Problem& sample) {
    add(GeneralPlan(sample, options));
    if (!has_tiny_defaults && HasTinyImage(sample)) return;
    const Planner planner(sample, options);
    for (const Tuning& tuning : planner.DefaultTunings()) add(planner.MakePlan(tuning));
  });
  return specs;
}

}  // namespace

Plan GeneralPlan(Problem problem, PlanOptions options) {
  options.allows_workspace = false;
  const std::size_t fixed_dim = problem.BiasDim();
  for (Tensor* tensor : SizedTensors(problem)) {
    // Otherwise the width of its loads would depend on the size.
    if (tensor->strides[fixed_dim] != 1 || tensor->dims[fixed_dim] == 1)
      tensor->alignment_bytes = BytesOf(tensor->type);
  }
  const Planner planner(std::move(problem), options);
  return planner.MakePlan(planner.DefaultTunings().front());
}

bool HasTinyImage(const Problem& problem) {
  const auto* convolution = std::get_if<Convolution>(&problem.operation);
  if (convolution == nullptr) return false;
  const auto& [direction, w, x, y, axes, groups] = *convolution;
  const auto spans_stride = [](std::int64_t extent, const ConvolutionAxis& axis) {
    return extent >= axis.stride;
  };
  return x.dims.back() == 1 || y.dims.back() == 1 ||
         !std::ranges::equal(std::span(x.dims).subspan(2), axes, spans_stride);
}

std::vector<KernelSpec> KernelsToLoadForAnySize(const Problem& problem,
                                                const PlanOptions& options) {
  problem.Validate();
  // A general kernel may add in another order.
  return KernelsOfSamples(problem, options, problem.is_deterministic || HasTinyImage(problem));
}

std::vector<KernelSpec> KernelsForAnySize(const Problem& problem, const PlanOptions& options) {
  problem.Validate();
  return KernelsOfSamples(problem, options, true);
}

}  // namespace kiln
