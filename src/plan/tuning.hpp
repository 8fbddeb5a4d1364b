#pragma once

// The parameters that a tuner searches. m and n are those of the Contraction, and each pipeline's
// spec says what its parameters do.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace kiln {

/// What is done to a problem's tensors first, in the workspace.
enum class Repack {
  None,
  Channels,  ///< Operands are copied with the dim last that the pipeline loads along: the channels,
             ///< k, the batch, or a depthwise layer's filters.
  SpaceToDepth,  ///< Each block of stride by stride pixels becomes the channels of one.
  Widen,         ///< As Channels, but from 8-bit floats that the target lacks to bf16.
};

struct TiledTuning {
  bool operator==(const TiledTuning&) const = default;

  std::string instruction;
  int m = 0;
  int n = 0;
  int k = 0;
  int waves_m = 1;
  int waves_n = 1;
  int stages = 2;
  int split_k = 1;
};

struct WarpSpecializedTuning {
  static constexpr const char* kInstruction = "wgmma";

  bool operator==(const WarpSpecializedTuning&) const = default;

  int m = 0;
  int n = 0;
  int k = 0;
  int waves_m = 1;  ///< In warpgroups.
  int waves_n = 1;
  int stages = 2;
  int split_k = 1;
  int ping_pong_consumers = 1;
  int cluster_m = 1;
  int cluster_n = 1;
  bool is_swapped = false;
  bool has_halo = false;
  bool is_resident = false;
};

struct DirectTuning {
  static constexpr const char* kInstruction = "direct";

  bool operator==(const DirectTuning&) const = default;

  int rows = 1;    ///< Of pixels, in one thread at a time.
  int vector = 1;  ///< Of channels.
  int lanes = 1;   ///< Threads that share one sum.
  int split_k = 1;
};

struct InterleavedTuning {
  bool operator==(const InterleavedTuning&) const = default;

  std::string instruction;
  int m = 0;
  int n = 0;
  int k = 0;
  int waves_m = 1;
  int waves_n = 1;
  int stages = 1;  ///< With more, loads go direct to LDS.
  int split_k = 1;
  bool is_ping_pong = false;
};

struct Tuning {
  static constexpr int kMaxTile = 256;
  static constexpr int kMaxSplitK = 1024;

  /// Reads "mfma16x16x16,tile=128x128x32,waves=2x2,stages=2,split=1", where all after the tile may
  /// be left out, and more may follow. Throws InvalidArgument, or Unsupported for another
  /// pipeline's field. Whether it suits a problem is for Planner::WhyInvalid.
  static Tuning Parse(std::string_view text);
  std::string ToString() const;

  static int NearestSplitK(std::int64_t slices) {
    return static_cast<int>(std::clamp<std::int64_t>(slices, 1, kMaxSplitK));
  }

  std::string_view PipelineName() const;
  /// The first word of the text.
  std::string Instruction() const;

  /// Slices of k, each for its own workgroups.
  int SplitK() const {
    return std::visit([](const auto& own) { return own.split_k; }, pipeline);
  }
  Tuning WithSplitK(int slices) const;

  bool operator==(const Tuning&) const = default;

  std::variant<TiledTuning, WarpSpecializedTuning, DirectTuning, InterleavedTuning> pipeline;
  Repack repack = Repack::None;
};

}  // namespace kiln
