#include "problem/layout.hpp"

#include "problem/dims.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace kiln {
namespace {

/// In the letters N, G, C, D, H and W. rocMLIR numbers the height, the width and then the depth.
std::string InPlainLetters(std::string_view layout, TensorRole role) {
  constexpr std::string_view kSpellings = "ngcdhwzyx201k";
  const std::string_view letters = role == TensorRole::Filter ? "NGCDHWDHWDHWN" : "NGCDHWDHWDHWC";
  std::string plain = ToLower(layout);
  for (char& letter : plain) {
    const std::size_t at = kSpellings.find(letter);
    letter = at == std::string_view::npos ? '?' : letters[at];
  }
  return plain;
}

}  // namespace

bool IsThreeDimensional(std::string_view layout) {
  return InPlainLetters(layout, TensorRole::Image).find('D') != std::string::npos;
}

std::string ChannelsFirst(std::size_t rank) { return "NC" + std::string("DHW").substr(5 - rank); }

Tensor TensorInLayout(const Flags& flags, const std::string& name, TensorRole role, DataType type,
                      std::vector<std::int64_t> dims, std::int64_t groups) {
  const std::string plain = ChannelsFirst(dims.size());
  const std::string letters = plain + 'G';
  const std::size_t grouped = role == TensorRole::Filter ? 0 : 1;
  std::string layout = InPlainLetters(flags.Text(name, plain), role);
  const bool has_groups = layout.find('G') != std::string::npos;
  if (!has_groups) layout += 'G';
  if (!std::ranges::is_permutation(layout, letters)) {
    flags.Refuse(name, fmt::format("expected the letters of {} in some order", plain));
  }
  std::vector<int> order;
  for (const char letter : layout) order.push_back(static_cast<int>(letters.find(letter)));

  if (!has_groups) groups = 1;
  std::vector<std::int64_t> split_dims = dims;
  const std::int64_t per_group = split_dims[grouped] /= groups;
  split_dims.push_back(groups);
  std::vector<std::int64_t> strides = Tensor::Packed(type, split_dims, order).strides;
  const std::int64_t group_stride = strides.back();
  strides.pop_back();
  if (groups > 1 && per_group == 1) strides[grouped] = group_stride;
  if (groups > 1 && group_stride != per_group * strides[grouped]) {
    flags.Refuse(name, fmt::format("G must come just before {}", plain[grouped]),
                 Status::Unsupported);
  }
  return {type, std::move(dims), std::move(strides)};
}

std::optional<std::string> LayoutOf(const Tensor& tensor) {
  const std::vector<int> first = AllDims(tensor.dims.size());
  std::vector<int> last = first;
  std::rotate(last.begin() + 1, last.begin() + 2, last.end());
  // A dim of one element has the stride of the dim outside it.
  std::vector<int> sorted = first;
  std::ranges::sort(sorted, std::greater(), [&](int dim) {
    return std::tuple(tensor.strides[dim], tensor.dims[dim] > 1, -dim);
  });
  const std::string letters = ChannelsFirst(tensor.dims.size());
  for (const std::vector<int>& order : {first, last, sorted}) {
    if (Tensor::Packed(tensor.type, tensor.dims, order).strides != tensor.strides) continue;
    std::string layout;
    for (const int dim : order) layout += letters[dim];
    return layout;
  }
  return std::nullopt;
}

}  // namespace kiln
