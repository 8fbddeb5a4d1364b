#pragma once

#include "lowering/kernel/cursor.hpp"

#include <map>

namespace kiln::lowering {

/// The address of `own`, a thread's ByteAddress, moved by a position that has no bit in common with
/// the thread's. Most of the move becomes an instruction's constant offset.
Value StagedAddress(Ir& ir, Value tile, const Staging& staging, Int own,
                    Staging::Position<int> move);

/// Brings one operand's tiles into LDS as its Staging says.
class TileLoader {
 public:
  /// Works out all that does not depend on k. Padding reads as `padding`, an i8, if there is one.
  TileLoader(const Kernel& kernel, IndexMap operand, Int batch, Int first_row, Value padding);

  bool is_async() const { return staging_.is_async; }

  /// Where a tile starts along k, and where the next does, or the same again unless it `moves`.
  Cursor Start(Int first_k) const;
  Cursor Next(const Cursor& start, Int moves) const;

  /// For a loader that is async.
  void StartCopies(const Cursor& start, Value tile) const;

  /// For the others: other work can go between these two.
  Values Fetch(const Cursor& start) const;
  void Stage(const Values& fetched, Value tile) const;

 private:
  /// A row of the tile, or one k.
  struct Line {
    Point point;
    Int is_wanted;
  };

  struct Source {
    Int offset;
    Int is_valid;
    Int is_before_end;  ///< Of k.
  };

  int LoadsInPiece() const { return staging_.is_along_k ? 1 : staging_.piece_depth; }
  /// Puts the padding in, as Fetch says where.
  Values Padded(const Values& fetched) const;
  void StagePieces(const Values& fetched, Value tile) const;
  /// For each piece in turn, its loads in order of k.
  std::vector<Source> Sources(const Cursor& start) const;

  const Kernel& kernel_;
  IndexMap operand_;
  const Staging& staging_;
  Value padding_;
  std::vector<Staging::Position<int>> pieces_;  // From the thread's first.
  std::vector<int> index_maps_;
  /// Whether no tile crosses the end of k's innermost Dim. Then the whole workgroup has one cursor.
  bool is_uniform_;
  /// Whether each k is reached from the one before. Moves with run-time coordinates then repeat,
  /// and take few scalar registers.
  bool is_chained_;
  Int stores_;  // Whether this thread does.
  Int own_k_;
  Int own_address_;
  std::map<int, Line> rows_;
  std::map<int, Cursor> depths_;  // From the cursor, or if chained from the one before.
  Cursor step_;
};

}  // namespace kiln::lowering
