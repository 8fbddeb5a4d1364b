#pragma once

#include <cstdint>
#include <span>

namespace kiln {

/// A default tuning, before it is fitted to a layer. Its m lies along the extent that varies, or
/// else the larger one. Along an extent that is compiled in, a side is only a limit.
struct Outline {
  enum Option : std::uint8_t {
    PingPong = 1,
    SplitK = 2,
    // The rest are taken only by a layer that allows them.
    Halo = 4,
    Resident = 8,
    ClusterN = 16,
    ClusterM = 32,  ///< Gives way to ClusterN.
  };

  bool Has(Option option) const { return (options & option) != 0; }

  int m;
  int n;
  int options = 0;
};

/// Each list has the most useful first, so that a layer with many other kernels can cut it short.
using Outlines = std::span<const Outline>;

Outlines OutlinesForBatchedGemm();
Outlines OutlinesForGemm(std::int64_t n, std::int64_t bytes_of_k);
/// For forward and backward data, by the result's layout and its channels in a group.
Outlines OutlinesForChannelsLast(std::int64_t channels, std::int64_t bytes_of_k);
Outlines OutlinesForChannelsFirst(std::int64_t channels, bool can_have_halo);
Outlines OutlinesForLongChannelsFirst(std::int64_t channels);
Outlines OutlinesForWeights(std::int64_t weights);
Outlines OutlinesForDilated(bool sums_pixels);

}  // namespace kiln
