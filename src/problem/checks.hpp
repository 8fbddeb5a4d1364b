#pragma once

// What every operation asks of its tensors and its activation. Each check throws, naming the cause.

#include <kiln/activation.hpp>
#include <kiln/tensor.hpp>

#include <string>

namespace kiln {

/// "8x3x224x224"
std::string DimsText(const std::vector<std::int64_t>& dims);

/// The first `emptiable_dims` dims may be zero.
void CheckTensor(const Tensor& tensor, std::string_view name, std::size_t rank,
                 std::size_t emptiable_dims);
void CheckNoOverlap(const Tensor& result, std::string_view name);
void CheckActivation(const Activation& activation);

}  // namespace kiln
