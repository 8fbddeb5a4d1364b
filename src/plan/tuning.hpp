#pragma once

#include <string>
#include <string_view>

namespace kiln {

/// The parameters that a tuner searches. Its m and n are those of the Contraction.
struct Tuning {
  static constexpr int kMaxTile = 256;
  static constexpr int kMaxSplit = 1024;

  /// Reads "mfma16x16x16,tile=128x128x32,waves=2x2,stages=2,split=1", where the last three may be
  /// left out. Throws InvalidArgument; whether it suits a problem is for Planner::WhyInvalid.
  static Tuning Parse(std::string_view text);
  std::string ToString() const;

  bool operator==(const Tuning&) const = default;

  std::string instruction;
  int m = 0;
  int n = 0;
  int k = 0;
  int waves_m = 1;
  int waves_n = 1;
  int stages = 2;
  int split = 1;  ///< Slices of k, each for its own groups.
};

}  // namespace kiln
