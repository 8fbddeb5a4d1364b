#include "ops/verify/elements.hpp"

#include "support/narrow_float.hpp"

#include <algorithm>

namespace kiln {

double ValueOf(DataType type, std::uint32_t bits) {
  if (type == DataType::I8) return static_cast<std::int8_t>(bits);
  if (type == DataType::I32) return static_cast<std::int32_t>(bits);
  if (type == DataType::F32) return std::bit_cast<float>(bits);
  if (IsFloat8(type)) return Float8Format(type).Decode(static_cast<int>(bits));
  if (type == DataType::E8M0)
    return bits == kE8M0Nan ? std::nan("") : std::ldexp(1.0, static_cast<int>(bits) - kE8M0One);
  const auto narrow = static_cast<std::uint16_t>(bits);
  return type == DataType::Bf16 ? Bfloat16ToFloat(narrow) : HalfToFloat(narrow);
}

Index IndexOf(const Tensor& tensor, std::int64_t ordinal) {
  Index index{};
  for (std::size_t dim = tensor.dims.size(); dim-- > 0;) {
    index[dim] = ordinal % tensor.dims[dim];
    ordinal /= tensor.dims[dim];
  }
  return index;
}

Index IndexAt(const Tensor& tensor, std::int64_t offset) {
  Index index{};
  for (const int dim : MemoryOrder(tensor)) {
    if (tensor.dims[dim] == 1) continue;
    index[dim] = offset / tensor.strides[dim];
    offset %= tensor.strides[dim];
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
