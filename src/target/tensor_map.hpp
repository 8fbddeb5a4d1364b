#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace kiln {

/// How NVIDIA's TMA sees a tensor, and the box that one copy moves. Arrays start with the
/// contiguous dim, which counts units of 16 bits whatever the tensor's type. A box's first dim is
/// swizzled over its whole length.
struct TensorMap {
  static constexpr int kUnitBytes = 2;
  static constexpr int kMaxRank = 5;

  /// What a kernel takes as an argument.
  struct alignas(64) Encoded {
    std::array<std::byte, 128> bytes;
  };

  int rank = 0;
  std::int64_t offset_bytes = 0;
  std::array<std::uint64_t, kMaxRank> extents{};
  std::array<std::uint64_t, kMaxRank> stride_bytes{};  ///< The first is not used.
  std::array<std::uint32_t, kMaxRank> box{1, 1, 1, 1, 1};

  /// In im2col mode the box is channels by pixels. The pixels follow each other through the image,
  /// `steps` apart, within its edges as the corners move them.
  bool is_im2col = false;
  std::array<std::uint32_t, kMaxRank> steps{1, 1, 1, 1, 1};
  std::array<int, kMaxRank - 2> lower_corner{};
  std::array<int, kMaxRank - 2> upper_corner{};
};

}  // namespace kiln
