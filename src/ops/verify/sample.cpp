#include "ops/verify/sample.hpp"

#include "ops/verify/inputs.hpp"

#include <algorithm>

namespace kiln {
namespace {

/// Padding and ragged tiles are at the ends of a dim, so a quarter of the picks are near them.
std::int64_t PickCoordinate(std::int64_t extent, std::uint64_t random) {
  const auto anywhere = static_cast<std::int64_t>(random >> 3) % extent;
  if (random % 8 == 0) return anywhere % 3;
  if (random % 8 == 1) return extent - 1 - anywhere % 3;
  return anywhere;
}

std::vector<Index> PickIndices(const Tensor& tensor, std::int64_t count, std::uint64_t seed) {
  const std::size_t rank = tensor.dims.size();
  std::vector<Index> indices;
  for (unsigned corner = 0; corner < 1U << rank; ++corner) {
    Index& index = indices.emplace_back();
    for (std::size_t dim = 0; dim < rank; ++dim) {
      index[dim] = (corner >> dim & 1) * (tensor.dims[dim] - 1);
    }
  }
  // A run back from the last element along each dim.
  const Index last = indices.back();
  for (std::size_t dim = 0; dim < rank; ++dim) {
    for (std::int64_t back = 1; back < std::min(tensor.dims[dim], count / 16); ++back) {
      indices.emplace_back(last)[dim] -= back;
    }
  }
  for (std::uint64_t position = 0; std::ssize(indices) < count;) {
    Index& index = indices.emplace_back();
    for (std::size_t dim = 0; dim < rank; ++dim) {
      index[dim] = PickCoordinate(tensor.dims[dim], RandomBits(seed, position++));
    }
  }
  return indices;
}

}  // namespace

std::vector<SampledElement> SampleElements(const Tensor& tensor, std::int64_t count,
                                           std::uint64_t seed) {
  std::vector<SampledElement> sample;
  if (const std::int64_t all = tensor.ElementCount(); all <= count) {
    for (std::int64_t ordinal = 0; ordinal < all; ++ordinal) {
      sample.push_back({OffsetOf(tensor, IndexOf(tensor, ordinal)), ordinal});
    }
  } else {
    for (const Index& index : PickIndices(tensor, count, seed)) {
      std::int64_t ordinal = 0;
      for (std::size_t dim = 0; dim < tensor.dims.size(); ++dim) {
        ordinal = ordinal * tensor.dims[dim] + index[dim];
      }
      sample.push_back({OffsetOf(tensor, index), ordinal});
    }
  }
  std::ranges::sort(sample, {}, &SampledElement::offset);
  const auto repeats = std::ranges::unique(sample, {}, &SampledElement::offset);
  sample.erase(repeats.begin(), repeats.end());
  return sample;
}

}  // namespace kiln
