#include "problem/checks.hpp"

#include "problem/limits.hpp"
#include "support/fail.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

namespace kiln {

std::string DimsText(const std::vector<std::int64_t>& dims) {
  return fmt::format("{}", fmt::join(dims, "x"));
}

void CheckTensor(const Tensor& tensor, std::string_view name, std::size_t rank,
                 std::size_t emptiable_dims) {
  if (tensor.type < DataType::F32 || tensor.type > DataType::I32) {
    Fail(Status::InvalidArgument, "{} has the unknown type {}", name,
         static_cast<int>(tensor.type));
  }
  if (tensor.dims.size() != rank || tensor.strides.size() != rank) {
    Fail(Status::InvalidArgument, "{} has {} dims and {} strides; expected {} of each", name,
         tensor.dims.size(), tensor.strides.size(), rank);
  }
  std::int64_t count = 1;
  std::int64_t span = 1;
  for (std::size_t dim = 0; dim < rank; ++dim) {
    const std::int64_t stride = tensor.strides[dim];
    if (tensor.dims[dim] < (dim < emptiable_dims ? 0 : 1)) {
      Fail(Status::InvalidArgument, "{} is {}, but its dim {} cannot be {}", name,
           DimsText(tensor.dims), dim, tensor.dims[dim]);
    }
    if (stride < 0) Fail(Status::Unsupported, "{} has the negative stride {}", name, stride);
    const std::int64_t extent = std::max<std::int64_t>(tensor.dims[dim], 1);
    if (extent > kMaxElements / count) {
      Fail(Status::Unsupported, "{} is {}, which is more than 2^48 elements", name,
           DimsText(tensor.dims));
    }
    if (stride > kMaxElements || (extent > 1 && stride > (kMaxElements - span) / (extent - 1))) {
      Fail(Status::Unsupported, "the strides of {} span more than 2^48 elements", name);
    }
    count *= extent;
    span += (extent - 1) * stride;
  }
  if (tensor.alignment_bytes < BytesOf(tensor.type) ||
      !std::has_single_bit(static_cast<unsigned>(tensor.alignment_bytes))) {
    Fail(Status::InvalidArgument,
         "the alignment of {} is {} bytes; expected a power of two, {} or more", name,
         tensor.alignment_bytes, BytesOf(tensor.type));
  }
}

void CheckNoOverlap(const Tensor& result, std::string_view name) {
  if (result.ElementCount() == 0) return;
  std::vector<std::pair<std::int64_t, std::int64_t>> steps;
  for (std::size_t dim = 0; dim < result.dims.size(); ++dim) {
    if (result.dims[dim] > 1) steps.emplace_back(result.strides[dim], result.dims[dim]);
  }
  std::ranges::sort(steps);
  std::int64_t span = 1;
  for (const auto& [stride, extent] : steps) {
    if (stride < span) {
      Fail(Status::Unsupported, "{} is {} with strides {}, so its dims overlap in memory", name,
           DimsText(result.dims), fmt::join(result.strides, ","));
    }
    span += (extent - 1) * stride;
  }
}

void CheckActivation(const Activation& activation) {
  if (activation.mode < ActivationMode::Identity || activation.mode > ActivationMode::Clamp) {
    Fail(Status::InvalidArgument, "there is no activation mode {}",
         static_cast<int>(activation.mode));
  }
  if (std::isnan(activation.alpha) || std::isnan(activation.beta) || std::isnan(activation.gamma)) {
    Fail(Status::InvalidArgument, "the activation's alpha, beta or gamma is not a number");
  }
  using enum ActivationMode;
  const bool needs_parameters =
      std::ranges::count(std::array{Tanh, Power, ClippedRelu, Clamp}, activation.mode) != 0;
  if (needs_parameters && activation == Activation{activation.mode}) {
    Fail(Status::InvalidArgument,
         "activation mode {} is always 0 unless its alpha, beta or gamma is set",
         static_cast<int>(activation.mode));
  }
}

}  // namespace kiln
