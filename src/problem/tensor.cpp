#include <kiln/tensor.hpp>

#include "problem/dims.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <ranges>

namespace kiln {

std::string_view ToString(DataType type) { return detail::TraitsOf(type).name; }

Tensor Tensor::Packed(DataType type, std::vector<std::int64_t> dims,
                      const std::vector<int>& order) {
  if (!std::ranges::is_permutation(order, AllDims(dims.size()))) {
    Fail(Status::InvalidArgument, "the order must list each of the {} dims once", dims.size());
  }
  std::vector<std::int64_t> strides(dims.size());
  std::int64_t stride = 1;
  for (const int dim : std::views::reverse(order)) {
    strides[dim] = stride;
    if (__builtin_mul_overflow(stride, std::max<std::int64_t>(dims[dim], 1), &stride)) {
      Fail(Status::Unsupported, "a tensor has more than 2^48 elements");
    }
  }
  return {type, std::move(dims), std::move(strides)};
}

Tensor Tensor::Packed(DataType type, std::vector<std::int64_t> dims) {
  const std::vector<int> order = AllDims(dims.size());
  return Packed(type, std::move(dims), order);
}

Tensor Tensor::ChannelsLast(DataType type, std::vector<std::int64_t> dims) {
  std::vector<int> order = AllDims(dims.size());
  if (order.size() > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return Packed(type, std::move(dims), order);
}

std::int64_t Tensor::ElementCount() const {
  return std::accumulate(dims.begin(), dims.end(), std::int64_t{1}, std::multiplies());
}

std::int64_t Tensor::Span() const {
  if (ElementCount() == 0) return 0;
  std::int64_t span = 1;
  for (std::size_t dim = 0; dim < dims.size(); ++dim) span += (dims[dim] - 1) * strides[dim];
  return span;
}

}  // namespace kiln
