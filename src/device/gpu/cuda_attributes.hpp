#pragma once

namespace kiln {

/// From CUdevice_attribute.
enum class CudaDeviceAttribute : int {
  MaxThreads = 1,
  MaxBlockX = 2,
  MaxBlockY = 3,
  MaxBlockZ = 4,
  MaxGridX = 5,
  MaxGridY = 6,
  MaxGridZ = 7,
  WarpSize = 10,
  Multiprocessors = 16,
  Major = 75,
  Minor = 76,
  MaxLdsWithOptIn = 97,
};

/// From CUfunction_attribute.
inline constexpr int kCudaStaticLdsAttribute = 1;
inline constexpr int kCudaMaxDynamicLdsAttribute = 8;

}  // namespace kiln
