#include "plan/task.hpp"

#include "plan/block_operands.hpp"
#include "problem/float8.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace kiln {

Task::Task(Problem to_do, ParsedExpression then, PlanOptions how)
    : problem(std::move(to_do)), epilogue(std::move(then)), options(std::move(how)) {
  problem.epilogue = {};
  problem.expression = {};
  for (const auto& [operand, tensor] : epilogue.tensors)
    has_wide_offsets |= tensor.Span() >= kIndexLimit;
  for (const auto& [operand, tensor] : problem.quantization)
    has_wide_offsets |= tensor.Span() >= kIndexLimit;
  for (const Tensor* tensor : problem.Tensors())
    has_wide_offsets |= std::max(tensor->Span(), tensor->ElementCount()) >= kIndexLimit;
  options.specializes |= has_wide_offsets;
  options.compute_units = std::max(1U, options.compute_units);
  decomposition.whole_result.sizes.fill(1);
  if (problem.Result().ElementCount() > 0)
    decomposition = Decompose(problem, epilogue, options.specializes);
  const auto is_wide = [](Scalar size) { return size.number >= kIndexLimit; };
  for (const Contraction& part : decomposition.parts) {
    has_wide_indices |=
        std::ranges::any_of(part.sizes, is_wide) || std::ranges::any_of(part.bounds, is_wide);
  }
  if (problem.quantization.empty() || decomposition.parts.empty()) return;
  const auto blocks = Quantization::Of(problem);
  scales = BlockOperandsOf(problem, MainPart(), blocks.scales, blocks.k_block, options.specializes);
  zero_points =
      BlockOperandsOf(problem, MainPart(), blocks.zero_points, kWholeDim, options.specializes);
}

bool Task::SumsPixels() const {
  return convolution() != nullptr && convolution()->direction == Direction::BackwardWeights;
}

bool Task::IsDepthwise() const {
  return convolution() != nullptr && convolution()->groups > 1 && convolution()->w.dims[1] == 1;
}

std::int64_t Task::Taps() const {
  const std::vector<std::int64_t>& dims = convolution()->w.dims;
  return std::accumulate(dims.begin() + 2, dims.end(), std::int64_t{1}, std::multiplies());
}

bool Task::Has(std::string_view capability) const {
  const Architecture* architecture = options.target.architecture();
  return architecture != nullptr && architecture->HasCapability(capability);
}

bool Task::MayUseWgmma() const {
  return HasWgmma(options.target) && options.allows_matrix_instructions &&
         problem.quantization.empty() && !IsFnuz(problem.OperandType()) &&
         (problem.OperandType() != DataType::F32 || problem.allows_tf32);
}

bool Task::HasAmdMatrixInstruction(DataType type) const {
  const Family family = InstructionsFor(options.target, type, false).front().family;
  return family == Family::Mfma || family == Family::Wmma;
}

// The generations whose matrix or dot instructions the generator knows. Later ones have another.
BufferFormat Task::FormatOfBuffers() const {
  const Family family = InstructionsFor(options.target, DataType::F16, false).front().family;
  if (family != Family::Mfma && family != Family::Wmma && family != Family::Dot)
    return BufferFormat::None;
  return Has("HasBufferOutOfBoundsCheckOption") ? BufferFormat::Rdna : BufferFormat::Gcn;
}

const Contraction& Task::MainPart() const {
  return decomposition.parts.empty() ? decomposition.whole_result : LongestOf(decomposition.parts);
}

int Task::VectorWidth(const Contraction& part, IndexMap index_map, Role role) const {
  // A thread holds the 32-bit sums of a whole vector of results.
  constexpr int kMostResults = 8;
  const int width = part.VectorWidth(index_map, role, WidestAccess(TensorOf(part, index_map)));
  return index_map == Result ? std::min(width, kMostResults) : width;
}

KernelSpec Task::SpecFor(KernelBody body, const Contraction& part) const {
  const DataType result = problem.Result().type;
  KernelSpec spec{
      .body = std::move(body),
      .operands = {{TensorOf(part, A).type, A}, {TensorOf(part, B).type, B}, {result, Result}},
      .contraction = part,
      .result_vector = VectorWidth(part, Result, N),
      .has_wide_offsets = has_wide_offsets,
      .has_wide_indices = has_wide_indices,
      .sum_type = scales ? DataType::F32 : AccumulatorOf(problem.OperandType()),
      .has_float8_rounding = IsFloat8(result) && HasAmdMatrixInstruction(result)};
  if (spec.Multiplies()) std::tie(spec.scales, spec.zero_points) = std::tie(scales, zero_points);
  return spec;
}

}  // namespace kiln
