#pragma once

// One kernel, with every decision made. It is all that the lowering sees, and the key of its
// binary: problems with equal specs share one.

#include "plan/attention/kernel.hpp"
#include "plan/contraction.hpp"
#include "plan/instruction.hpp"
#include "plan/interleaved/pipeline.hpp"
#include "plan/shape.hpp"
#include "plan/staging.hpp"
#include "plan/warp_specialized/pipeline.hpp"

#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace kiln {

/// Raise this when the lowering would turn the same spec into code that behaves differently.
inline constexpr int kGeneratorVersion = 10;
/// Raise it to that when the kernels' speeds change so much that tuning records are out of date.
constexpr int OldestComparableGenerator(Backend backend) { return backend == Backend::Hip ? 4 : 2; }

/// Which generation's descriptor a kernel's buffer loads take, if it has any.
enum class BufferFormat { None, Gcn, Rdna };
/// A buffer's offsets are below this. One that is not reads as zeros.
inline constexpr std::int64_t kBufferBytes = std::int64_t{1} << 31;

/// A tensor, as a kernel reads or writes it.
struct KernelOperand {
  bool operator==(const KernelOperand&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.type, self.index_map, self.aligned_elements, self.pointer);
  }

  DataType type = DataType::F32;
  IndexMap index_map = A;
  int aligned_elements = 1;  ///< For the epilogue: what a run along n is a multiple of.
  int pointer = 0;           ///< Its position among the arguments.
};

/// The scales, or the zero points, of the operands A and B.
struct BlockOperands {
  bool operator==(const BlockOperands&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.contraction, self.operands, self.row_blocks, self.k_block);
  }

  /// The kernel's own, but with their index maps, and with rows and k that count blocks.
  Contraction contraction;
  std::array<std::optional<KernelOperand>, 2> operands{};
  std::array<std::int64_t, 2> row_blocks{1, 1};
  std::int64_t k_block = 1;
};

/// Threads stage the operands' tiles in LDS, and waves multiply them.
struct TiledPipeline : TileShape {
  int Threads() const { return waves_m * waves_n * instruction.wave_size; }
  /// A stage has A's tile, B's, then any scales as f32: for each block, A's rows and B's.
  int ScalesOffset() const { return operands[A].Bytes() + operands[B].Bytes(); }
  int StageBytes() const { return ScalesOffset() + scaled_blocks * (m + n) * 4; }

  /// Results pass through LDS so that memory is written in whole vectors. One pass takes this many
  /// instruction tiles down each wave's part, in rows of this many elements.
  int PassRows() const { return waves_m * tiles_per_pass * instruction.m; }
  int PassPitch() const { return n + (instruction.family == Family::Mfma ? 4 : 8); }
  int PassBytes() const { return PassRows() * PassPitch() * 4; }
  int LdsBytes() const { return std::max(stages * StageBytes(), PassBytes()); }

  bool operator==(const TiledPipeline&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.instruction, self.m, self.n, self.k, self.waves_m, self.waves_n,
                    self.stages, self.operands, self.tiles_per_pass, self.scaled_blocks);
  }

  Instruction instruction;
  int waves_m = 1;
  int waves_n = 1;
  int stages = 0;  ///< Tiles of k in LDS at once.
  std::array<Staging, 2> operands{};
  int tiles_per_pass = 1;
  int scaled_blocks = 0;  ///< Of k, in one step.
};

/// Which tile a workgroup takes.
struct Grid {
  /// For a SplitKReduction, the last two count rows and vectors.
  enum Axis : int { Slice, OfBatch, OfM, OfN };

  int ClusterSize() const { return cluster_m * cluster_n; }
  Scalar ClustersAlongM() const { return extents[OfM].value * stacked_m.value; }

  bool operator==(const Grid&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.extents, self.stacked_m, self.count, self.stride, self.is_m_fastest,
                    self.raster_width, self.xcds, self.cluster_m, self.cluster_n);
  }

  std::array<Divisor, 4> extents{};  ///< They count clusters.
  /// Lets a kernel whose m varies go along m first, if that is short. This then counts the clusters
  /// along m, and `extents[OfM]` is 1. Otherwise this is 1.
  Divisor stacked_m{Scalar(1)};
  Scalar count;   ///< The product of them all.
  Scalar stride;  ///< Unless zero, only this many start, and each takes tile after tile.
  bool is_m_fastest = false;  ///< Otherwise consecutive workgroups move along n.
  int raster_width = 0;       ///< Unless zero, the grid is rasterised in strips this wide.
  int xcds = 1;               ///< The hardware deals workgroups out to this many caches in turn.
  int cluster_m = 1;
  int cluster_n = 1;
};

/// The threads of a workgroup that share one sum, and add up their parts through LDS.
struct Lanes {
  bool operator==(const Lanes&) const = default;
  static auto Fields(auto& self) { return std::tie(self.count, self.are_neighbours); }

  int count = 1;
  bool are_neighbours = false;
};

/// Threads spread over n, a vector each. Every thread takes the whole of m.
struct DirectPipeline : TileShape {
  bool operator==(const DirectPipeline&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.m, self.n, self.k, self.vector, self.lanes, self.load_widths, self.row_dim,
                    self.row_limit);
  }

  int vector = 1;
  Lanes lanes{};
  std::array<int, 2> load_widths{1, 1};
  /// Unless the limit is zero, an axis is cut into this Dim of n and the next, of m, which between
  /// them may reach past it. For backward weights they are of k, and a Tap.
  int row_dim = 0;
  Scalar row_limit;
};

/// Which positions on an axis the taps of backward data reach: p, if it is a multiple of `common`
/// and p * inverse % stride is below `limit`.
struct ReachedPositions {
  bool operator==(const ReachedPositions&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.stride, self.common, self.inverse, self.limit);
  }

  std::int64_t stride = 1;
  std::int64_t common = 1;
  std::int64_t inverse = 0;
  std::int64_t limit = 1;
};

/// Adds the slices of split-K, of which there may be none, and writes the result.
struct SplitKReduction {
  bool operator==(const SplitKReduction&) const = default;
  static auto Fields(auto& self) { return std::tie(self.lanes, self.skipped); }

  Lanes lanes{};
  /// By axis. An element that is reached on all is left as it is, for its part to read.
  std::vector<ReachedPositions> skipped{};
};

/// Moves elements between a tensor, whose index map is A, and its copy, whose index map is Result.
/// On the way back they pass through the epilogue.
struct Repacking {
  bool operator==(const Repacking&) const = default;
  static auto Fields(auto& self) { return std::tie(self.fills_copy, self.load_width); }

  bool fills_copy = true;
  int load_width = 1;
};

/// A convolution by its definition. Some kernels multiply inputs by zeros that are no part of the
/// problem, and so make a NaN of an infinite one. Such a result is worked out again from this.
struct PlainConvolution {
  struct Axis {
    bool operator==(const Axis&) const = default;
    static auto Fields(auto& self) { return std::tie(self.stride, self.dilation, self.pad_before); }

    std::int64_t stride, dilation, pad_before;
  };

  bool operator==(const PlainConvolution&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.direction, self.type, self.shapes, self.axes, self.groups,
                    self.result_order);
  }

  Direction direction = Direction::Forward;
  DataType type = DataType::F16;
  std::array<Shape, 3> shapes;  ///< Of w, x and y, which are the first three arguments.
  std::vector<Axis> axes{};
  std::int64_t groups = 1;
  std::vector<int> result_order{};  ///< As MemoryOrder.
};

using KernelBody = std::variant<TiledPipeline, WarpSpecializedPipeline, DirectPipeline,
                                SplitKReduction, Repacking, InterleavedPipeline, AttentionKernel>;

struct KernelSpec {
  static constexpr int kWorkspacePointer = 3;
  static constexpr int kFirstEpilogueOperand = Result + 1;

  template <typename Body>
  bool Is() const {
    return std::holds_alternative<Body>(body);
  }
  template <typename Body>
  Body& As() {
    return std::get<Body>(body);
  }
  template <typename Body>
  const Body& As() const {
    return std::get<Body>(body);
  }

  DataType TypeOf(IndexMap operand) const { return operands[operand].type; }

  /// Of a matrix instruction's first operand and its second.
  std::array<DataType, 2> InstructionTypes() const {
    if (Is<AttentionKernel>()) return {TypeOf(A), TypeOf(A)};
    const bool is_swapped = Is<InterleavedPipeline>() || (Is<WarpSpecializedPipeline>() &&
                                                          As<WarpSpecializedPipeline>().is_swapped);
    return {TypeOf(is_swapped ? B : A), TypeOf(is_swapped ? A : B)};
  }

  bool Multiplies() const { return !Is<SplitKReduction>() && !Is<Repacking>(); }

  /// Of a contraction's that multiplies.
  const TileShape& Tile() const {
    if (Is<TiledPipeline>()) return As<TiledPipeline>();
    if (Is<DirectPipeline>()) return As<DirectPipeline>();
    if (Is<InterleavedPipeline>()) return As<InterleavedPipeline>();
    return As<WarpSpecializedPipeline>();
  }

  /// Of a tiled or interleaved one, or of attention.
  const Instruction& instruction() const {
    if (Is<AttentionKernel>()) return As<AttentionKernel>().instruction;
    return Is<TiledPipeline>() ? As<TiledPipeline>().instruction
                               : As<InterleavedPipeline>().instruction;
  }

  bool operator==(const KernelSpec&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.name, self.body, self.is_partial, self.pointer_count, self.scalar_count,
                    self.epilogue_scalar_count, self.tensor_map_count, self.threads, self.lds_bytes,
                    self.has_dynamic_lds, self.has_dependent_launch, self.operands,
                    self.contraction, self.epilogue, self.recheck, self.result_vector, self.grid,
                    self.steps, self.has_ragged_k, self.has_wide_offsets, self.has_wide_indices,
                    self.first_workgroup, self.buffer_format, self.scales, self.zero_points,
                    self.sum_type, self.amax_pointer, self.has_float8_rounding);
  }

  std::string name;
  KernelBody body;
  /// It sums one slice of k, into the workspace as [slice][batch][m][n].
  bool is_partial = false;
  int pointer_count = 0;          ///< The first arguments.
  int scalar_count = 0;           ///< The 32-bit arguments after them.
  int epilogue_scalar_count = 0;  ///< The last of those, which are floats.
  int tensor_map_count = 0;       ///< The tensor maps after those, by IndexMap.
  int threads = 1;
  int lds_bytes = 0;
  bool has_dynamic_lds = false;
  /// Programmatic dependent launch: it may start before the stream's last kernel ends, and waits
  /// for that before it uses memory.
  bool has_dependent_launch = false;
  std::vector<KernelOperand> operands;  ///< A, B and Result, then the tensors of the epilogue.
  Contraction contraction;
  Formula epilogue;
  std::optional<PlainConvolution> recheck;
  int result_vector = 1;
  Grid grid;
  Scalar steps;               ///< Tiles of k in a slice; for a reduction, vectors for each thread.
  bool has_ragged_k = false;  ///< Whether the slices may reach past the end of k.
  bool has_wide_offsets = false;
  bool has_wide_indices = false;
  std::int64_t first_workgroup = 0;  ///< A grid that is too large for one launch takes several.
  BufferFormat buffer_format = BufferFormat::None;
  std::optional<BlockOperands> scales{};
  std::optional<BlockOperands> zero_points{};
  DataType sum_type = DataType::F32;  ///< Of a contraction. Scales make floats of integer sums.
  std::optional<int> amax_pointer{};  ///< If the epilogue calls amax.
  bool has_float8_rounding = false;   ///< An instruction rounds to the result's 8-bit format.
};

}  // namespace kiln
