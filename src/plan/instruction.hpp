#pragma once

#include <kiln/problem.hpp>
#include <kiln/target.hpp>

#include <algorithm>
#include <string>
#include <tuple>
#include <vector>

namespace kiln {

/// What a lane reads from LDS at once.
inline constexpr int kChunkBytes = 16;
/// The warps that issue one WGMMA together.
inline constexpr int kWarpsInWarpgroup = 4;

enum class Family { Fma, Mfma, Wmma, Mma, Vector, Dot, Wgmma };

/// How a wave multiplies an m by k tile and an n by k one. With plain FMA and the dot instructions
/// each lane has one element of the result, or with FMA a block of 4 by 4. NVIDIA's 16 by 8
/// instruction is issued in pairs. Of WGMMA it is one warp's rows, and 16 of the columns.
struct Instruction {
  static constexpr int kBlockSide = 4;

  /// "fma", "fma4x4", "dot", "vector", "wgmma", or as "mfma16x16x16" and "mma16x8x8tf32".
  std::string Name() const;

  /// The chunks of a row that one lane holds.
  int ChunksPerLane(DataType type) const {
    return std::max(1, k / k_groups * BytesOf(type) / kChunkBytes);
  }
  /// The depth that one read by every lane covers. It feeds Depth / k instructions: the order of k
  /// is free so long as both operands agree on it.
  int Depth(DataType type) const {
    return HasBlocks() ? 1 : k_groups * ChunksPerLane(type) * kChunkBytes / BytesOf(type);
  }
  bool IsPlain() const { return family == Family::Fma || family == Family::Dot; }
  int AccumulatorsPerLane() const { return m * n / wave_size; }
  bool HasBlocks() const { return family == Family::Fma && AccumulatorsPerLane() > 1; }

  bool operator==(const Instruction&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.family, self.m, self.n, self.k, self.k_groups, self.wave_size,
                    self.is_tf32);
  }

  Family family = Family::Fma;
  int m = 1;
  int n = 1;
  int k = 1;
  int k_groups = 1;  ///< The sets of lanes that hold different parts of k.
  int wave_size = 1;
  bool is_tf32 = false;
};

/// Those that can multiply `type` on the target, the best first. There is always one.
std::vector<Instruction> InstructionsFor(const Target& target, DataType type, bool allows_tf32);
/// That FMA on f32, with a block of results in each lane.
Instruction WithBlocks(Instruction fma);
/// With the TMA that feeds it. Those never include it, since it takes a pipeline of its own.
bool HasWgmma(const Target& target);

}  // namespace kiln
