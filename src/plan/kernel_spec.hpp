#pragma once

// One kernel, with every decision made. It is all that the lowering sees, and the key of its
// binary: problems with equal specs share one.

#include "plan/contraction.hpp"
#include "plan/instruction.hpp"
#include "plan/staging.hpp"

#include <string>
#include <vector>

namespace kiln {

/// Raise this when the lowering would turn the same spec into code that behaves differently.
inline constexpr int kGeneratorVersion = 1;

/// What a pointer argument is for. The first three are positions in Problem::Tensors.
enum class Slot { Tensor0, Tensor1, Tensor2, Workspace, Bias, Residual };

/// What one group computes, and how.
struct Tiling {
  int Threads() const { return waves_m * waves_n * instruction.wave_size; }
  int StageBytes() const { return operands[A].Bytes() + operands[B].Bytes(); }

  /// Results pass through LDS so that memory is written in whole vectors. One pass takes this many
  /// instruction tiles down each wave's part, in rows of this many elements.
  int PassRows() const { return waves_m * tiles_per_pass * instruction.m; }
  int PassPitch() const { return n + (instruction.family == Family::Mfma ? 4 : 8); }
  int PassBytes() const { return PassRows() * PassPitch() * 4; }
  int LdsBytes() const { return std::max(stages * StageBytes(), PassBytes()); }

  bool operator==(const Tiling&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.instruction, self.m, self.n, self.k, self.waves_m, self.waves_n,
                    self.stages, self.operands, self.tiles_per_pass, self.has_dynamic_lds);
  }

  Instruction instruction;
  int m = 0;
  int n = 0;
  int k = 0;
  int waves_m = 1;
  int waves_n = 1;
  int stages = 0;  ///< Tiles of k in LDS at once.
  std::array<Staging, 2> operands{};
  int tiles_per_pass = 1;
  bool has_dynamic_lds = false;
};

struct KernelSpec {
  enum class Kind {
    Tiled,    ///< Multiplies tiles and writes the result.
    Partial,  ///< The same for one slice of k, into the workspace as [slice][batch][m][n].
    Sum,      ///< Adds the slices, of which there may be none, and writes the result.
  };

  /// The digits of `grid`. For Sum, they count rows and vectors.
  enum GridDigit : int { Slice, GridBatch, GridM, GridN };

  bool operator==(const KernelSpec&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.name, self.kind, self.pointers, self.scalar_count, self.threads,
                    self.operand_type, self.result_type, self.contraction, self.epilogue,
                    self.tiling, self.result_vector, self.grid, self.is_m_fastest, self.steps,
                    self.has_ragged_k, self.has_wide_offsets, self.has_wide_indices,
                    self.first_group);
  }

  std::string name;
  Kind kind = Kind::Tiled;
  std::vector<Slot> pointers;  ///< The first arguments.
  int scalar_count = 0;        ///< The 32-bit arguments after them.
  int threads = 1;
  DataType operand_type = DataType::F32;
  DataType result_type = DataType::F32;
  Contraction contraction;
  Epilogue epilogue;
  Tiling tiling;
  int result_vector = 1;
  std::array<Divisor, 4> grid{};
  bool is_m_fastest = false;  ///< Otherwise consecutive groups move along n.
  Scalar steps;               ///< Tiles of k in a slice; for Sum, vectors for each thread.
  bool has_ragged_k = false;  ///< Whether the slices may reach past the end of k.
  bool has_wide_offsets = false;
  bool has_wide_indices = false;
  std::int64_t first_group = 0;  ///< A grid that is too large for one launch takes several.
};

}  // namespace kiln
