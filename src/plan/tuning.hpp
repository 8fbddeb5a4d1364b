#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace kiln {

/// What is done to a convolution's tensors first, in the workspace.
enum class Repack {
  None,
  Channels,  ///< Operands are copied with their channels last and aligned, unless they are so.
  Fold,      ///< The stride is folded into the few channels.
};

/// The parameters that a tuner searches. Its m and n are those of the Contraction.
struct Tuning {
  static constexpr int kMaxTile = 256;
  static constexpr int kMaxSplit = 1024;

  /// Reads "mfma16x16x16,tile=128x128x32,waves=2x2,stages=2,split=1", where all after the tile may
  /// be left out, and more may follow. Throws InvalidArgument; whether it suits a problem is for
  /// Planner::WhyInvalid.
  static Tuning Parse(std::string_view text);
  std::string ToString() const;

  static int NearestSplit(std::int64_t slices) {
    return static_cast<int>(std::clamp<std::int64_t>(slices, 1, kMaxSplit));
  }

  bool HasStreamingOptions() const {
    return teams != 1 || cluster_m != 1 || cluster_n != 1 || is_swapped || has_halo || is_resident;
  }

  bool operator==(const Tuning&) const = default;

  std::string instruction;
  int m = 0;
  int n = 0;
  int k = 0;
  int waves_m = 1;
  int waves_n = 1;
  int stages = 2;
  int split = 1;  ///< Slices of k, each for its own groups.
  Repack repack = Repack::None;

  // Only for WGMMA. Streaming and Ring say what they do.
  int teams = 1;
  int cluster_m = 1;
  int cluster_n = 1;
  bool is_swapped = false;
  bool has_halo = false;
  bool is_resident = false;
};

}  // namespace kiln
