#pragma once

// Layouts such as NHWC, NGCHW and GNC01: a convolution's dims from the outermost to the innermost.

#include "problem/flags.hpp"

#include <kiln/problem.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace kiln {

enum class TensorRole { Filter, Image };

/// Whether the layout has a depth.
bool IsThreeDimensional(std::string_view layout);

/// A tensor with no gaps, in the layout that the flag gives, or else with its channels first.
/// A G splits the groups from an image's channels or from a filter's first dim; that is Unsupported
/// unless the two still make one dim with one stride.
Tensor TensorInLayout(const Flags& flags, const std::string& name, TensorRole role, DataType type,
                      std::vector<std::int64_t> dims, std::int64_t groups);

/// The layout, with no G, that gives exactly the tensor's strides, if there is one.
std::optional<std::string> LayoutOf(const Tensor& tensor);

/// NCW, NCHW or NCDHW.
std::string ChannelsFirst(std::size_t rank);

}  // namespace kiln
