// What follows from a Tuning, and whether the hardware has room for it.

#include "plan/kernels.hpp"
#include "plan/tiled/tiled.hpp"
#include "problem/float8.hpp"

#include <fmt/format.h>

#include <bit>

namespace kiln {
namespace {

constexpr int kMaxStages = 8;
constexpr int kWidestTransposedLoad = 8;

std::int64_t InnermostStep(const Contraction& part, IndexMap index_map, Role role) {
  const Dim* dim = part.Innermost(role);
  const bool is_known = dim != nullptr && !dim->steps[index_map].varies;
  return is_known ? std::abs(dim->steps[index_map].number)
                  : std::numeric_limits<std::int64_t>::max();
}

/// For an operand that must be read an element at a time: whether a run along k is long enough, and
/// denser than one along the rows.
bool IsDenserAlongK(const Contraction& part, IndexMap index_map, Role row_role) {
  constexpr int kShortRun = 16;
  const Dim* k = part.Innermost(K);
  if (k == nullptr || InnermostStep(part, index_map, K) >= InnermostStep(part, index_map, row_role))
    return false;
  return k->extent.value.varies || k->extent.value.number >= kShortRun;
}

int LoadsPerThread(const Staging& staging, int threads) {
  return std::max(1, staging.PieceCount() / threads) * staging.piece_depth /
         (staging.is_along_k ? staging.vector : 1);
}

/// For the tile in flight, and the offset and bounds of each row that the thread fetches.
int StagingRegisters(const Staging& staging, int threads, int registers_per_row) {
  const int loads = LoadsPerThread(staging, threads);
  const int in_flight = loads * std::max(1, staging.vector * staging.element_bytes / 4);
  return (staging.is_async ? 0 : in_flight) + (staging.is_along_k ? loads : 1) * registers_per_row;
}

int RegisterBudget(const Architecture* architecture, int waves) {
  constexpr int kUsual = 256;
  if (architecture == nullptr || architecture->compute_unit.simds == 0) return kUsual;
  const Registers& registers = architecture->registers;
  const auto waves_per_simd = CeilDiv(waves, architecture->compute_unit.simds);
  return static_cast<int>(
      std::min<std::int64_t>(registers.max_vgprs, registers.vgprs_per_simd / waves_per_simd));
}

}  // namespace

std::vector<Instruction> InstructionsFor(const Problem& problem, const PlanOptions& options) {
  auto instructions = InstructionsFor(options.target, problem.OperandType(), problem.allows_tf32);
  if (!options.allows_matrix_instructions) instructions = {instructions.back()};
  const Instruction last = instructions.back();
  if (last.family == Family::Fma && last.wave_size == 32 &&
      problem.OperandType() == DataType::F32 && !options.is_tiled_only)
    instructions.insert(instructions.end() - 1, WithBlocks(last));
  return instructions;
}

std::unique_ptr<Strategy> MakeTiled(const Task& task) {
  return std::make_unique<StrategyOf<Tiled, TiledTuning>>(task);
}

Tiled::Tiled(const Task& task)
    : task_(task), instructions_(InstructionsFor(task.problem, task.options)) {
  // One read of LDS must lie within a block.
  std::erase_if(instructions_, [&](const Instruction& instruction) {
    return task.scales && instruction.Depth(task.problem.OperandType()) > task.scales->k_block;
  });
}

std::vector<std::string> Tiled::InstructionNames() const {
  std::vector<std::string> names;
  std::ranges::transform(instructions_, std::back_inserter(names), &Instruction::Name);
  return names;
}

const Instruction& Tiled::InstructionOf(const TiledTuning& tuning) const {
  return *std::ranges::find(instructions_, tuning.instruction, &Instruction::Name);
}

int Tiled::LeastDepth(const Instruction& instruction) const {
  const DataType type = task_.problem.OperandType();
  return std::max(instruction.Depth(type), kChunkBytes / BytesOf(type));
}

TiledPipeline Tiled::MakeTiling(const TiledTuning& tuning, const Contraction& part) const {
  TiledPipeline tiling{{tuning.m, tuning.n, tuning.k},
                       InstructionOf(tuning),
                       tuning.waves_m,
                       tuning.waves_n,
                       tuning.stages};
  if (tiling.instruction.family == Family::Vector) return tiling;

  const int bytes = BytesOf(task_.problem.OperandType());
  for (const auto& [index_map, role, rows] :
       {std::tuple(A, M, tiling.m), std::tuple(B, N, tiling.n)}) {
    Staging& staging = tiling.operands[index_map];
    const int along_k = task_.VectorWidth(part, index_map, K);
    const int along_rows =
        std::min(task_.VectorWidth(part, index_map, role), kWidestTransposedLoad);
    staging = {.rows = rows, .depth = tiling.k, .element_bytes = bytes};
    staging.is_along_k = along_k > 1 || (along_rows == 1 && IsDenserAlongK(part, index_map, role));
    staging.vector = staging.is_along_k ? along_k : along_rows;
    const int share = rows * tiling.k / (tiling.Threads() * staging.vector);
    staging.piece_depth = staging.is_along_k
                              ? along_k
                              : std::clamp(share, std::max(1, 4 / bytes), staging.ChunkElements());
    staging.has_chunks_of_rows = tiling.instruction.HasBlocks();
    if (staging.has_chunks_of_rows && !staging.is_along_k) staging.piece_depth = 1;
    staging.is_async = !staging.IsTransposed() && staging.vector * bytes >= 4 &&
                       task_.Has("HasAsyncCopy") &&
                       (!task_.zero_points || part.BoundCount(index_map) == 0);
  }
  if (task_.scales)
    tiling.scaled_blocks = static_cast<int>(CeilDiv(tiling.k, task_.scales->k_block));

  tiling.tiles_per_pass = tiling.m / tiling.waves_m / tiling.instruction.m;
  while (tiling.tiles_per_pass > 1 && tiling.PassBytes() > tiling.stages * tiling.StageBytes())
    tiling.tiles_per_pass /= 2;
  return tiling;
}

int Tiled::EstimateRegisters(const TiledPipeline& tiling, const Contraction& part) const {
  constexpr int kForAddressesAndLoops = 32;
  const Instruction& instruction = tiling.instruction;
  const int fragments = tiling.n / tiling.waves_n / instruction.n + 2;
  int registers =
      kForAddressesAndLoops + tiling.m * tiling.n / tiling.Threads() +
      fragments * instruction.ChunksPerLane(task_.problem.OperandType()) * kChunkBytes / 4;
  // FMA widens a chunk of 8-bit floats to four times its size.
  if (instruction.family == Family::Fma && IsFloat8(task_.problem.OperandType()))
    registers += fragments * kChunkBytes;
  // For a tile's own sums and its scales, or for the sums of rows and of columns.
  if (task_.scales) registers += (fragments + 2) * instruction.AccumulatorsPerLane() + 16;
  if (task_.zero_points) {
    registers +=
        (fragments + tiling.m / tiling.waves_m / instruction.m) * instruction.AccumulatorsPerLane();
  }
  for (const IndexMap index_map : {A, B}) {
    const int per_row = (task_.has_wide_offsets ? 2 : 1) +
                        part.BoundCount(index_map) * (task_.has_wide_indices ? 2 : 1);
    registers += StagingRegisters(tiling.operands[index_map], tiling.Threads(), per_row);
  }
  return registers;
}

std::optional<std::string> Tiled::WhyTooLarge(const TiledPipeline& tiling,
                                              const Contraction& part) const {
  const TargetLimits& limits = task_.options.target.limits();
  if (std::cmp_greater(tiling.Threads(), limits.threads_per_group)) {
    return fmt::format("it has {} threads, and the limit is {}", tiling.Threads(),
                       limits.threads_per_group);
  }
  if (std::cmp_greater(tiling.LdsBytes(), limits.lds_bytes)) {
    return fmt::format("it needs {} bytes of LDS, and the limit is {}", tiling.LdsBytes(),
                       limits.lds_bytes);
  }
  if (task_.options.is_tiled_only && NeedsDynamicLds(task_.options.target, tiling.LdsBytes())) {
    return fmt::format("it needs {} bytes of LDS, which takes a launch with dynamic LDS",
                       tiling.LdsBytes());
  }

  // On AMD, each check of a bound leaves a mask of lanes in scalar registers. With blocks, a wave's
  // loads often share their k, whose coordinates are then held there too.
  const int most_mask_registers = tiling.instruction.HasBlocks() ? 24 : 64;
  const Architecture* architecture = task_.options.target.architecture();
  const int checks = LoadsPerThread(tiling.operands[part.bounded], tiling.Threads()) *
                     part.BoundCount(part.bounded);
  if (architecture != nullptr && architecture->registers.max_sgprs != 0 &&
      checks * tiling.instruction.wave_size / 32 > most_mask_registers) {
    return fmt::format("{} checks for padding in each step would spill scalar registers", checks);
  }

  const int registers = EstimateRegisters(tiling, part);
  const int budget = RegisterBudget(architecture, tiling.waves_m * tiling.waves_n);
  if (registers <= budget) return std::nullopt;
  return fmt::format("it needs about {} registers, and a thread can have {}", registers, budget);
}

// On an H200, a tile with 64 such loads in a thread took 1.5 times as long as one with 32.
bool Tiled::HasManyCheckedLoads(const TiledTuning& tuning) const {
  constexpr int kMostLoads = 32;
  const Contraction& part = task_.MainPart();
  if (task_.IsOnHost() || part.BoundCount(part.bounded) == 0) return false;
  const TiledPipeline tiling = MakeTiling(tuning, part);
  return LoadsPerThread(tiling.operands[part.bounded], tiling.Threads()) > kMostLoads;
}

std::optional<std::string> Tiled::WhyInvalid(const TiledTuning& tuning) const {
  for (const int size : {tuning.m, tuning.n, tuning.k, tuning.waves_m, tuning.waves_n}) {
    if (size < 1 || size > Tuning::kMaxTile || !std::has_single_bit(static_cast<unsigned>(size))) {
      return fmt::format("{} is not a power of two up to {}", size, Tuning::kMaxTile);
    }
  }
  if (tuning.stages < 2 || tuning.stages > kMaxStages)
    return fmt::format("stages must be from 2 to {}", kMaxStages);
  if (tuning.split_k > 1 && tuning.split_k * WorkgroupCount(tuning) >= std::int64_t{1} << 30)
    return "it has too many groups to split k as well";

  const Instruction& instruction = InstructionOf(tuning);
  const int least_m = std::max(Staging::kChunksPerLine, instruction.m * tuning.waves_m);
  const int least_n = std::max(Staging::kChunksPerLine, instruction.n * tuning.waves_n);
  const bool is_host = instruction.family == Family::Vector;
  const int least_k = is_host ? 1 : LeastDepth(instruction);
  if (tuning.m < least_m || tuning.n < least_n || tuning.k < least_k) {
    return fmt::format("this instruction and these waves need a tile of at least {}x{}x{}", least_m,
                       least_n, least_k);
  }
  if (is_host) {
    constexpr int kMostOnStack = 64 * 1024;
    if (tuning.waves_m * tuning.waves_n != 1 || tuning.stages != 2)
      return "the host has no waves or stages to set";
    if (tuning.m * tuning.n + (tuning.m + tuning.n) * tuning.k > kMostOnStack)
      return "its tiles take more than 256 KiB";
    return std::nullopt;
  }
  for (const Contraction& part : task_.decomposition.parts) {
    if (auto reason = WhyTooLarge(MakeTiling(tuning, part), part)) return reason;
  }
  return std::nullopt;
}

std::vector<PlannedKernel> Tiled::Kernels(const TiledTuning& tuning) const {
  std::vector<PlannedKernel> kernels;
  for (const Contraction& part : task_.decomposition.parts) {
    const TiledPipeline tiling = MakeTiling(tuning, part);
    KernelSpec spec = task_.SpecFor(tiling, part);
    spec.threads = tiling.Threads();
    if (!task_.IsOnHost()) spec.lds_bytes = tiling.LdsBytes();
    spec.has_dynamic_lds = NeedsDynamicLds(task_.options.target, tiling.LdsBytes());
    spec.result_vector = std::min(spec.result_vector, tuning.n);
    SetGrid(task_, tuning.split_k, spec);
    AddPart(task_, std::move(spec), kernels);
  }
  return kernels;
}

}  // namespace kiln
