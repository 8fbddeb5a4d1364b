#pragma once

// Lists of a tensor's dims, by their positions.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace kiln {

inline std::vector<int> AllDims(std::size_t rank) {
  std::vector<int> dims(rank);
  std::iota(dims.begin(), dims.end(), 0);
  return dims;
}

inline std::vector<int> DimsBesides(const std::vector<int>& dims, std::size_t rank) {
  std::vector<int> others = AllDims(rank);
  std::erase_if(others, [&](int dim) { return std::ranges::count(dims, dim) != 0; });
  return others;
}

/// The product of their extents.
inline std::int64_t CountAlong(const std::vector<int>& dims,
                               const std::vector<std::int64_t>& extents) {
  std::int64_t count = 1;
  for (const int dim : dims) count *= extents[dim];
  return count;
}

}  // namespace kiln
