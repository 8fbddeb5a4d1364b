#include "plan/repack.hpp"

#include "plan/repack/batch.hpp"
#include "plan/repack/channels.hpp"
#include "plan/repack/space_to_depth.hpp"
#include "problem/float8.hpp"

#include <algorithm>

namespace kiln {
namespace {

bool PutsBatchLast(const Task& task) {
  return task.SumsPixels() && task.problem.OperandType() == DataType::F32;
}

/// Below this, tiles of the tensors as they are take less time than copies and a quicker pipeline.
double FewestFlopsPerCopiedByte(const Task& task, Repack repack) {
  // From published rates, a copy's traffic takes as long as FMA does for about 32 rows.
  if (repack == Repack::Widen) return 32;
  if (PutsBatchLast(task)) {
    // Tiles are slower here, but WGMMA also multiplies the images that pad the batch.
    const std::int64_t batch = task.convolution()->x.dims[0];
    const double waste =
        static_cast<double>(RoundUp(batch, repack::kImagesInLine)) / static_cast<double>(batch);
    return 100 * waste * waste;
  }
  // The figure for 8 bits is from the published rates of MI300X and H100, and the others from an
  // H200's timings.
  const int bytes = BytesOf(task.problem.OperandType());
  if (task.convolution() == nullptr) return bytes == 1 ? 1000 : 200;
  if (bytes == 4) return 200;
  return bytes == 2 && task.Taps() == 1 && task.MayUseWgmma() ? 64 : 0;
}

bool CopiesMatrices(const Task& task, Repack repack) {
  return repack == Repack::Channels && task.convolution() == nullptr;
}

bool Repays(const Task& task, Repack repack, std::int64_t bytes) {
  return task.problem.FlopCount() >=
         FewestFlopsPerCopiedByte(task, repack) * static_cast<double>(bytes);
}

/// With a small filter the output takes most of the time, and its layout decides.
bool RepaysSpaceToDepth(const Task& task) {
  constexpr std::int64_t kMostWeightsOfSmallFilter = 96;
  const Convolution& convolution = *task.convolution();
  if (IsChannelsLast(convolution.y) ||
      task.Taps() * convolution.w.dims[1] > kMostWeightsOfSmallFilter)
    return true;
  // WGMMA would need a copy of it as well.
  if (task.SumsPixels()) return !task.MayUseWgmma();
  // Plain tiles write it best.
  return convolution.direction != Direction::Forward;
}

bool NeedsWidening(const Task& task) {
  const auto is_plain = [&](DataType type) {
    return InstructionsFor(task.options.target, type, false).front().IsPlain();
  };
  return IsFloat8(task.problem.OperandType()) && task.options.allows_matrix_instructions &&
         is_plain(task.problem.OperandType()) && !is_plain(DataType::Bf16);
}

/// But for a depthwise filter, other types than the 16-bit ones are copied only for a pipeline that
/// cannot load them.
bool SuitsTypeAndDirection(const Task& task, Repack repack) {
  if (repack == Repack::Widen) return NeedsWidening(task);
  const DataType type = task.problem.OperandType();
  const Convolution* convolution = task.convolution();
  if (BytesOf(type) == 2) {
    const bool has_quick_pipeline = task.MayUseWgmma() || task.HasAmdMatrixInstruction(type);
    return convolution != nullptr || (repack == Repack::Channels && has_quick_pipeline);
  }
  if (task.IsDepthwise()) return PutsFiltersLast(task, repack);
  if (repack == Repack::Channels) {
    const bool is_interleaved = BytesOf(type) == 1 && task.HasAmdMatrixInstruction(type) &&
                                !task.zero_points && (!task.scales || convolution == nullptr);
    return is_interleaved || task.MayUseWgmma();
  }
  // The recheck of NaNs reads both operands as one type.
  return task.MayUseWgmma() && convolution != nullptr &&
         convolution->direction == Direction::Forward && !IsFloat8(type);
}

std::optional<Repacked> MakeCopies(const Task& task, Repack how) {
  if (how == Repack::SpaceToDepth) return repack::WithSpaceToDepth(task);
  if (how == Repack::Widen) return repack::Widened(task);
  if (PutsFiltersLast(task, how)) return repack::WithFiltersLast(task);
  if (PutsBatchLast(task)) return repack::WithBatchLast(task);
  return task.convolution() == nullptr ? repack::WithKLast(task) : repack::WithChannelsLast(task);
}

}  // namespace

std::optional<Repacked> TryToRepack(const Task& task, Repack repack) {
  const PlanOptions& options = task.options;
  if (!options.allows_workspace || !options.allows_repacking || options.is_tiled_only ||
      task.IsOnHost() || !SuitsTypeAndDirection(task, repack) || task.decomposition.parts.empty()) {
    return std::nullopt;
  }
  auto repacked = MakeCopies(task, repack);
  const auto is_large = [&](const Copy& copy) {
    return copy.bytes / std::min(BytesOf(task.problem.OperandType()), 2) >= kIndexLimit;
  };
  if (task.has_wide_offsets || (repacked && std::ranges::any_of(repacked->copies, is_large)))
    return std::nullopt;
  return repacked;
}

bool RepaysCopies(const Task& task, Repack repack, std::span<const Copy> copies) {
  if (repack == Repack::None) return true;
  if (repack == Repack::SpaceToDepth) return RepaysSpaceToDepth(task);
  if (PutsFiltersLast(task, repack)) {
    // About what saves the time of the copy's launch.
    constexpr double kFewestFlops = 1e7;
    return task.problem.FlopCount() >= kFewestFlops;
  }
  std::int64_t bytes = 0;
  // A result's copy pays for itself: it spares strided parts their writes of partial sectors.
  for (const Copy& copy : copies) {
    if (copy.kernel.spec.As<Repacking>().fills_copy) bytes += copy.bytes;
  }
  if (!CopiesMatrices(task, repack)) return Repays(task, repack, bytes);
  // Frameworks do not expect a GEMM to double its operands' memory.
  constexpr std::int64_t kMostBytes = 1 << 30;
  constexpr std::int64_t kBytesAsSlowAsLaunch = 1 << 20;
  return bytes <= kMostBytes &&
         Repays(task, repack, bytes + std::ssize(copies) * kBytesAsSlowAsLaunch);
}

bool MayRepayCopiesAtAnotherSize(const Task& task, Repack repack, std::span<const Copy> copies) {
  if (!CopiesMatrices(task, repack)) return repack == Repack::Channels || repack == Repack::Widen;
  // Only A's copy grows with m, as the work does.
  const auto of_a = std::ranges::find(copies, 0, &Copy::tensor);
  return of_a == copies.end() || Repays(task, repack, of_a->bytes);
}

}  // namespace kiln
