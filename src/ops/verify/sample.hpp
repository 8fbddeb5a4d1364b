#pragma once

#include "ops/verify/elements.hpp"

#include <kiln/problem.hpp>

#include <cstdint>
#include <vector>

namespace kiln {

struct SampledElement {
  std::int64_t offset;
  std::int64_t ordinal;  ///< For IndexOf.
};

/// Every element, if there are at most `count`. Otherwise about that many, among them the corners,
/// the last in memory, and some near every edge. They are in order of offset.
std::vector<SampledElement> SampleElements(const Tensor& tensor, std::int64_t count,
                                           std::uint64_t seed);

}  // namespace kiln
