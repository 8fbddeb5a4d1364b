#pragma once

#include <cstdint>

namespace kiln {

constexpr int kMaxRank = 8;

/// No kernel gains from more, in bytes.
constexpr int kWidestAlignment = 16;

/// Of a tensor's elements, and of its span.
constexpr std::int64_t kMaxElements = std::int64_t{1} << 48;

/// Of a convolution's stride, dilation, padding and filter extent.
constexpr std::int64_t kMaxWindow = std::int64_t{1} << 20;

}  // namespace kiln
