#include "ops/verify/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace kiln {
namespace {

constexpr double kF32Roundoff = 0x1p-24;

/// A place or a step in each of Problem::Tensors.
using Offsets = std::array<std::int64_t, 3>;

class Sum {
 public:
  explicit Sum(const Inputs& inputs) : inputs_(inputs) {}

  void Add(double term) {
    value_ += term;
    squares_ += term * term;
    ++count_;
  }

  /// Adds `count` products of the two operands.
  void AddProducts(const Offsets& start, const Offsets& step, std::int64_t count) {
    const int first = (inputs_.problem.ResultIndex() + 1) % 3;
    const int second = (first + 1) % 3;
    for (std::int64_t i = 0; i < count; ++i) {
      Add(static_cast<double>(inputs_.tensors[first].At(start[first] + i * step[first])) *
          inputs_.tensors[second].At(start[second] + i * step[second]));
    }
  }

  double value() const { return value_; }

  /// The terms have random signs, so partial sums are about the root of the squares, and their
  /// roundings add up as a random walk. One right sum in 10^12 strays past 8 times that.
  double F32Tolerance() const {
    return 8 * kF32Roundoff * std::sqrt(static_cast<double>(count_) * squares_);
  }

 private:
  const Inputs& inputs_;
  double value_ = 0;
  double squares_ = 0;
  std::int64_t count_ = 0;
};

void AddProducts(const Gemm& gemm, const Index& index, Sum& sum) {
  const auto& [a, b, c] = gemm;
  sum.AddProducts({OffsetOf(a, {index[0], index[1], 0}), OffsetOf(b, {index[0], 0, index[2]}), 0},
                  {a.strides[2], b.strides[1], 0}, a.dims[2]);
}

/// Sums over the channels of a group, or over the batch, at one place in each tensor.
void AddProductsAt(const Convolution& convolution, const Index& index, Offsets at, Sum& sum) {
  const auto& [direction, w, x, y, axes, groups] = convolution;
  const std::int64_t group_inputs = w.dims[1];
  const std::int64_t group_outputs = w.dims[0] / groups;
  const auto start = [&](std::int64_t n, std::int64_t c, std::int64_t k) {
    const Convolution& v = convolution;
    return Offsets{at[0] + OffsetOf(v.w, {k, c % group_inputs}), at[1] + OffsetOf(v.x, {n, c}),
                   at[2] + OffsetOf(v.y, {n, k})};
  };
  switch (direction) {
    case Direction::Forward:
      return sum.AddProducts(start(index[0], index[1] / group_outputs * group_inputs, index[1]),
                             {w.strides[1], x.strides[1], 0}, group_inputs);
    case Direction::BackwardData:
      return sum.AddProducts(start(index[0], index[1], index[1] / group_inputs * group_outputs),
                             {w.strides[0], 0, y.strides[1]}, group_outputs);
    case Direction::BackwardWeights:
      return sum.AddProducts(start(0, index[0] / group_outputs * group_inputs + index[1], index[0]),
                             {0, x.strides[0], y.strides[0]}, x.dims[0]);
  }
}

/// Visits, from `dim` on, each tap, input and output with
///   input = output * stride + tap * dilation - pad_before,
/// of which the result's index fixes one.
void AddProducts(const Convolution& convolution, const Index& index, Sum& sum, std::size_t dim = 2,
                 Offsets at = {}) {
  const auto& [direction, w, x, y, axes, groups] = convolution;
  if (dim == x.dims.size()) return AddProductsAt(convolution, index, at, sum);
  const ConvolutionAxis& axis = axes[dim - 2];
  const bool is_tap_fixed = direction == Direction::BackwardWeights;
  for (std::int64_t i = 0; i < (is_tap_fixed ? y : w).dims[dim]; ++i) {
    const std::int64_t tap = is_tap_fixed ? index[dim] : i;
    const std::int64_t shift = tap * axis.dilation - axis.pad_before;
    std::int64_t output = is_tap_fixed ? i : index[dim];
    if (direction == Direction::BackwardData) {
      if ((index[dim] - shift) % axis.stride != 0) continue;
      output = (index[dim] - shift) / axis.stride;
    }
    const std::int64_t input = output * axis.stride + shift;
    if (input < 0 || input >= x.dims[dim] || output < 0 || output >= y.dims[dim]) continue;
    AddProducts(convolution, index, sum, dim + 1,
                {at[0] + tap * w.strides[dim], at[1] + input * x.strides[dim],
                 at[2] + output * y.strides[dim]});
  }
}

/// What working out the activation in f32 may add to the error of its result `y`.
double ActivationTolerance(const Activation& activation, double y) {
  // GPUs build these from exp2 and log2 instructions, whose errors are partly absolute.
  const auto approximate = [&](double scale) {
    return 32 * kF32Roundoff * (std::abs(y) + std::abs(scale));
  };
  switch (activation.mode) {
    case ActivationMode::Logistic:
    case ActivationMode::SoftRelu:
      return approximate(1);
    case ActivationMode::Tanh:
      return approximate(activation.beta);
    case ActivationMode::Elu:
      return approximate(activation.alpha);
    case ActivationMode::Power:
      return approximate(1) * std::max(1.0F, std::abs(activation.gamma));
    case ActivationMode::LeakyRelu:
      return kF32Roundoff * std::abs(y);
    default:
      return 0;
  }
}

}  // namespace

double Activate(const Activation& activation, double x) {
  const double alpha = activation.alpha;
  const double beta = activation.beta;
  switch (activation.mode) {
    case ActivationMode::Identity:
      break;
    case ActivationMode::Logistic:
      return 1 / (1 + std::exp(-x));
    case ActivationMode::Tanh:
      return beta * std::tanh(alpha * x);
    case ActivationMode::Relu:
      return std::max(0.0, x);
    case ActivationMode::SoftRelu:
      return std::max(0.0, x) + std::log1p(std::exp(-std::abs(x)));
    case ActivationMode::Abs:
      return std::abs(x);
    case ActivationMode::Power:
      if (alpha + beta * x <= std::numeric_limits<float>::epsilon()) return 0;
      return std::pow(alpha + beta * x, activation.gamma);
    case ActivationMode::ClippedRelu:
      return std::min(alpha, std::max(0.0, x));
    case ActivationMode::LeakyRelu:
      return x > 0 ? x : alpha * x;
    case ActivationMode::Elu:
      return x > 0 ? x : alpha * std::expm1(x);
    case ActivationMode::Clamp:
      return std::max(alpha, std::min(beta, x));
  }
  return x;
}

Expected ExpectedAt(const Inputs& inputs, const Index& index) {
  const Problem& problem = inputs.problem;
  const auto& [has_bias, has_residual, activation] = problem.epilogue;
  Sum sum(inputs);
  std::visit([&](const auto& operation) { AddProducts(operation, index, sum); }, problem.operation);
  if (has_bias) sum.Add(inputs.bias.At(index[problem.BiasDim()]));
  if (has_residual) sum.Add(inputs.residual.At(OffsetOf(problem.Result(), index)));

  const double value = Activate(activation, sum.value());
  if (IsInteger(problem.Result().type)) return {value, 0};
  const double below = Activate(activation, sum.value() - sum.F32Tolerance());
  const double above = Activate(activation, sum.value() + sum.F32Tolerance());
  return {value, std::max(std::abs(below - value), std::abs(above - value)) +
                     ActivationTolerance(activation, value)};
}

double ErrorShare(DataType type, double actual, const Expected& expected) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (actual == expected.value) return 0;
  if (IsInteger(type) || std::isnan(actual)) return kInfinity;
  const bool is_f16 = type == DataType::F16;
  const double largest = std::abs(expected.value) + expected.tolerance;
  const double smallest_normal = is_f16 ? 0x1p-14 : 0x1p-126;
  const double rounding = std::ldexp(std::max(largest, smallest_normal), -SignificandBits(type));
  if (std::isinf(actual)) {
    const bool may_overflow = largest + rounding >= (is_f16 ? 0x1p16 : 0x1p128);
    return may_overflow && actual * expected.value > 0 ? 0 : kInfinity;
  }
  if (std::isinf(expected.value)) return kInfinity;
  return std::abs(actual - expected.value) / (expected.tolerance + rounding);
}

}  // namespace kiln
