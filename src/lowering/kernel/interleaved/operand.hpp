#pragma once

#include "lowering/kernel/interleaved/addresses.hpp"

namespace kiln::lowering {

/// One operand's way from memory through LDS to a wave's fragments. Each call emits one memory
/// instruction or two, so that the pipeline can place them. Borrows the kernel.
class OperandPath {
 public:
  OperandPath(const Kernel& kernel, IndexMap operand, const Kernel::Tile& tile, Int first_step);

  const TileAddresses& addresses() const { return addresses_; }

  Value Load(const TileAddresses::Source& source) const;
  /// One of a piece's writes, from its loads.
  void Write(int piece, int write, std::span<const Value> loads) const;

  /// In place of those two.
  void LoadToLds(int load, const TileAddresses::Source& source, int stage) const;

  /// The chunks of one of the wave's instruction tiles, from `k` on.
  Values Read(int stage, int tile, int k) const;

 private:
  int BytesBefore() const;
  Value StageStart(int stage) const;
  /// `own` is a lane's ByteAddress, and has no bit in common with the move.
  Value Address(int stage, Int own, OperandTile::Position<int> move) const;

  const Kernel& kernel_;
  Ir& ir_;
  AmdMemory& memory_;
  IndexMap operand_;
  const InterleavedPipeline& pipeline_;
  const OperandTile& tile_;
  TileAddresses addresses_;
  Value lds_;
  Value first_stage_;
  Int wave_;
  Int own_write_;
  Int own_read_;
};

}  // namespace kiln::lowering
