#pragma once

#include "lowering/kernel/interleaved/operand.hpp"
#include "lowering/kernel/interleaved/scales.hpp"
#include "lowering/kernel/interleaved/schedule.hpp"
#include "lowering/kernel/multiplier.hpp"

namespace kiln::lowering {

/// What a wave has in its registers at the point that the code has reached, and the actions that
/// change it. Lists of loads have A's and then B's. Borrows the kernel, and its actions borrow it.
///
/// A step of k has two or more substeps, each with its own fragments.
class Wave {
 public:
  /// By operand and load.
  using Fetched = std::array<std::map<int, Value>, 2>;

  Wave(const Kernel& kernel, const Kernel::Tile& tile, Int first_step);

  int substeps() const { return substeps_; }
  const Values& accumulators() const { return accumulators_; }
  Fetched& fetched() { return fetched_; }

  /// Where lanes carry their own k.
  void MoveCursorsTo(const TileAddresses::Step& step);
  Actions AdvanceCursors();

  /// Each load's address, which must come before it.
  Actions Addresses(const TileAddresses::Step& step);
  Actions Loads();
  Actions LoadsToLds(int stage);
  /// None unless the operands have block scales.
  Actions ScaleLoads(const TileAddresses::Step& step);
  /// Of what was loaded, piece by piece.
  Actions Writes();
  /// In the order in which they are needed.
  Actions Reads(int stage, int substep, std::optional<IndexMap> only = {});
  /// One for each matrix instruction, substep by substep. Scales, and fragments that are read a
  /// step ahead, are taken as they are now.
  Actions Multiplies();

  /// A loop that carries the registers.
  void Repeat(Int count, llvm::function_ref<void(Int turn)> body);

 private:
  /// By operand, substep and tile.
  using Fragments = std::map<std::tuple<IndexMap, int, int>, Values>;

  int HalfOf(IndexMap operand, int tile) const { return 2 * tile / pipeline_.Tiles(operand); }
  bool IsReadAhead(IndexMap operand, int substep) const;
  Actions ForEachLoad(const std::function<void(IndexMap, int load)>& emit) const;
  /// One matrix instruction of tiles i and j. `issue` counts those of the substep.
  void Issue(Value a, Value b, int i, int j, int issue);
  void ForEachCarried(llvm::function_ref<void(Value&)> visit);

  const Kernel& kernel_;
  const InterleavedPipeline& pipeline_;
  std::unique_ptr<Multiplier> multiplier_;
  int substep_depth_;
  int substeps_;
  int issues_;  // For each pair of tiles, in a substep.
  std::array<OperandPath, 2> paths_;
  std::optional<WaveScales> scales_;

  Values accumulators_;
  Value product_;  // So far, of the one that is to be promoted next.
  std::array<TileAddresses::LaneCursors, 2> cursors_;
  std::array<std::map<int, TileAddresses::Source>, 2> sources_;
  Fetched fetched_;
  Fragments fragments_;
};

}  // namespace kiln::lowering
