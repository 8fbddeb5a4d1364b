#include "ops/verify/elements.hpp"

#include <algorithm>

namespace kiln {

double ValueOf(DataType type, std::uint32_t bits) {
  if (type == DataType::I8) return static_cast<std::int8_t>(bits);
  if (type == DataType::I32) return static_cast<std::int32_t>(bits);
  if (type == DataType::F32) return std::bit_cast<float>(bits);
  if (type == DataType::Bf16) return std::bit_cast<float>(bits << 16);
  const std::uint32_t top_exponent = (bits & 0x7C00) == 0x7C00 ? 0x7F800000 : 0;
  return std::bit_cast<float>((bits & 0x8000) << 16 | top_exponent | (bits & 0x7FFF) << 13) *
         0x1p112;
}

Index IndexOf(const Tensor& tensor, std::int64_t ordinal) {
  Index index{};
  for (std::size_t dim = tensor.dims.size(); dim-- > 0;) {
    index[dim] = ordinal % tensor.dims[dim];
    ordinal /= tensor.dims[dim];
  }
  return index;
}

std::int64_t OffsetOf(const Tensor& tensor, const Index& index) {
  std::int64_t offset = 0;
  for (std::size_t dim = 0; dim < tensor.dims.size(); ++dim) {
    offset += index[dim] * tensor.strides[dim];
  }
  return offset;
}

Gaps::Gaps(const Tensor& tensor) {
  std::vector<Step> steps;
  for (std::size_t dim = 0; dim < tensor.dims.size(); ++dim) {
    if (tensor.dims[dim] > 1 && tensor.strides[dim] > 0) {
      steps.push_back({tensor.strides[dim], tensor.dims[dim]});
    }
  }
  std::ranges::sort(steps, {}, &Step::stride);
  std::int64_t span = 1;
  std::int64_t count = 1;
  for (const auto& [stride, extent] : steps) {
    if (stride < span) return;
    span += (extent - 1) * stride;
    count *= extent;
  }
  if (count < span) steps_.assign(steps.rbegin(), steps.rend());
}

}  // namespace kiln
