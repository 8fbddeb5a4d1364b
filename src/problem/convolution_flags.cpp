#include "problem/convolution_flags.hpp"

#include "support/fail.hpp"

namespace kiln {

std::string AxisLetters(std::size_t count) { return std::string("dhw").substr(3 - count); }

ConvolutionAxis ReadAxis(const Flags& flags, char letter, const std::string& pad) {
  const std::string suffix = {'_', letter};
  const std::int64_t both_sides = flags.Integer(pad + suffix, {0, kMaxWindow}, 0);
  return {.stride = flags.Integer("conv_stride" + suffix, {1, kMaxWindow}, 1),
          .dilation = flags.Integer("dilation" + suffix, {1, kMaxWindow}, 1),
          .pad_before = flags.Integer(pad + suffix + "_l", {0, kMaxWindow}, both_sides),
          .pad_after = flags.Integer(pad + suffix + "_r", {0, kMaxWindow}, both_sides)};
}

std::int64_t ReadGroups(const Flags& flags, const std::string& name, std::int64_t in_channels,
                        std::int64_t out_channels) {
  const std::int64_t groups = flags.Integer(name, {1}, 1);
  if (in_channels % groups != 0 || out_channels % groups != 0) {
    flags.Refuse(name, fmt::format("the groups must divide the {} input and {} output channels",
                                   in_channels, out_channels));
  }
  return groups;
}

}  // namespace kiln
