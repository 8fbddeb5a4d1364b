#pragma once

#include "plan/instruction.hpp"

#include <algorithm>
#include <tuple>

namespace kiln {

/// How a workgroup brings one operand's tile from memory into LDS. Every number is a power of two.
///
/// LDS holds the tile in chunks of 16 bytes of k, so a lane reads its part of a matrix
/// instruction's operand in one access, whatever the tensor's layout. The chunks follow the order
/// of memory. For FMA in blocks, a chunk is four rows of one k instead.
///
/// The tile is fetched in pieces, which go to the threads in turn. The templates run on
/// ints in the planner and its tests, and on MLIR values in the lowering.
struct Staging {
  template <typename Int>
  struct Position {
    Int row;
    Int k;
  };

  /// Chunks in the 128 bytes that span the banks.
  static constexpr int kChunksPerLine = 8;

  int ChunkElements() const { return kChunkBytes / element_bytes; }
  int PieceRows() const { return is_along_k ? 1 : vector; }
  int PieceCount() const { return rows * depth / (PieceRows() * piece_depth); }
  /// Whether loads run across the chunks, so that a thread must rearrange its piece.
  bool IsTransposed() const { return is_along_k == has_chunks_of_rows; }
  int Bytes() const { return rows * depth * element_bytes; }

  /// Neighbouring threads get neighbouring memory, and between them fill whole chunks.
  template <typename Int>
  Position<Int> PieceOrigin(Int piece) const {
    if (is_along_k) return {piece / (depth / vector), piece % (depth / vector) * vector};
    const int per_column = rows / vector;
    if (has_chunks_of_rows) return {piece % per_column * vector, piece / per_column};
    const int per_chunk = ChunkElements() / piece_depth;
    return {piece / per_chunk % per_column * vector,
            piece % per_chunk * piece_depth + piece / (per_chunk * per_column) * ChunkElements()};
  }

  /// Chunks are permuted within each line, so that neither the stores of neighbouring threads nor
  /// the reads of neighbouring rows meet in a bank. The result is linear over XOR.
  template <typename Int>
  Int ByteAddress(Position<Int> position) const {
    const int columns = depth / ChunkElements();
    if (has_chunks_of_rows) {
      const int runs = is_along_k ? std::min(columns, kChunksPerLine) : 1;
      const Int swizzle = position.k / ChunkElements() % runs * (kChunksPerLine / runs);
      return ((position.k * rows + position.row) * element_bytes) ^ (swizzle * kChunkBytes);
    }
    const Int column = position.k / ChunkElements();
    const Int chunk = is_along_k ? position.row * columns + column : column * rows + position.row;
    const Int swizzle =
        is_along_k ? chunk / std::max(columns, kChunksPerLine) % std::min(columns, kChunksPerLine)
                   : chunk / kChunksPerLine % vector;
    return (chunk ^ swizzle) * kChunkBytes + position.k % ChunkElements() * element_bytes;
  }

  bool operator==(const Staging&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.rows, self.depth, self.element_bytes, self.is_along_k, self.vector,
                    self.piece_depth, self.is_async, self.has_chunks_of_rows);
  }

  int rows = 0;
  int depth = 0;
  int element_bytes = 0;
  bool is_along_k = false;  ///< Otherwise loads run along the rows.
  int vector = 1;           ///< Elements in one load.
  int piece_depth = 1;
  bool is_async = false;  ///< Copied without passing through registers.
  bool has_chunks_of_rows = false;
};

}  // namespace kiln
