#include "ops/verify/inputs.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace kiln {
namespace {

/// Matrix units cut their sums short where other arithmetic rounds, an error that grows with the
/// length until it would hide a lost product. So whatever may go through one gets few enough bits
/// that partial sums, which stay under 4 times the root of the length, are exact in f32.
int OperandBits(const Problem& problem, int log_root_length) {
  const DataType type = problem.OperandType();
  if (type == DataType::I8) return 8;
  if (type == DataType::F32 && !problem.allows_tf32) return SignificandBits(type);
  const int most = SignificandBits(type == DataType::F32 ? DataType::F16 : type);  // TF32's too.
  return std::clamp((SignificandBits(DataType::F32) - 2 - log_root_length) / 2, 2, most);
}

}  // namespace

std::int64_t ReductionLength(const Problem& problem) {
  if (const auto* gemm = std::get_if<Gemm>(&problem.operation)) return gemm->a.dims[2];
  const auto& [direction, w, x, y, axes, groups] = std::get<Convolution>(problem.operation);
  if (direction == Direction::BackwardWeights) return y.ElementCount() / y.dims[1];
  return w.ElementCount() / (direction == Direction::Forward ? w.dims[0] : x.dims[1]);
}

Inputs::Inputs(Problem valid_problem, std::uint64_t seed) : problem(std::move(valid_problem)) {
  const auto length = static_cast<double>(std::max<std::int64_t>(ReductionLength(problem), 1));
  const auto log_root_length = static_cast<int>(std::ceil(std::log2(length) / 2));
  const int bits = OperandBits(problem, log_root_length);
  // The operands share the scaling, so that neither is subnormal in f16.
  for (const int operand : {0, 1}) {
    tensors[(problem.ResultIndex() + 1 + operand) % 3] = {
        problem.OperandType(), RandomBits(seed, operand), bits, -(log_root_length + operand) / 2};
  }
  const DataType type = problem.Result().type;
  const int addend_bits = IsInteger(type) ? 16 : SignificandBits(type);
  bias = {type, RandomBits(seed, 2), addend_bits};
  residual = {type, RandomBits(seed, 3), addend_bits};
}

}  // namespace kiln
