#include "problem/quantization.hpp"

#include "problem/checks.hpp"
#include "problem/operands.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <bit>

namespace kiln {
namespace {

/// The power of two that cuts `extent` into `count` blocks, of which the last may be short.
std::optional<std::int64_t> BlockExtent(std::int64_t extent, std::int64_t count) {
  if (count == 1) return kWholeDim;
  if (count == 0 || extent == 0) return count == extent ? std::optional(1) : std::nullopt;
  const auto block = static_cast<std::int64_t>(
      std::bit_ceil(static_cast<std::uint64_t>((extent + count - 1) / count)));
  return (count - 1) * block < extent ? std::optional(block) : std::nullopt;
}

BlockTensor ReadBlocks(const Problem& problem, int position, Operand operand, Tensor tensor) {
  const Tensor& of = *problem.Tensors()[position];
  const std::size_t rank = of.dims.size();
  CheckTensor(tensor, ToString(operand), rank, rank);
  const bool is_gemm = std::holds_alternative<Gemm>(problem.operation);
  std::vector<std::int64_t> blocks;
  for (std::size_t dim = 0; dim < rank; ++dim) {
    const auto block = BlockExtent(of.dims[dim], tensor.dims[dim]);
    if (!block) {
      Fail(Status::InvalidArgument,
           "{} is {}, but no power of two cuts dim {} of {}, which is {}, into {} blocks",
           ToString(operand), DimsText(tensor.dims), dim, ToString(OperandsOf(problem)[position]),
           DimsText(of.dims), tensor.dims[dim]);
    }
    const bool may_have_blocks =
        std::cmp_equal(dim, SummedDim(problem, position)) || (is_gemm && position == 1 && dim == 2);
    if (*block != 1 && *block != kWholeDim && !may_have_blocks) {
      Fail(Status::Unsupported, "{} is {}, but can have blocks only along k and B's columns",
           ToString(operand), DimsText(tensor.dims));
    }
    if (*block == kWholeDim) tensor.strides[dim] = 0;
    blocks.push_back(*block);
  }
  return {operand, std::move(tensor), std::move(blocks)};
}

void CheckZeroPoints(const Problem& problem, int position, const BlockTensor& points) {
  const std::string_view name = ToString(points.operand);
  if (points.tensor.type != DataType::I8 || problem.OperandType() != DataType::I8) {
    Fail(Status::Unsupported, "{} is {} and its operand {}, but both must be i8", name,
         ToString(points.tensor.type), ToString(problem.Tensors()[position]->type));
  }
  const bool is_gemm = std::holds_alternative<Gemm>(problem.operation);
  for (int dim = 0; dim < std::ssize(points.blocks); ++dim) {
    const bool counts_filters = points.operand == Operand::WZeroPoint && dim == 0;
    const bool may_vary = is_gemm ? dim != SummedDim(problem, position) : counts_filters;
    if (points.blocks[dim] != kWholeDim && !may_vary) {
      Fail(Status::Unsupported, "{} is {}, but cannot vary along dim {}", name,
           DimsText(points.tensor.dims), dim);
    }
  }
}

void CheckScales(const Problem& problem, const BlockTensor& scales) {
  const std::string_view name = ToString(scales.operand);
  if (scales.tensor.type != DataType::F32 && scales.tensor.type != DataType::E8M0)
    Fail(Status::Unsupported, "{} is {}; expected f32 or e8m0", name, ToString(scales.tensor.type));
  if (problem.Result().type == DataType::I32)
    Fail(Status::Unsupported, "{} makes the sums floats, so the result cannot be i32", name);
}

std::int64_t BlockOfK(const Problem& problem, const BlockTensors& scales) {
  std::int64_t k_block = kWholeDim;
  for (const int position : {0, 1}) {
    const auto& own = scales[position];
    if (!own || own->tensor.dims[SummedDim(problem, position)] <= 1) continue;
    const std::int64_t block = own->blocks[SummedDim(problem, position)];
    if (block < kMxBlock) {
      Fail(Status::Unsupported, "{} has blocks of {} along k; expected {} or more",
           ToString(own->operand), block, kMxBlock);
    }
    if (k_block != kWholeDim && k_block != block)
      Fail(Status::Unsupported, "the scales have blocks of {} and of {} along k", k_block, block);
    k_block = block;
  }
  const auto* convolution = std::get_if<Convolution>(&problem.operation);
  if (convolution == nullptr) return k_block;
  // No block may straddle two taps or two groups.
  const std::int64_t channels = convolution->w.dims[1];
  if (k_block == kWholeDim) k_block = std::max(channels & -channels, kMxBlock);
  if (channels % k_block != 0) {
    Fail(Status::Unsupported,
         "block scales need a multiple of {} channels in a group, not {}; a scale for each filter "
         "can go in the epilogue",
         k_block, channels);
  }
  if (convolution->x.strides[1] != 1)
    Fail(Status::Unsupported, "block scales need an input with its channels last");
  return k_block;
}

}  // namespace

int SummedDim(const Problem& problem, int position) {
  return std::holds_alternative<Gemm>(problem.operation) && position == 0 ? 2 : 1;
}

QuantizationKeys QuantizationKeys::For(bool is_gemm) {
  using enum Operand;
  if (is_gemm) return {{AScale, BScale}, {AZeroPoint, BZeroPoint}};
  return {{WScale, XScale}, {WZeroPoint, XZeroPoint}};
}

Quantization Quantization::Of(const Problem& problem) {
  const bool is_gemm = std::holds_alternative<Gemm>(problem.operation);
  const auto keys = QuantizationKeys::For(is_gemm);
  Quantization read;
  for (const auto& [operand, tensor] : problem.quantization) {
    if (std::ranges::count(keys.All(), operand) == 0) {
      Fail(Status::InvalidArgument, "{} is no scale or zero point of a {}", ToString(operand),
           is_gemm ? "GEMM" : "convolution");
    }
    const int position = operand == keys.scales[0] || operand == keys.zero_points[0] ? 0 : 1;
    const BlockTensor blocks = ReadBlocks(problem, position, operand, tensor);
    const bool is_scale = operand == keys.scales[position];
    is_scale ? CheckScales(problem, blocks) : CheckZeroPoints(problem, position, blocks);
    (is_scale ? read.scales : read.zero_points)[position] = blocks;
  }
  if (read.HasScales()) read.k_block = BlockOfK(problem, read.scales);
  return read;
}

}  // namespace kiln
