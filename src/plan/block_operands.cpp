#include "plan/block_operands.hpp"

#include "problem/operands.hpp"

namespace kiln {

std::optional<BlockOperands> BlockOperandsOf(const Problem& problem, const Contraction& part,
                                             const BlockTensors& tensors, std::int64_t k_block,
                                             bool specializes) {
  if (!tensors[0] && !tensors[1]) return std::nullopt;
  // The problem that multiplies those tensors in place of the operands.
  Problem of_blocks = problem;
  for (const int position : {0, 1}) {
    Tensor& tensor = TensorAt(of_blocks, position);
    std::int64_t& summed = tensor.dims[SummedDim(problem, position)];
    summed = CeilDiv(summed, k_block);
    tensor.strides.assign(tensor.dims.size(), 0);
    if (tensors[position]) tensor.strides = tensors[position]->tensor.strides;
  }
  BlockOperands blocks{.contraction = DecomposeLike(part, of_blocks, specializes),
                       .k_block = k_block};

  // What needs no argument gets none.
  Contraction& contraction = blocks.contraction;
  contraction.ClearResultAndEpilogue();
  for (const Role role : {Batch, M, N}) contraction.sizes[role] = 0;
  for (Dim& dim : contraction.dims) std::ranges::replace(dim.steps, Scalar(0, true), Scalar(0));
  if (k_block == kWholeDim) contraction.bounds = {};

  for (const IndexMap operand : {A, B}) {
    const int position = part.tensors[operand];
    const std::optional<BlockTensor>& own = tensors[position];
    if (own) blocks.operands[operand] = KernelOperand{own->tensor.type, operand};
    if (std::holds_alternative<Gemm>(problem.operation))
      blocks.row_blocks[operand] = own ? own->blocks[1 + position] : kWholeDim;
  }
  return blocks;
}

}  // namespace kiln
