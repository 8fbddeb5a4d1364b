#include "ops/verify/contraction_reference.hpp"

#include "ops/verify/pointwise_reference.hpp"
#include "ops/verify/quantized_reference.hpp"
#include "ops/verify/sample.hpp"
#include "problem/pointwise/functions.hpp"

#include <algorithm>
#include <cmath>

namespace kiln {
namespace {

/// A place or a step in each of Problem::Tensors.
using Offsets = std::array<std::int64_t, 3>;

struct Factor {
  int tensor;  ///< In Problem::Tensors.
  RandomValues values;
};

struct SumOfProducts : Sum {
  void AddProducts(const Offsets& start, const Offsets& step, std::int64_t count) {
    const auto& [first, second] = factors;
    for (std::int64_t i = 0; i < count; ++i) {
      Add(static_cast<double>(first.values.At(start[first.tensor] + i * step[first.tensor])) *
          second.values.At(start[second.tensor] + i * step[second.tensor]));
    }
  }

  const std::array<Factor, 2>& factors;
};

void AddProducts(const Gemm& gemm, const Index& index, SumOfProducts& sum) {
  const auto& [a, b, c] = gemm;
  sum.AddProducts({OffsetOf(a, {index[0], index[1], 0}), OffsetOf(b, {index[0], 0, index[2]}), 0},
                  {a.strides[2], b.strides[1], 0}, a.dims[2]);
}

/// Sums over the channels of a group, or over the batch, at one place in each tensor.
void AddProductsAt(const Convolution& convolution, const Index& index, Offsets at,
                   SumOfProducts& sum) {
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
void AddProducts(const Convolution& convolution, const Index& index, SumOfProducts& sum,
                 std::size_t dim = 2, Offsets at = {}) {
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

/// Matrix units cut their sums short where other arithmetic rounds, an error that grows with the
/// length until it would hide a lost product. So whatever may go through one gets few enough bits
/// that partial sums, which stay under 4 times the root of the length, are exact in f32.
int OperandBits(const Problem& problem, DataType type, int log_root_length) {
  if (type == DataType::I8) {
    // With no number to scale them, whole bytes would saturate nearly every 8-bit result.
    const bool saturates =
        BytesOf(problem.Result().type) == 1 && ParsedExpression::Of(problem).scalars.empty();
    return saturates ? std::max(5 - (log_root_length + 1) / 2, 2) : 8;
  }
  if (type == DataType::F32 && !problem.allows_tf32) return SignificandBits(type);
  const int most = SignificandBits(type == DataType::F32 ? DataType::F16 : type);  // TF32's too.
  return std::clamp((SignificandBits(DataType::F32) - 2 - log_root_length) / 2, 2, most);
}

/// 2 to the power, or the least scale whose values are not subnormal.
float NormalScale(DataType type, int power) {
  return std::max(std::ldexp(1.0F, power), 2 * SmallestNormal(type));
}

std::array<Factor, 2> FactorsOf(const Problem& problem, InputKind kind, std::uint64_t seed) {
  const std::int64_t length = std::max<std::int64_t>(ReductionLength(problem), 1);
  const auto log_root_length =
      static_cast<int>(std::ceil(std::log2(static_cast<double>(length)) / 2));
  std::array<Factor, 2> factors;
  // They share the scaling, so that neither is subnormal in f16.
  for (const int operand : {0, 1}) {
    const int tensor = (problem.ResultIndex() + 1 + operand) % 3;
    const DataType type = problem.Tensors()[tensor]->type;
    factors[operand] = {
        tensor,
        {type, RandomBits(seed, operand), OperandBits(problem, type, log_root_length),
         NormalScale(type, -(log_root_length + operand) / 2)}};
  }
  // Special values go in the padded tensor. In the other they would meet the padding's zeros, which
  // one library multiplies and another skips.
  const auto* convolution = std::get_if<Convolution>(&problem.operation);
  const int padded =
      convolution != nullptr && convolution->direction == Direction::BackwardData ? 2 : 1;
  for (Factor& factor : factors) {
    if (factor.tensor == padded || (convolution == nullptr && kind == InputKind::NonFinite)) {
      factor.values = factor.values.As(kind, *problem.Tensors()[factor.tensor], 8 * length);
    } else if (kind == InputKind::Subnormal || kind == InputKind::Flushed) {
      const DataType type = factor.values.type;
      factor.values.scale = NormalScale(type, -std::ilogb(SmallestNormal(type)) - log_root_length);
    }
  }
  return factors;
}

/// The largest magnitude among a result's elements. If there are too many to work out, it is from
/// that of a sample to 1,000 times as much.
Expected AmaxOf(const Problem& problem, const std::function<Expected(const Index&)>& value_at) {
  constexpr std::int64_t kMostProducts = 1 << 26;
  constexpr std::int64_t kFewestElements = 256;
  const Tensor& result = problem.Result();
  const std::int64_t count =
      std::max(kMostProducts / (ReductionLength(problem) + 64), kFewestElements);
  double least = 0;
  double most = 0;
  for (const SampledElement& element : SampleElements(result, count, 0)) {
    const auto [value, tolerance] = value_at(IndexOf(result, element.ordinal));
    if (std::isnan(value)) return {value};
    least = std::max(least, std::abs(value) - tolerance);
    most = std::max(most, std::abs(value) + tolerance);
  }
  if (std::isinf(least)) return {least};
  if (count < result.ElementCount()) most *= 1000;
  return {(least + most) / 2, (most - least) / 2};
}

}  // namespace

std::int64_t ReductionLength(const Problem& problem) {
  if (const auto* gemm = std::get_if<Gemm>(&problem.operation)) return gemm->a.dims[2];
  const auto& [direction, w, x, y, axes, groups] = std::get<Convolution>(problem.operation);
  if (direction == Direction::BackwardWeights) return y.ElementCount() / y.dims[1];
  return w.ElementCount() / (direction == Direction::Forward ? w.dims[0] : x.dims[1]);
}

std::optional<ReferenceCase> ContractionReference(const Problem& problem, InputKind kind,
                                                  std::uint64_t seed) {
  constexpr std::uint64_t kNonFinitePeriod = 64;
  if (kind != InputKind::Ordinary && IsInteger(problem.OperandType())) return std::nullopt;
  ReferenceCase reference{.terms_per_element = std::max<std::int64_t>(ReductionLength(problem), 1)};
  const std::array<Factor, 2> factors = FactorsOf(problem, kind, seed);
  for (const auto& [tensor, values] : factors)
    reference.inputs[OperandsOf(problem)[tensor]] = values;

  const ParsedExpression epilogue = ParsedExpression::Of(problem);
  for (const auto& [operand, tensor] : epilogue.tensors) {
    const auto values = RandomValues::Of(tensor.type, RandomBits(seed, reference.inputs.size()));
    reference.inputs.emplace(
        operand, kind == InputKind::NonFinite ? values.As(kind, tensor, kNonFinitePeriod) : values);
  }
  AddStandIns(epilogue.scalars, reference);

  const auto quantized = problem.quantization.empty()
                             ? std::nullopt
                             : std::optional(QuantizedReference(problem, seed, reference.inputs));

  const auto through = [&](const Formula& formula) {
    ParsedExpression whole = epilogue;
    whole.formula = formula;
    ParsedExpression rest = whole;
    // A kernel may start its sums from these, so their rounding is part of the sum's.
    const std::vector<Term> addends = rest.formula.TakeAddends();
    return [problem, factors, quantized, addends,
            all = ExpressionReference(whole, reference.inputs, reference.scalars),
            after_addends = ExpressionReference(rest, reference.inputs, reference.scalars)](
               const Index& index) {
      SumOfProducts sum{quantized ? quantized->SumAt(index) : Sum(), factors};
      if (!quantized) {
        std::visit([&](const auto& operation) { AddProducts(operation, index, sum); },
                   problem.operation);
      }
      const double products = sum.Total().value;
      if (problem.Result().type == DataType::I32) return Expected{all.At(index, {products}).value};
      for (const Term& addend : addends) sum.Add(all.TensorAt(addend.index, index));
      Expected expected = after_addends.At(index, sum.Total());
      if (!addends.empty()) expected.value = all.At(index, {products}).value;
      return expected;
    };
  };
  reference.expected_at = [problem, result_at = through(epilogue.formula),
                           magnitude_at =
                               through(AmaxArgument(epilogue.formula).value_or(Formula()))](
                              Operand result, const Index& index) {
    return result == Operand::Amax ? AmaxOf(problem, magnitude_at) : result_at(index);
  };
  return reference;
}

}  // namespace kiln
