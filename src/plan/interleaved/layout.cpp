// What follows from a tuning, and whether the hardware has room for it.

#include "plan/interleaved/strategy.hpp"
#include "plan/kernels.hpp"

#include <fmt/format.h>

#include <ranges>

namespace kiln {
namespace {

constexpr int kLineBytes = OperandTile::kLine * kChunkBytes;
constexpr int kMostMaskedTaps = 32;
constexpr int kMostStages = 4;

auto DimsOf(const Contraction& part, Role role) {
  return part.dims | std::views::filter([role](const Dim& dim) { return dim.role == role; });
}

/// Whether it holds for pixels at every image size, and not only by chance at this one.
bool ArePixelsInStep(const Convolution& convolution, int tensor) {
  constexpr int kOutput = 2;
  return tensor == kOutput ||
         std::ranges::equal(convolution.axes, std::span(convolution.w.dims).subspan(2),
                            [](const ConvolutionAxis& axis, std::int64_t filter) {
                              return axis.stride == 1 && axis.pad_before + axis.pad_after ==
                                                             axis.dilation * (filter - 1);
                            });
}

bool IsLinearInK(const Task& task, const Contraction& part, IndexMap operand) {
  const bool may_vary =
      task.SumsPixels() && ArePixelsInStep(*task.convolution(), part.tensors[operand]);
  const Dim* outer = nullptr;
  for (const Dim& dim : DimsOf(part, K)) {
    const Scalar run = dim.steps[operand] * dim.extent.value;
    if (outer != nullptr && (outer->steps[operand].number != run.number ||
                             (!may_vary && (run.varies || outer->steps[operand].varies))))
      return false;
    outer = &dim;
  }
  return true;
}

Scalar LowestKOffset(const Contraction& part, IndexMap operand) {
  Scalar lowest;
  for (const Dim& dim : DimsOf(part, K)) {
    if (dim.steps[operand].number < 0)
      lowest = lowest + dim.steps[operand] * (dim.extent.value + -1);
  }
  return lowest;
}

/// In elements, for `count` consecutive indices. A buffer starts at their outermost coordinate.
double Reach(const Contraction& part, IndexMap operand, Role role, std::int64_t count) {
  double reach = 0;
  std::int64_t inner = part.sizes[role].number;
  for (bool is_outermost = true; const Dim& dim : DimsOf(part, role)) {
    std::int64_t extent = dim.extent.value.number;
    const std::int64_t step = dim.steps[operand].number;
    inner /= extent;
    if (std::exchange(is_outermost, false) && step > 0)
      extent = std::min(extent, count / inner + 2);
    reach += static_cast<double>(extent - 1) * static_cast<double>(std::abs(step));
  }
  return reach;
}

}  // namespace

std::unique_ptr<Strategy> MakeInterleaved(const Task& task) {
  const Family family = InstructionsFor(task.problem, task.options).front().family;
  if ((family != Family::Mfma && family != Family::Wmma) || task.decomposition.parts.empty() ||
      task.zero_points)
    return nullptr;
  return std::make_unique<StrategyOf<Interleaved, InterleavedTuning>>(task);
}

Interleaved::Interleaved(const Task& task)
    : task_(task),
      architecture_(*task.options.target.architecture()),
      instruction_(InstructionsFor(task.problem, task.options).front()),
      element_bytes_(BytesOf(task.problem.OperandType())),
      main_part_(&task.MainPart() - task.decomposition.parts.data()) {
  for (const Contraction& part : task.decomposition.parts) {
    Contiguity& contiguity = contiguity_.emplace_back();
    for (const IndexMap operand : {A, B}) {
      for (const Role role : {RowsOf(operand), K}) {
        if (task.VectorWidth(part, operand, role) * element_bytes_ == kChunkBytes)
          contiguity[operand] = role;
      }
    }
  }
}

bool Interleaved::HasLoadsToLds() const { return task_.Has("HasWiderDirectToLds"); }

OperandTile Interleaved::MakeTile(const InterleavedTuning& tuning, std::size_t index,
                                  IndexMap operand) const {
  const Contraction& part = task_.decomposition.parts[index];
  OperandTile tile{.is_linear = IsLinearInK(task_, part, operand),
                   .lowest_k_offset = LowestKOffset(part, operand),
                   .rows = operand == A ? tuning.m : tuning.n,
                   .depth = tuning.k,
                   .element_bytes = element_bytes_,
                   .is_direct = tuning.stages > 1};
  if (contiguity_[index][operand] != K) {
    tile.transposition = tile.is_direct                        ? Transposition::OnRead
                         : task_.Has("HasGlobalLoadTranspose") ? Transposition::OnLoad
                                                               : Transposition::InRegisters;
  }

  const Dim& innermost = *part.Innermost(K);
  const Scalar run = innermost.extent.value;
  const bool stays_in_run = !run.varies && run.number % tuning.k == 0;
  tile.has_lane_offsets = !tile.is_linear && !stays_in_run;
  if (part.BoundCount(operand) > 0) {
    const bool has_taps = stays_in_run && !innermost.IsSpatial() && !task_.SumsPixels() &&
                          part.sizes[K].number / run.number <= kMostMaskedTaps &&
                          tile.transposition != Transposition::OnLoad;
    tile.bounds_check = has_taps ? BoundsCheck::TapMask : BoundsCheck::PerLane;
  }

  if (tile.transposition == Transposition::InRegisters) {
    // Wider writes take more k in each thread, which costs if each has its own coordinates.
    const bool is_per_lane = tile.has_lane_offsets || tile.bounds_check == BoundsCheck::PerLane;
    const int threads = tuning.waves_m * tuning.waves_n * instruction_.wave_size;
    const int loads = std::max(1, tile.Bytes() / kChunkBytes / threads);
    tile.loads_in_piece =
        std::max(4 / element_bytes_, std::gcd(loads, is_per_lane ? 4 : tile.Vector()));
  }
  return tile;
}

InterleavedPipeline Interleaved::MakePipeline(const InterleavedTuning& tuning,
                                              std::size_t index) const {
  InterleavedPipeline pipeline{{tuning.m, tuning.n, tuning.k},
                               instruction_,
                               tuning.waves_m,
                               tuning.waves_n,
                               tuning.stages,
                               {MakeTile(tuning, index, A), MakeTile(tuning, index, B)},
                               false,
                               !tuning.is_ping_pong,
                               tuning.is_ping_pong};
  if (task_.scales) SetScaling(pipeline);
  if (!pipeline.IsDirect() && !HasRegistersFor(pipeline)) pipeline.reads_ahead = false;
  const auto [accumulators, others] = EstimateRegisters(pipeline);
  pipeline.has_agprs = std::cmp_greater(accumulators + others, architecture_.registers.max_vgprs);

  const int lds_bytes = pipeline.LdsBytes();
  pipeline.tiles_per_pass = pipeline.Tiles(A);
  while (pipeline.LdsBytes() > lds_bytes || pipeline.Tiles(A) % pipeline.tiles_per_pass != 0)
    --pipeline.tiles_per_pass;
  return pipeline;
}

Interleaved::RegisterUse Interleaved::EstimateRegisters(const InterleavedPipeline& pipeline) const {
  constexpr int kInChunk = kChunkBytes / 4;
  constexpr int kForLdsAddressesAndTemporaries = 12;
  const DataType type = task_.problem.OperandType();
  const int substeps = pipeline.reads_ahead ? pipeline.k / instruction_.Depth(type) : 1;
  int others = kForLdsAddressesAndTemporaries + (task_.has_wide_offsets ? 4 : 0);
  // Some of the next step's B arrives while this one's is still in use.
  if (pipeline.InstructionSpansStep()) others += (pipeline.Tiles(B) + 2) * kInChunk;
  for (const IndexMap operand : {A, B}) {
    const OperandTile& tile = pipeline.operands[operand];
    const int loads = pipeline.Loads(operand);
    const int tiles =
        operand == A && !pipeline.reads_ahead && !tile.is_direct ? 2 : pipeline.Tiles(operand);
    others += substeps * tiles * instruction_.ChunksPerLane(type) * kInChunk;
    others += loads * (tile.is_direct ? 1 : 1 + kInChunk);
    if (tile.transposition == Transposition::InRegisters) others += tile.Vector();
    const int rows = loads / tile.loads_in_piece;
    const int bounds = std::max(2, task_.decomposition.parts[main_part_].BoundCount(operand));
    if (tile.bounds_check == BoundsCheck::TapMask) others += rows;
    if (tile.bounds_check == BoundsCheck::PerLane)
      others += rows * (bounds + (tile.transposition == Transposition::None ? 2 : 0));
    if (tile.bounds_check == BoundsCheck::PerLane || tile.has_lane_offsets)
      others += 3 * tile.loads_in_piece;
    if (tile.has_lane_offsets) others += tile.is_direct ? 2 * loads + 2 : 2;
  }
  // Each scale has an offset, a value and the next step's.
  if (task_.scales) others += 3 * (pipeline.ScaleLoads(A) + pipeline.ScaleLoads(B));
  if (pipeline.scaling == Scaling::Promoted) others += 4 * instruction_.AccumulatorsPerLane();
  return {pipeline.m * pipeline.n / pipeline.Threads(), others};
}

bool Interleaved::HasRegistersFor(const InterleavedPipeline& pipeline) const {
  const Registers& file = architecture_.registers;
  const auto [accumulators, others] = EstimateRegisters(pipeline);
  const auto waves_per_simd =
      CeilDiv(pipeline.waves_m * pipeline.waves_n, architecture_.compute_unit.simds);
  const auto most =
      std::min<std::int64_t>(file.max_vgprs + file.max_agprs, file.vgprs_per_simd / waves_per_simd);
  // Only matrix instructions can add to an AGPR.
  if (pipeline.scaling == Scaling::Promoted &&
      std::cmp_greater(accumulators + others, file.max_vgprs))
    return false;
  // With every AGPR taken, LLVM copies accumulators about in the loop.
  return accumulators + others <= most && std::cmp_less(accumulators, file.max_vgprs) &&
         std::cmp_less_equal(others, file.max_vgprs);
}

std::optional<std::string> Interleaved::WhyUnfit(const InterleavedTuning& tuning,
                                                 std::size_t index) const {
  const Contraction& part = task_.decomposition.parts[index];
  const Dim* innermost = part.Innermost(K);
  for (const IndexMap operand : {A, B}) {
    if (!contiguity_[index][operand] || innermost == nullptr ||
        innermost->steps[operand].number < 0)
      return "it needs operands that are contiguous and aligned in runs of 16 bytes";
    if (contiguity_[index][operand] != K && element_bytes_ != 2 &&
        (element_bytes_ == 1 || tuning.stages > 1))
      return "it cannot transpose this type";
  }
  const InterleavedPipeline pipeline = MakePipeline(tuning, index);
  if (auto reason = WhyUnscalable(pipeline)) return reason;
  for (const OperandTile& tile : pipeline.operands) {
    if (tile.rows % tile.RowsInBlock() != 0 ||
        tile.Bytes() % (kChunkBytes * tile.loads_in_piece * pipeline.Threads()) != 0)
      return fmt::format("its threads cannot share the loads of {} rows evenly", tile.rows);
  }
  if (std::cmp_greater(pipeline.LdsBytes(), architecture_.limits.lds_bytes)) {
    return fmt::format("it needs {} bytes of LDS, and the limit is {}", pipeline.LdsBytes(),
                       architecture_.limits.lds_bytes);
  }
  if (HasRegistersFor(pipeline)) return std::nullopt;
  const auto [accumulators, others] = EstimateRegisters(pipeline);
  return fmt::format("a thread has no room for {} accumulators and about {} more registers",
                     accumulators, others);
}

bool Interleaved::FitsBuffers(const InterleavedTuning& tuning) const {
  return std::ranges::all_of(task_.decomposition.parts, [&](const Contraction& part) {
    const std::int64_t depth = RoundUp(CeilDiv(part.sizes[K].number, tuning.split_k), tuning.k);
    const double elements = std::max(Reach(part, A, M, tuning.m) + Reach(part, A, K, depth),
                                     Reach(part, B, N, tuning.n) + Reach(part, B, K, depth));
    return elements * element_bytes_ + kLineBytes < kBufferBytes;
  });
}

std::optional<std::string> Interleaved::WhyInvalid(const InterleavedTuning& tuning) const {
  const int waves = std::min(tuning.waves_m, 9) * std::min(tuning.waves_n, 9);
  if (waves != 4 && waves != 8) return "it takes four or eight waves";
  if (std::max({tuning.m, tuning.n, tuning.k}) > Tuning::kMaxTile ||
      tuning.m % (instruction_.m * tuning.waves_m) != 0 ||
      tuning.n % (instruction_.n * std::max(2, tuning.waves_n)) != 0) {
    return fmt::format("the tile must be a multiple of {}x{}, up to {}",
                       instruction_.m * tuning.waves_m,
                       instruction_.n * std::max(2, tuning.waves_n), Tuning::kMaxTile);
  }
  const int depth_bytes = tuning.k * element_bytes_;
  if (depth_bytes != kLineBytes &&
      (depth_bytes != kLineBytes / 2 || instruction_.family != Family::Wmma))
    return "a step must have 128 bytes of k, or with WMMA 64";
  if (tuning.stages > (HasLoadsToLds() ? kMostStages : 1))
    return "it has one stage, or up to four where 16-byte loads go direct to LDS";
  if (tuning.is_ping_pong && (tuning.stages != 2 || waves != 8))
    return "ping-pong takes two stages and eight waves";
  if (instruction_.k == tuning.k && (tuning.stages == 1 || tuning.is_ping_pong))
    return "an instruction as deep as a step takes two stages or more, with no ping-pong";
  if (task_.has_wide_indices || tuning.split_k * WorkgroupCount(tuning) >= std::int64_t{1} << 30)
    return "its indices would pass 31 bits";
  for (std::size_t part = 0; part < contiguity_.size(); ++part) {
    if (auto reason = WhyUnfit(tuning, part)) return reason;
  }
  if (!FitsBuffers(tuning)) return "a workgroup would read from a range of over 2 GiB";
  return std::nullopt;
}

std::int64_t Interleaved::WorkgroupCount(const InterleavedTuning& tuning) const {
  const auto& sizes = task_.decomposition.parts[main_part_].sizes;
  return sizes[Batch].number * CeilDiv(sizes[M].number, tuning.m) *
         CeilDiv(sizes[N].number, tuning.n);
}

std::vector<PlannedKernel> Interleaved::Kernels(const InterleavedTuning& tuning) const {
  std::vector<PlannedKernel> kernels;
  for (std::size_t index = 0; const Contraction& part : task_.decomposition.parts) {
    const InterleavedPipeline pipeline = MakePipeline(tuning, index++);
    KernelSpec spec = task_.SpecFor(pipeline, part);
    spec.threads = pipeline.Threads();
    // Few results are split, so wide stores would not be worth another kernel.
    if (tuning.split_k > 1 && part.sizes[N].varies) spec.result_vector = 1;
    spec.buffer_format = task_.FormatOfBuffers();
    spec.lds_bytes = pipeline.LdsBytes();
    SetGrid(task_, tuning.split_k, spec);
    AddPart(task_, std::move(spec), kernels);
  }
  return kernels;
}

}  // namespace kiln
