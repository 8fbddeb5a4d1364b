#pragma once

#include "plan/plan.hpp"

namespace kiln {

/// Leaves room below 2^31 for a ragged tile, padding and the slices' overrun.
inline constexpr std::int64_t kIndexLimit = (std::int64_t{1} << 31) - (std::int64_t{1} << 23);

/// In elements: as many as the tensor's address is aligned to, up to a chunk.
inline int WidestAccess(const Tensor& tensor) {
  return std::max(1, std::min(kChunkBytes, tensor.alignment_bytes) / BytesOf(tensor.type));
}

/// A problem on a target, as every Strategy starts from it.
struct Task {
  /// `to_do` is valid, or was made from a valid one by repacking.
  /// Its own epilogue counts for nothing beside `then`.
  Task(Problem to_do, ParsedExpression then, PlanOptions how);

  /// Null for a GEMM.
  const Convolution* convolution() const { return std::get_if<Convolution>(&problem.operation); }
  bool SumsPixels() const;
  bool IsDepthwise() const;
  /// Of a convolution's filter, over all its axes.
  std::int64_t Taps() const;
  bool IsOnHost() const { return options.target.backend() == Backend::Host; }
  bool Has(std::string_view capability) const;
  /// Whatever the layout.
  bool MayUseWgmma() const;
  /// Whether the target is AMD's, and has MFMA or WMMA for the type.
  bool HasAmdMatrixInstruction(DataType type) const;
  BufferFormat FormatOfBuffers() const;

  /// The one with the most work, which the default and the space are chosen for.
  const Contraction& MainPart() const;
  const Tensor& TensorOf(const Contraction& part, IndexMap index_map) const {
    return *problem.Tensors()[part.tensors[index_map]];
  }
  int VectorWidth(const Contraction& part, IndexMap index_map, Role role) const;
  /// With no epilogue yet.
  KernelSpec SpecFor(KernelBody body, const Contraction& part) const;

  Problem problem;
  ParsedExpression epilogue;
  PlanOptions options;
  Repack repack = Repack::None;  ///< What has been done to the problem.
  bool has_wide_offsets = false;
  bool has_wide_indices = false;
  Decomposition decomposition;
  std::optional<BlockOperands> scales;
  std::optional<BlockOperands> zero_points;
};

}  // namespace kiln
