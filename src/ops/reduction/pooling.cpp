#include "ops/reduction/pooling.hpp"

#include "ops/reduction/fused_operation.hpp"
#include "ops/reduction/reduce.hpp"
#include "ops/verify/pooling_reference.hpp"
#include "plan/scalar.hpp"
#include "problem/checks.hpp"
#include "problem/flags.hpp"
#include "support/fail.hpp"

#include <numeric>

namespace kiln {
namespace {

using kiln_kernels::kPoolingAxes;

/// Of a padded extent, so that the kernels' coordinates fit an int.
constexpr std::int64_t kLongestPoolingAxis = 1 << 29;
/// The kernels number them in f32.
constexpr std::int64_t kMostTaps = 1 << 24;

std::int64_t TapsOf(const Pooling& pooling) {
  return std::reduce(pooling.window.begin(), pooling.window.end(), std::int64_t{1},
                     std::multiplies());
}

Pooling ReadPooling(const NamedOperation& operation, PoolingMode mode, std::size_t axes) {
  const Flags attributes(operation.attributes);
  const auto read = [&](const std::string& name, std::int64_t least) {
    std::vector<std::int64_t> numbers = attributes.Integers(name, axes);
    if (std::ranges::min(numbers) < least || std::ranges::max(numbers) > kMaxWindow)
      attributes.Refuse(name, fmt::format("expected numbers from {} to {}", least, kMaxWindow));
    return numbers;
  };
  Pooling pooling{mode, read("window", 1), std::vector<ConvolutionAxis>(axes)};
  if (TapsOf(pooling) > kMostTaps)
    attributes.Refuse("window", "the limit is 2^24 elements", Status::Unsupported);
  for (const auto& [name, field] : kPoolingAxisAttributes) {
    if (!attributes.Has(name)) continue;
    const std::vector<std::int64_t> numbers = read(name, ConvolutionAxis().*field);
    for (std::size_t axis = 0; axis < axes; ++axis) pooling.axes[axis].*field = numbers[axis];
  }
  return pooling;
}

void CheckPoolingAxis(std::size_t dim, const ConvolutionAxis& axis, std::int64_t window,
                      std::int64_t input, std::int64_t output) {
  const std::int64_t reach = axis.dilation * (window - 1) + 1;
  const std::int64_t padded = input + axis.pad_before + axis.pad_after;
  if (input == 0) Fail(Status::InvalidArgument, "the input's dim {} is 0", dim);
  if (std::max(axis.pad_before, axis.pad_after) >= reach) {
    Fail(Status::InvalidArgument, "along dim {} the window covers {}, but the padding is {}", dim,
         reach, std::max(axis.pad_before, axis.pad_after));
  }
  if (padded > kLongestPoolingAxis)
    Fail(Status::Unsupported, "the padded input's dim {} is {}; the limit is 2^29", dim, padded);
  // Rounded up, the last window may overhang the padding, but must start before it.
  const std::int64_t down = axis.OutputExtent(input, window);
  const bool may_round_up = down * axis.stride + reach < padded + axis.stride &&
                            down * axis.stride < input + axis.pad_before;
  const std::int64_t up = may_round_up ? down + 1 : down;
  if (up == 0) {
    Fail(Status::InvalidArgument, "along dim {} the window covers {}, but the padded input only {}",
         dim, reach, padded);
  }
  if (output == 0 || (output != down && output != up)) {
    Fail(Status::InvalidArgument, "the output's dim {} is {}, but the input and window give {}{}",
         dim, output, down, up == down ? "" : fmt::format(", or {} rounded up", up));
  }
}

/// Plans the kernels of kernels/programs/kiln/pooling.h. It borrows its arguments.
class PoolingPlanner {
 public:
  PoolingPlanner(const Pooling& pooling, const Tensor& input, const Tensor& output)
      : pooling_(pooling), input_(input), output_(output) {}

  /// `pool` names the kernel's struct. The result is the last of the slots.
  void AddPass(std::string_view pool, const Slots& slots, std::size_t workspace_bytes = 0) {
    const std::vector<FusedTensor> tensors = slots.Tensors();
    const Tensor& result = tensors.back().view;
    if (result.ElementCount() == 0) return;
    const bool is_channels_last = InnermostDim(input_) == 1;
    const int vector_dim = is_channels_last ? 1 : static_cast<int>(input_.dims.size()) - 1;
    std::vector<kiln_kernels::PoolingStrides> strides;
    strides.reserve(tensors.size());
    for (const FusedTensor& tensor : tensors) strides.push_back(StridesOf(tensor.view));
    const Choice choice = KernelFor(slots, vector_dim);
    const kiln_kernels::PoolingShape shape = ShapeFor(result, choice.lane_dim, slots.Width());
    const std::string preamble =
        slots.Preamble(vector_dim, {}) +
        fmt::format("#define POOL {}\nconstexpr bool kInnermostIsKept = {};\n", pool,
                    is_channels_last);
    passes.push_back({OperationProgram("pooling", preamble),
                      [=, arguments = slots.Arguments()](const Handle& handle,
                                                         const Program& program) -> Kernels {
                        const KernelInvoke invoke =
                            Bind(handle, program, choice.kernel,
                                 CeilDiv(shape.work_items, kiln_kernels::kGroupSize));
                        return {[=](const Addresses& addresses, Launcher& launcher) {
                                  arguments.Launch(launcher, invoke, addresses, strides, shape);
                                },
                                workspace_bytes};
                      }});
  }

  std::vector<Pass> passes;

 private:
  struct Choice {
    std::string kernel;
    int lane_dim = 1;  ///< Along which a work-item's results lie.
  };

  /// With fewer than three axes, the first are missing.
  std::size_t MissingAxes() const { return kPoolingAxes - pooling_.window.size(); }

  static bool AllowsVectors(const Slots& slots, int vector_dim) {
    const auto is_aligned = [&](const FusedTensor& tensor) {
      if (slots.AccessOf(tensor, vector_dim) != kiln_kernels::kContiguous) return true;
      Tensor view = Repeating(tensor.view);
      view.strides[vector_dim] = view.dims[vector_dim];
      return std::ranges::all_of(view.strides,
                                 [&](auto stride) { return stride % slots.Width() == 0; });
    };
    const std::vector<FusedTensor> tensors = slots.Tensors();
    return tensors.back().view.dims[vector_dim] % slots.Width() == 0 &&
           std::ranges::all_of(tensors, is_aligned);
  }

  /// Of a square window with no dilation, in an image that is no smaller; otherwise 0.
  std::int64_t SquareSide() const {
    const std::int64_t side = pooling_.window.front();
    const auto suits = [&](std::size_t axis) {
      return pooling_.window[axis] == side && pooling_.axes[axis].dilation == 1 &&
             input_.dims[2 + axis] >= side;
    };
    return pooling_.window.size() == 2 && suits(0) && suits(1) ? side : 0;
  }

  /// The cursors' headers say what each needs.
  Choice KernelFor(const Slots& slots, int vector_dim) const {
    const bool reads_windows = slots.Tensors().front().operand == Operand::X;
    const std::int64_t side = reads_windows ? SquareSide() : 0;
    const bool has_vectors = AllowsVectors(slots, vector_dim);
    const bool is_channels_last = vector_dim == 1;
    const ConvolutionAxis& across = pooling_.axes.back();
    if (side == 3 && !is_channels_last && has_vectors && across.stride <= 2 &&
        across.pad_before == 1 && input_.dims.back() == across.stride * output_.dims.back())
      return {fmt::format("kiln_pool_rows_by_{}", across.stride), vector_dim};
    const bool suits_squares =
        is_channels_last ? has_vectors
                         : slots.Lead().strides.back() == 1 && input_.dims[1] % slots.Width() == 0;
    if (suits_squares && (side == 2 || side == 3)) return {fmt::format("kiln_pool_{0}x{0}", side)};
    return {is_channels_last && has_vectors ? "kiln_pool_wide" : "kiln_pool_narrow"};
  }

  kiln_kernels::PoolingStrides StridesOf(const Tensor& view) const {
    Tensor sample = Repeating(view);
    sample.dims[0] = 1;
    if (sample.Span() > UINT32_MAX) {
      Fail(Status::Unsupported, "a sample spans {} elements, and the limit is 2^32 - 1",
           sample.Span());
    }
    kiln_kernels::PoolingStrides strides{sample.strides[0],
                                         static_cast<unsigned>(sample.strides[1])};
    for (std::size_t dim = 2; dim < sample.dims.size(); ++dim)
      strides.axes[MissingAxes() + dim - 2] = static_cast<unsigned>(sample.strides[dim]);
    return strides;
  }

  kiln_kernels::PoolingShape ShapeFor(const Tensor& result, int lane_dim, int width) const {
    const std::int64_t vectors = CeilDiv(result.dims[lane_dim], width);
    const std::int64_t work_items = result.ElementCount() / result.dims[lane_dim] * vectors;
    if (std::max(work_items, result.dims[1]) > INT32_MAX)
      Fail(Status::Unsupported, "pooling to {} would take 2^31 work-items", DimsText(result.dims));
    kiln_kernels::PoolingShape shape{{},
                                     DivisorOf(vectors),
                                     DivisorOf(result.dims[1]),
                                     static_cast<unsigned>(vectors),
                                     static_cast<unsigned>(result.dims[1]),
                                     static_cast<unsigned>(work_items)};
    const bool counts_padding = pooling_.mode == PoolingMode::AverageWithPadding;
    for (std::size_t place = 0; place < kPoolingAxes; ++place) {
      const bool is_missing = place < MissingAxes();
      const std::size_t index = place - MissingAxes();
      const auto extent = [&](const Tensor& tensor) {
        return is_missing ? 1 : static_cast<int>(tensor.dims[2 + index]);
      };
      const ConvolutionAxis axis = is_missing ? ConvolutionAxis() : pooling_.axes[index];
      shape.axes[place] = {
          .by_stride = DivisorOf(axis.stride),
          .by_dilation = DivisorOf(axis.dilation),
          .by_result_extent = DivisorOf(extent(result)),
          .input_extent = extent(input_),
          .output_extent = extent(output_),
          .window = is_missing ? 1 : static_cast<int>(pooling_.window[index]),
          .stride = static_cast<int>(axis.stride),
          .dilation = static_cast<int>(axis.dilation),
          .pad_before = static_cast<int>(axis.pad_before),
          .counted_begin = counts_padding ? -static_cast<int>(axis.pad_before) : 0,
          .counted_end = extent(input_) + (counts_padding ? static_cast<int>(axis.pad_after) : 0)};
    }
    return shape;
  }

  const Pooling& pooling_;
  const Tensor& input_;
  const Tensor& output_;
};

DefinitionPtr DefineGlobalPooling(const NamedOperation& operation, PoolingMode mode,
                                  const Tensor& output) {
  for (const auto& [name, field] : kPoolingAxisAttributes) {
    if (operation.attributes.contains(name))
      Fail(Status::InvalidArgument, "pooling with no window is global, and takes no {}", name);
  }
  if (std::ranges::count(output.dims.begin() + 2, output.dims.end(), 1) + 2 !=
      std::ssize(output.dims)) {
    Fail(Status::InvalidArgument, "pooling with no window is global, but its output is {}",
         DimsText(output.dims));
  }
  return DefineReduce(operation, mode == PoolingMode::Max ? ReduceMode::Max : ReduceMode::Mean);
}

/// Where max pooling's backward pass keeps the tap that won each window.
Tensor WinningTaps(const Pooling& pooling, const Tensor& x, const Tensor& dy) {
  const DataType type =
      TapsOf(pooling) <= 1 << SignificandBits(DataType::F16) ? DataType::F16 : DataType::F32;
  return InnermostDim(x) == 1 ? Tensor::ChannelsLast(type, dy.dims) : Tensor::Packed(type, dy.dims);
}

}  // namespace

DefinitionPtr DefinePooling(const NamedOperation& operation, PoolingMode mode) {
  using enum Operand;
  const bool is_forward = operation.name.ends_with("forward");
  const bool is_max = mode == PoolingMode::Max;
  const Tensor& input = operation.tensors.at(is_forward ? X : Dx);
  const Tensor& output = operation.tensors.at(is_forward ? Y : Dy);
  const std::size_t rank = input.dims.size();
  if (rank < 3 || rank > 2 + kPoolingAxes)
    Fail(Status::InvalidArgument, "the input is {}, but pooling takes 3 to 5 dims",
         DimsText(input.dims));
  if (output.dims.size() != rank || output.dims[0] != input.dims[0] ||
      output.dims[1] != input.dims[1]) {
    Fail(Status::InvalidArgument, "the input is {} and the output {}; expected one rank, N and C",
         DimsText(input.dims), DimsText(output.dims));
  }
  if (!operation.attributes.contains("window")) return DefineGlobalPooling(operation, mode, output);

  OperandList own = is_forward ? OperandList{Y, X} : OperandList{Dx, Dy};
  if (is_max && !is_forward) own.push_back(X);
  FusedOperation fused(operation, own, operation.activation);
  const Pooling pooling = ReadPooling(operation, mode, rank - 2);
  for (std::size_t dim = 2; dim < rank; ++dim) {
    CheckPoolingAxis(dim, pooling.axes[dim - 2], pooling.window[dim - 2], input.dims[dim],
                     output.dims[dim]);
  }

  PoolingPlanner planner(pooling, input, output);
  Slots slots;
  slots.AddInput({own[1], fused.At(own[1])});
  slots.SetTerms(VariableName(own[1]));
  if (is_max && !is_forward) {
    CheckSameDims(operation, X, Dx);
    const Tensor taps = WinningTaps(pooling, input, output);
    Slots finder;
    finder.AddInput({X, fused.At(X)});
    finder.SetTerms("x");
    finder.AddResult({Workspace, taps}, kiln_kernels::kInElementResults, "total0");
    planner.AddPass("WinningTap", finder, taps.SpanBytes());
    slots.AddInput({Workspace, taps});
    slots.SetTerms("dy", "workspace");
    fused.AllowInPlace(X, Dx);
  }
  const FusedEpilogue epilogue{fused.epilogue(), std::identity()};
  slots.AddResult({own[0], fused.At(own[0])}, kiln_kernels::kInElementResults, "total0", &epilogue);
  planner.AddPass(fmt::format("{}{}", is_max ? "Maximum" : "Average", is_forward ? "" : "Gradient"),
                  slots);
  return std::move(fused).Finish(std::move(planner.passes), PoolingReference(pooling, is_forward));
}

}  // namespace kiln
