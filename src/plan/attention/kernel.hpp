#pragma once

// The spec of one of attention's kernels. No length, stride or window is part of it.

#include "plan/attention/layout.hpp"
#include "plan/scalar.hpp"

#include <bit>
#include <map>
#include <vector>

namespace kiln {

enum class AttentionPass { Forward, Merge, Dq, Dk, Dv, DkAndDv };

/// A tensor of attention. The last five are in the workspace.
enum class AttentionTensor {
  Q,
  K,
  V,
  Y,
  LogSumExp,
  Dy,
  Dq,
  Dk,
  Dv,
  Scale,
  Bias,
  Mask,
  QueryLengths,
  KeyLengths,
  PartialY,  ///< These three have a whole batch for each split of the keys.
  PartialShift,
  PartialTotal,  ///< Apart from the shift, since a huge bias would swallow its logarithm.
  RowShift,      ///< What makes a row's scores the logarithms of its probabilities.
  RowDelta,      ///< The sum of Dy * Y along a row.
};

/// Those with an element for each score.
inline constexpr std::array kScoreTensors{AttentionTensor::Scale, AttentionTensor::Bias,
                                          AttentionTensor::Mask};

constexpr bool IsPerScore(AttentionTensor tensor) {
  return std::ranges::count(kScoreTensors, tensor) != 0;
}

/// How a kernel reads or writes a tensor.
struct AttentionAccess {
  /// A kernel has these words for each tensor, after its AttentionSizes. Strides are in bytes.
  enum Stride : int { BatchLow, BatchHigh, HeadLow, HeadHigh, Row, Column, IsWide, StrideCount };

  bool operator==(const AttentionAccess&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.pointer, self.type, self.width, self.vector, self.is_row_major);
  }

  int pointer = 0;  ///< Its position among the arguments.
  DataType type = DataType::F32;
  int width = 1;             ///< Its columns; zero if they are keys.
  int vector = 1;            ///< The columns in one access.
  bool is_row_major = true;  ///< Whether a row's columns are neighbours.
};

/// The first 32-bit arguments.
enum class AttentionSize {
  Batches,
  KeyHeads,
  Queries,
  Keys,
  WindowLeft,
  WindowRight,
  IsBottomRight,
  Blocks,  ///< Of own rows, in a head.
  Splits,
  Xcds,
  Count,
};

/// Where a wave has the own rows of the operands that it multiplies by a streamed tile. WGMMA reads
/// them from LDS.
enum class Residence {
  AsOperands,  ///< In registers, as the instruction takes them.
  Shared,      ///< In registers, with no copies. Lanes pass them round in each step.
  Reloaded,    ///< From memory, in each step.
};

/// What a kernel on WGMMA has besides. It is persistent: its workgroups take item after item, each
/// of which is what one workgroup of any other kernel does.
struct WgmmaOptions {
  bool operator==(const WgmmaOptions&) const = default;
  static auto Fields(auto& self) { return std::tie(self.stages, self.workgroups_per_cu); }

  int stages = 0;  ///< The tiles of each streamed tensor in LDS.
  int workgroups_per_cu = 1;
};

/// Such a kernel's 32-bit arguments after the strides. In each round, a workgroup takes one run of
/// consecutive items.
enum class ScheduleSize {
  Run,  ///< 1 or 2.
  ItemsInRound,
  TurnsInWholeRounds,
  ItemsInLastRound,
  Blocks,  ///< These three are each a Divisor's three words.
  Splits = Blocks + 3,
  KeyHeads = Splits + 3,
};

/// The rows of Q and its kin count the heads that share a head of K fastest, then the queries. So
/// those heads share each tile of K and V, and the sum over them in Dk and Dv needs no more code.
struct AttentionKernel {
  using Tensor = AttentionTensor;

  bool Has(Tensor tensor) const { return tensors.contains(tensor); }
  bool OwnsKeys() const { return pass > AttentionPass::Dq; }
  bool IsWgmma() const { return instruction.family == Family::Wgmma; }
  /// Between a step's streamed rows. TMA brings one head's queries at a time.
  int StreamStride() const { return IsWgmma() && OwnsKeys() ? group_size : 1; }
  FragmentLayout Layout() const {
    return FragmentLayout::Of(instruction, tensors.at(Tensor::Q).type);
  }
  /// In each step, for each of its own rows.
  int ScoresInLane() const { return step / Layout().groups; }
  int CountScoreTensors() const {
    return static_cast<int>(
        std::ranges::count_if(kScoreTensors, [&](Tensor it) { return Has(it); }));
  }
  int OwnRows() const { return waves * own_tiles * instruction.n; }

  bool operator==(const AttentionKernel&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.pass, self.instruction, self.tensors, self.group_size, self.waves,
                    self.own_tiles, self.step, self.slices, self.residence, self.tiles,
                    self.has_bf16_rounding, self.has_unaligned_loads, self.wgmma);
  }

  AttentionPass pass = AttentionPass::Forward;
  Instruction instruction;
  std::map<Tensor, AttentionAccess> tensors{};
  int group_size = 1;  ///< The heads of Q for each of K's.
  int waves = 1;
  int own_tiles = 1;  ///< Of the instruction, in a wave.
  int step = 0;       ///< Streamed rows.
  int slices = 1;  ///< Workgroups that work out the same scores, for other columns of the result.
  Residence residence = Residence::AsOperands;
  std::vector<std::pair<Tensor, StreamedTile>> tiles{};  ///< As a step uses them. WGMMA has none.
  bool has_bf16_rounding = false;
  bool has_unaligned_loads = false;
  WgmmaOptions wgmma{};
};

/// The chunks of each reloaded row that are on their way from memory.
inline constexpr int kReloadsAhead = 3;
/// RowShift and RowDelta are padded to this, so that they are read in whole vectors.
inline constexpr int kStatisticsGranule = 8;
/// The columns that a thread of the merge takes.
inline constexpr int kMergedColumns = 4;

constexpr int MergeThreadsInRow(int width) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(CeilDiv(width, kMergedColumns))));
}

}  // namespace kiln
