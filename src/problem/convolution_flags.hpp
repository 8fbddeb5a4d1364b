#pragma once

// The flags that Miir's option strings and MIOpenDriver's lines have in common.

#include "problem/flags.hpp"

#include <kiln/problem.hpp>

#include <string>

namespace kiln {

/// The suffixes of the flags for `count` spatial dims: "w", "hw" or "dhw".
std::string AxisLetters(std::size_t count);

/// Reads conv_stride_h, dilation_h, and PAD_h or PAD_h_l and PAD_h_r, for the letter h.
ConvolutionAxis ReadAxis(const Flags& flags, char letter, const std::string& pad);

/// Reads a number of groups that both counts of channels are multiples of.
std::int64_t ReadGroups(const Flags& flags, const std::string& name, std::int64_t in_channels,
                        std::int64_t out_channels);

}  // namespace kiln
