#pragma once

// AMD's pipeline: buffer loads fetch the tiles, and every memory instruction has its place between
// two matrix instructions. docs/pipelines.md describes it.

#include "plan/contraction.hpp"
#include "plan/instruction.hpp"

namespace kiln {

/// Where an operand that is contiguous along its rows is turned into chunks of k.
enum class Transposition {
  None,
  InRegisters,  ///< A thread loads several k, and writes a few elements of each row.
  OnLoad,       ///< RDNA 4's global_load_tr_b128.
  OnRead,       ///< CDNA 4's ds_read_b64_tr_b16. LDS then has the rows innermost.
};

/// How the bounds predicates are worked out in the loop.
enum class BoundsCheck {
  None,
  TapMask,  ///< A step of k lies within one tap, and each row has a bit for every tap.
  PerLane,  ///< Each lane carries the coordinates of its own k.
};

/// How block scales meet the products.
enum class Scaling {
  None,
  Promoted,       ///< A substep's sums start from zero, and are then scaled and added.
  InInstruction,  ///< CDNA 4's MFMA takes an E8M0 for each 32 terms.
};

/// One operand's tile: which thread loads which 16 bytes, and where they lie in LDS. The templates
/// run on ints in the planner and its tests, and on MLIR values in the lowering.
struct OperandTile {
  template <typename Int>
  struct Position {
    Int row;
    Int k;
  };

  /// Chunks in a cache line, and in 32 banks.
  static constexpr int kLine = 8;

  int Vector() const { return kChunkBytes / element_bytes; }
  int ChunksInRow() const { return depth / Vector(); }
  int Bytes() const { return rows * depth * element_bytes; }
  int PieceRows() const { return transposition == Transposition::None ? 1 : Vector(); }
  /// PieceOrigin goes through the rows in blocks of this many.
  int RowsInBlock() const {
    return transposition == Transposition::None
               ? 1
               : Vector() * (transposition == Transposition::OnLoad ? 4 : kLine);
  }
  int WritesInPiece() const { return transposition == Transposition::InRegisters ? Vector() : 1; }
  int PieceCount() const { return Bytes() / kChunkBytes / loads_in_piece; }

  /// Where a piece's first load starts. Threads take pieces in turn, and neighbours share lines.
  /// A load direct to LDS puts piece p at chunk p, so it is the source that is swizzled.
  template <typename Int>
  Position<Int> PieceOrigin(Int piece) const {
    const int chunks = ChunksInRow();
    switch (transposition) {
      case Transposition::None:
        return {piece / chunks, (is_direct ? piece ^ piece / kLine : piece) % chunks * Vector()};
      case Transposition::InRegisters: {
        const int pieces = depth / loads_in_piece;
        return {(piece / (kLine * pieces) * kLine + piece % kLine) * Vector(),
                piece / kLine % pieces * loads_in_piece};
      }
      case Transposition::OnLoad:
        return {(piece / (32 * chunks) * 4 + piece / 8 % 4) * 8,
                piece / 32 % chunks * 8 + piece % 8};
      case Transposition::OnRead:
        break;
    }
    const Int k = piece / kLine % depth;
    return {(piece / (kLine * depth) * kLine + (piece % kLine ^ SwizzleOfK(k))) * Vector(), k};
  }

  /// Where a piece's first write starts. OnLoad has eight lanes trade their rows for k.
  template <typename Int>
  Position<Int> WriteOrigin(Int piece) const {
    const auto [row, k] = PieceOrigin(piece);
    if (transposition != Transposition::OnLoad) return {row, k};
    return {row + k % 8, k / 8 * 8};
  }

  /// What a lane asks for, of the first 16 rows and the first k that a wave reads at once. OnRead
  /// takes a second read 4 further along k, and has 16 lanes trade their rows for k.
  template <typename Int>
  Position<Int> ReadOrigin(const Instruction& instruction, Int lane) const {
    const Int k = lane / 16 % instruction.k_groups * Vector();
    if (transposition != Transposition::OnRead) return {lane % 16, k};
    return {lane % 4 * 4, k + lane / 4 % 4};
  }

  /// Chunks are permuted within each line, so that no access has a bank conflict. The result is
  /// linear over XOR.
  template <typename Int>
  Int ByteAddress(Position<Int> position) const {
    const auto [row, k] = position;
    if (transposition == Transposition::OnRead) {
      const Int chunk = (row / (kLine * Vector()) * depth + k) * kLine + row / Vector() % kLine;
      return (chunk ^ SwizzleOfK(k)) * kChunkBytes + row % Vector() * element_bytes;
    }
    Int chunk = row * ChunksInRow() + k / Vector();
    chunk = chunk ^ chunk / kLine % ChunksInRow();
    if (transposition == Transposition::InRegisters) chunk = chunk ^ row / Vector() % kLine;
    return chunk * kChunkBytes + k % Vector() * element_bytes;
  }

  /// Half a wave reads 32 bytes at each of k = 0 to 3 and 8 to 11, and a pair of k spans the banks.
  template <typename Int>
  static Int SwizzleOfK(Int k) {
    return k / 2 % 2 * 2 + k / 8 % 2 * 4;
  }

  bool operator==(const OperandTile&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.transposition, self.is_linear, self.has_lane_offsets, self.bounds_check,
                    self.lowest_k_offset, self.rows, self.depth, self.element_bytes, self.is_direct,
                    self.loads_in_piece);
  }

  Transposition transposition = Transposition::None;
  bool is_linear = true;          ///< Its offset is k times a step.
  bool has_lane_offsets = false;  ///< Otherwise a step of k moves all lanes' offsets alike.
  BoundsCheck bounds_check = BoundsCheck::None;
  Scalar lowest_k_offset{};  ///< Negative if taps go backwards, which a buffer's offsets cannot.
  int rows = 0;
  int depth = 0;
  int element_bytes = 0;
  bool is_direct = false;  ///< It goes to LDS without passing through registers.
  int loads_in_piece = 1;  ///< Of consecutive k.
};

/// Waves take tiles of the instruction in turn: wave w has rows (i * waves_m + w) * 16 and on.
struct InterleavedPipeline : TileShape {
  int Threads() const { return waves_m * waves_n * instruction.wave_size; }
  int Waves(IndexMap operand) const { return operand == A ? waves_m : waves_n; }
  /// Of the instruction's, in one wave's part.
  int Tiles(IndexMap operand) const {
    return operands[operand].rows / Waves(operand) / instruction.m;
  }
  int Loads(IndexMap operand) const { return operands[operand].Bytes() / kChunkBytes / Threads(); }
  /// Of a lane, in each step.
  int ScaleLoads(IndexMap operand) const {
    return static_cast<int>(CeilDiv(Tiles(operand), tiles_per_scale[operand]));
  }
  /// As gfx950's for fp8 does. A step's halves are then halves of the rows, not of k.
  bool InstructionSpansStep() const { return instruction.k == k; }
  bool IsDirect() const { return operands[A].is_direct; }
  int StageBytes() const { return operands[A].Bytes() + operands[B].Bytes(); }

  /// Results pass through LDS, this many rows at a time.
  int PassRows() const { return tiles_per_pass * waves_m * instruction.m; }
  int LdsBytes() const { return std::max(stages * StageBytes(), PassRows() * n * 4); }

  bool operator==(const InterleavedPipeline&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.m, self.n, self.k, self.instruction, self.waves_m, self.waves_n,
                    self.stages, self.operands, self.has_agprs, self.reads_ahead, self.is_ping_pong,
                    self.tiles_per_pass, self.scaling, self.tiles_per_scale);
  }

  Instruction instruction;
  int waves_m = 1;
  int waves_n = 1;
  int stages = 1;
  std::array<OperandTile, 2> operands{};
  bool has_agprs = false;  ///< The accumulators are there, since 256 registers would not hold all.
  bool reads_ahead = false;  ///< Fragments are read half a step early, into registers of their own.
  bool is_ping_pong = false;
  int tiles_per_pass = 1;
  Scaling scaling = Scaling::None;
  std::array<int, 2> tiles_per_scale{1, 1};  ///< A wave's consecutive tiles that share one.
};

}  // namespace kiln
