#include "plan/contraction.hpp"
#include "plan/epilogue.hpp"
#include "plan/shape.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <numeric>

namespace kiln {
namespace {

constexpr std::size_t kMaxParts = 4096;

void DropIdleBounds(Contraction& contraction) {
  for (int bound = 0; bound < kMaxBounds; ++bound) {
    const int index_map = FirstBound + bound;
    Scalar lowest = contraction.bases[index_map];
    Scalar highest = lowest;
    for (const Dim& dim : contraction.dims) {
      Scalar& end = dim.steps[index_map].number < 0 ? lowest : highest;
      end = end + dim.steps[index_map] * (dim.extent.value + -1);
    }
    Scalar& limit = contraction.bounds[bound];
    const bool is_fixed = !lowest.varies && !highest.varies && !limit.varies;
    const bool stays_inside = is_fixed && lowest.number >= 0 && highest.number < limit.number;
    if (!limit.Is(0) && !stays_inside) continue;
    limit = 0;
    contraction.Clear({index_map});
  }
}

/// Makes one Dim of neighbours that every index map treats as one: a 1x1 convolution becomes a
/// GEMM. With a stride, rows line up only for some image sizes, which must not choose the kernel.
void MergeDims(Contraction& contraction, bool is_strided) {
  std::vector<Dim> merged;
  for (const Role role : {Batch, M, N, K}) {
    for (const Dim& dim : contraction.dims) {
      if (dim.role != role || dim.extent.value.Is(1)) continue;
      const auto continues = [&](Scalar outer, Scalar inner) {
        return outer.number == inner.number * dim.extent.value.number;
      };
      if (!merged.empty() && merged.back().role == role &&
          !(is_strided && dim.extent.value.varies) &&
          std::ranges::equal(merged.back().steps, dim.steps, continues)) {
        merged.back() = {role, merged.back().extent.value * dim.extent.value, dim.steps};
      } else {
        merged.push_back(dim);
      }
    }
  }
  contraction.dims = std::move(merged);
}

void Transpose(Contraction& contraction) {
  for (Dim& dim : contraction.dims) {
    dim.role = dim.role == M ? N : dim.role == N ? M : dim.role;
    std::swap(dim.steps[A], dim.steps[B]);
  }
  std::swap(contraction.bases[A], contraction.bases[B]);
  std::swap(contraction.tensors[A], contraction.tensors[B]);
  contraction.bounded = contraction.bounded == A ? B : A;
}

void Finish(Contraction& contraction) {
  const Dim* m = contraction.Innermost(M);
  const Dim* n = contraction.Innermost(N);
  if (m != nullptr && (n == nullptr || m->steps[Result].Rank() < n->steps[Result].Rank()))
    Transpose(contraction);
  contraction.CountSizes();
}

void SimplifyAndFinish(Contraction& contraction, bool is_strided) {
  DropIdleBounds(contraction);
  MergeDims(contraction, is_strided);
  Finish(contraction);
}

Contraction WholeResult(const Shape& result, const Problem& problem,
                        const ParsedExpression& epilogue) {
  const auto build = [&](const Shape& shape) {
    Contraction whole{.tensors = {0, 0, problem.ResultIndex()}};
    for (std::size_t dim = 0; dim < shape.dims.size(); ++dim)
      whole.dims.push_back({N, shape.dims[dim], {0, 0, shape.strides[dim]}});
    return std::vector{whole};
  };
  Contraction whole = WithEpilogueMaps(epilogue, problem.Result(), result, Result, build).front();
  if (problem.ResultIndex() == 1 && MayReadResult(epilogue, problem.Result())) {
    const auto& axes = std::get<Convolution>(problem.operation).axes;
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      if (axes[axis].stride == 1) continue;
      whole.dims[2 + axis].steps[FirstBound + axis] = 1;
      whole.bases[FirstBound + axis] = axes[axis].pad_before;
    }
  }
  std::ranges::sort(whole.dims, std::greater(),
                    [](const Dim& dim) { return dim.steps[Result].number; });
  MergeDims(whole, false);
  Finish(whole);
  return whole;
}

/// On one axis of backward data: the filter taps first_tap + t * tap_step, and the inputs that they
/// reach, first_input + i * stride. Input i and tap t meet output first_output + i - t *
/// output_step.
struct Phase {
  Scalar first_tap, taps, first_input, inputs, first_output;
  std::int64_t tap_step, output_step;
};

class ConvolutionParts {
 public:
  ConvolutionParts(const Convolution& convolution, bool specializes)
      : convolution_(convolution),
        specializes_(specializes),
        w_(convolution.w),
        x_(ImageShape(convolution.x, specializes)),
        y_(ImageShape(convolution.y, specializes)),
        channels_(w_.dims[1]),
        filters_(convolution.w.dims[0] / convolution.groups) {}

  Shape& result() {
    const Direction direction = convolution_.direction;
    return direction == Direction::Forward ? y_ : direction == Direction::BackwardData ? x_ : w_;
  }

  /// M is pixels, N filters, and K channels and taps.
  Contraction Forward() const {
    Contraction part{.tensors = {1, 0, 2}};
    part.dims = {{Batch,
                  Scalar(convolution_.groups),
                  {channels_ * x_.strides[1], filters_ * w_.strides[0], filters_ * y_.strides[1]}},
                 {M, y_.dims[0], {x_.strides[0], 0, y_.strides[0]}},
                 {N, filters_, {0, w_.strides[0], y_.strides[1]}}};
    for (std::size_t index = 0; const ConvolutionAxis& axis : convolution_.axes) {
      const std::size_t dim = 2 + index;
      const std::size_t bound = FirstBound + index;
      part.dims.push_back({M, y_.dims[dim], {x_.strides[dim] * axis.stride, 0, y_.strides[dim]}});
      part.dims.back().steps[bound] = axis.stride;
      part.dims.push_back({K, w_.dims[dim], {x_.strides[dim] * axis.dilation, w_.strides[dim]}});
      part.dims.back().steps[bound] = axis.dilation;
      part.bases[A] = part.bases[A] + x_.strides[dim] * -axis.pad_before;
      part.bases[bound] = -axis.pad_before;
      if (axis.pad_before + axis.pad_after > 0) part.bounds[index] = x_.dims[dim];
      ++index;
    }
    InsertChannel(part, {K, channels_, {x_.strides[1], w_.strides[1]}}, convolution_.x);
    return part;
  }

  /// The same loops as forward, with the pixels summed and the weights written.
  Contraction BackwardWeights() const {
    Contraction part = Forward();
    for (Dim& dim : part.dims) {
      dim.role = dim.role == M ? K : dim.role == K ? M : dim.role;
      std::swap(dim.steps[B], dim.steps[Result]);
    }
    part.tensors = {1, 2, 0};
    return part;
  }

  /// M is the phase's input pixels, N channels, and K filters and the phase's taps.
  Contraction BackwardData(const std::vector<Phase>& phases) const {
    Contraction part{.tensors = {2, 0, 1}};
    part.dims = {{Batch,
                  Scalar(convolution_.groups),
                  {filters_ * y_.strides[1], filters_ * w_.strides[0], channels_ * x_.strides[1]}},
                 {M, x_.dims[0], {y_.strides[0], 0, x_.strides[0]}},
                 {N, channels_, {0, w_.strides[1], x_.strides[1]}}};
    for (std::size_t index = 0; const Phase& phase : phases) {
      const ConvolutionAxis& axis = convolution_.axes[index];
      const std::size_t dim = 2 + index;
      const std::size_t bound = FirstBound + index;
      part.dims.push_back({M, phase.inputs, {y_.strides[dim], 0, x_.strides[dim] * axis.stride}});
      part.dims.back().steps[bound] = 1;
      part.dims.push_back(
          {K,
           phase.taps,
           {y_.strides[dim] * -phase.output_step, w_.strides[dim] * phase.tap_step}});
      part.dims.back().steps[bound] = -phase.output_step;
      part.bases[A] = part.bases[A] + y_.strides[dim] * phase.first_output;
      part.bases[B] = part.bases[B] + w_.strides[dim] * phase.first_tap;
      part.bases[Result] = part.bases[Result] + x_.strides[dim] * phase.first_input;
      part.bases[bound] = phase.first_output;
      if (w_.dims[dim].number > 1) part.bounds[index] = y_.dims[dim];
      ++index;
    }
    const Dim filter{K, filters_, {y_.strides[1], w_.strides[0]}};
    // Division by an argument is slow. With the filters innermost, a step's terms can share one.
    constexpr int kTermsInStep = 32;
    if (filters_.number % kTermsInStep == 0 &&
        std::ranges::any_of(phases, [](const Phase& phase) { return phase.taps.varies; })) {
      part.dims.push_back(filter);
    } else {
      InsertChannel(part, filter, convolution_.y);
    }
    return part;
  }

  std::vector<Phase> PhasesOf(std::size_t index) const {
    const ConvolutionAxis& axis = convolution_.axes[index];
    const std::int64_t stride = axis.stride;
    const std::int64_t filter = w_.dims[2 + index].number;
    const std::int64_t common = std::gcd(stride, axis.dilation);
    const std::int64_t period = stride / common;
    const std::int64_t count = std::min(filter, period);
    const bool varies = !specializes_ && count > 1;  // So that the phases share a kernel.
    std::vector<Phase> phases;
    for (std::int64_t tap = 0; tap < count; ++tap) {
      const std::int64_t reach = tap * axis.dilation - axis.pad_before;
      const std::int64_t first_input = (reach % stride + stride) % stride;
      const Scalar inputs = CeilDiv(x_.dims[2 + index] + -first_input, Scalar(stride));
      if (inputs.number == 0) continue;
      phases.push_back({.first_tap = {tap, varies},
                        .taps = {CeilDiv(filter - tap, period),
                                 varies && filter % period != 0 && filter > period},
                        .first_input = {first_input, varies},
                        .inputs = inputs,
                        .first_output = {(first_input - reach) / stride, varies},
                        .tap_step = period,
                        .output_step = axis.dilation / common});
    }
    return phases;
  }

 private:
  /// Among the taps, where `image` has its channels.
  static void InsertChannel(Contraction& part, const Dim& channel, const Tensor& image) {
    part.dims.insert(IsChannelsLast(image) ? part.dims.end() : part.dims.begin(), channel);
  }

  const Convolution& convolution_;
  bool specializes_;
  Shape w_, x_, y_;
  Scalar channels_, filters_;  // In one group.
};

std::vector<Contraction> BackwardDataParts(const ConvolutionParts& parts, std::size_t axis_count) {
  std::vector<std::vector<Phase>> combinations{{}};
  for (std::size_t axis = 0; axis < axis_count; ++axis) {
    const std::vector<Phase> phases = parts.PhasesOf(axis);
    if (combinations.size() * phases.size() > kMaxParts) {
      Fail(Status::Unsupported,
           "backward data with these strides and this filter would take more than {} kernels",
           kMaxParts);
    }
    for (const auto& start : std::exchange(combinations, {})) {
      for (const Phase& phase : phases) combinations.emplace_back(start).push_back(phase);
    }
  }
  std::vector<Contraction> contractions;
  contractions.reserve(combinations.size());
  for (const auto& phases : combinations) contractions.push_back(parts.BackwardData(phases));
  return contractions;
}

std::vector<Contraction> PartsOf(const Problem& problem, const ParsedExpression& epilogue,
                                 ConvolutionParts parts) {
  const auto& convolution = std::get<Convolution>(problem.operation);
  const auto build = [&](const Shape& result) -> std::vector<Contraction> {
    parts.result() = result;
    if (convolution.direction == Direction::BackwardData)
      return BackwardDataParts(parts, convolution.axes.size());
    return {convolution.direction == Direction::Forward ? parts.Forward()
                                                        : parts.BackwardWeights()};
  };
  return WithEpilogueMaps(epilogue, problem.Result(), Shape(parts.result()), Result, build);
}

Decomposition DecomposeConvolution(const Problem& problem, const ParsedExpression& epilogue,
                                   bool specializes) {
  ConvolutionParts parts(std::get<Convolution>(problem.operation), specializes);
  return {.parts = PartsOf(problem, epilogue, parts),
          .whole_result = WholeResult(parts.result(), problem, epilogue)};
}

Decomposition DecomposeGemm(const Problem& problem, const ParsedExpression& epilogue,
                            bool specializes) {
  const auto& gemm = std::get<Gemm>(problem.operation);
  const Shape a = MatrixShape(gemm.a, specializes);
  const Shape b(gemm.b);
  const auto build = [&](const Shape& c) {
    return std::vector{
        Contraction{.dims = {{Batch, c.dims[0], {a.strides[0], b.strides[0], c.strides[0]}},
                             {M, c.dims[1], {a.strides[1], 0, c.strides[1]}},
                             {N, c.dims[2], {0, b.strides[2], c.strides[2]}},
                             {K, a.dims[2], {a.strides[2], b.strides[1]}}},
                    .tensors = {0, 1, 2}}};
  };
  const Shape result = MatrixShape(gemm.c, specializes);
  return {.parts = WithEpilogueMaps(epilogue, gemm.c, result, Result, build),
          .whole_result = WholeResult(result, problem, epilogue)};
}

}  // namespace

Decomposition Decompose(const Problem& problem, const ParsedExpression& epilogue,
                        bool specializes) {
  const auto* convolution = std::get_if<Convolution>(&problem.operation);
  Decomposition decomposition = (convolution != nullptr ? DecomposeConvolution : DecomposeGemm)(
      problem, epilogue, specializes);
  const bool is_strided =
      convolution != nullptr &&
      std::ranges::any_of(convolution->axes, [](const auto& axis) { return axis.stride > 1; });
  for (Contraction& part : decomposition.parts) SimplifyAndFinish(part, is_strided);
  std::erase_if(decomposition.parts,
                [](const Contraction& part) { return part.sizes[K].number == 0; });
  std::int64_t covered = 0;
  for (const auto& part : decomposition.parts) {
    covered += part.sizes[Batch].number * part.sizes[M].number * part.sizes[N].number;
  }
  decomposition.has_gaps = covered < problem.Result().ElementCount();
  return decomposition;
}

Contraction DecomposeLike(const Contraction& part, const Problem& problem, bool specializes) {
  const bool is_gemm = std::holds_alternative<Gemm>(problem.operation);
  Contraction like =
      (is_gemm ? DecomposeGemm : DecomposeConvolution)(problem, {}, specializes).parts.front();
  if (like.dims.front().role == K) std::ranges::rotate(like.dims, like.dims.begin() + 1);
  if (like.tensors != part.tensors) Transpose(like);
  like.CountSizes();
  return like;
}

std::vector<Contraction> DecomposeByAxis(const Problem& problem, const ParsedExpression& epilogue,
                                         bool specializes) {
  std::vector<Contraction> parts =
      PartsOf(problem, epilogue, {std::get<Convolution>(problem.operation), specializes});
  for (Contraction& part : parts) Finish(part);
  return parts;
}

}  // namespace kiln
