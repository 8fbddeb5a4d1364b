// Block scales, which each lane loads for its own rows.

#include "plan/interleaved/strategy.hpp"
#include "problem/quantization.hpp"

namespace kiln {

void Interleaved::SetScaling(InterleavedPipeline& pipeline) const {
  const BlockOperands& scales = *task_.scales;
  const bool are_mx = std::ranges::all_of(
      scales.operands, [](const auto& own) { return !own || own->type == DataType::E8M0; });
  pipeline.scaling = are_mx && pipeline.InstructionSpansStep() && task_.Has("HasMFMA_scale_f8f6f4")
                         ? Scaling::InInstruction
                         : Scaling::Promoted;
  for (const IndexMap operand : {A, B}) {
    // Every workgroup's rows come in aligned runs of this many that share a scale.
    const std::int64_t run =
        std::gcd<std::int64_t>(scales.row_blocks[operand], pipeline.operands[operand].rows);
    const int round = pipeline.Waves(operand) * instruction_.m;
    pipeline.tiles_per_scale[operand] = scales.row_blocks[operand] == kWholeDim
                                            ? pipeline.Tiles(operand)
                                        : run % round == 0 ? static_cast<int>(run / round)
                                                           : 1;
  }
}

std::optional<std::string> Interleaved::WhyUnscalable(const InterleavedPipeline& pipeline) const {
  if (pipeline.scaling == Scaling::None) return std::nullopt;
  if (task_.convolution() != nullptr) return "it takes block scales only in a GEMM";
  for (const auto& [operand, tensor] : task_.problem.quantization) {
    if (tensor.SpanBytes() + kChunkBytes >= kBufferBytes) return "its scales span over 2 GiB";
  }
  const BlockOperands& scales = *task_.scales;
  if (pipeline.scaling == Scaling::Promoted &&
      (scales.k_block < pipeline.k || scales.row_blocks[B] < instruction_.n))
    return "a scale must cover a step of k, and 16 of n";
  return std::nullopt;
}

}  // namespace kiln
