#include "problem/miir_options.hpp"

#include "problem/convolution_flags.hpp"
#include "problem/flags.hpp"
#include "problem/layout.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <limits>

namespace kiln {
namespace {

Direction ReadDirection(const Flags& flags) {
  constexpr std::string_view kOperations[] = {"conv2d", "conv2d_bwd_data", "conv2d_bwd_weight",
                                              "conv",   "conv_bwd_data",   "conv_bwd_weight"};
  if (!flags.Has("operation")) Fail(Status::InvalidArgument, "--operation is missing");
  return static_cast<Direction>(flags.Choice("operation", kOperations) % 3);
}

Convolution ReadConvolution(const Flags& flags) {
  Convolution convolution;
  convolution.direction = ReadDirection(flags);
  const std::int64_t batch = flags.Integer("batchsize", {1});
  const std::int64_t in_channels = flags.Integer("in_channels", {1});
  const std::int64_t out_channels = flags.Integer("out_channels", {1});
  const std::int64_t groups = ReadGroups(flags, "groupsize", in_channels, out_channels);
  std::vector<std::int64_t> w = {out_channels, in_channels / groups};
  std::vector<std::int64_t> x = {batch, in_channels};
  std::vector<std::int64_t> y = {batch, out_channels};

  const bool has_depth = IsThreeDimensional(flags.Text("in_layout"));
  for (const std::string name : {"in_d", "fil_d", "out_d"}) {
    if (!has_depth && flags.Integer(name, {0}, 1) > 1) flags.Refuse(name, "--in_layout has no D");
  }
  for (const char letter : AxisLetters(has_depth ? 3 : 2)) {
    const std::string out = std::string("out_") + letter;
    convolution.axes.push_back(ReadAxis(flags, letter, "padding"));
    w.push_back(flags.Integer(std::string("fil_") + letter, {1, kMaxWindow}));
    x.push_back(flags.Integer(std::string("in_") + letter, {1}));
    y.push_back(flags.Integer(out, {1}));
    const std::int64_t expected = convolution.axes.back().OutputExtent(x.back(), w.back());
    // MIOpen gives a stride of 1 wherever there is one output.
    auto& stride = convolution.axes.back().stride;
    if (y.back() == 1 && stride == 1 && expected > 1) {
      stride = expected;
    } else if (y.back() != expected) {
      flags.Refuse(out, fmt::format("the input, filter, padding and stride give {}", expected));
    }
  }

  const auto read_tensor = [&](const std::string& name, TensorRole role, const auto& dims) {
    const std::string layout = name + "_layout";
    if (!flags.Has(layout)) Fail(Status::InvalidArgument, "--{} is missing", layout);
    return TensorInLayout(flags, layout, role, flags.Type(name + "_type"), dims, groups);
  };
  convolution.w = read_tensor("fil", TensorRole::Filter, w);
  convolution.x = read_tensor("in", TensorRole::Image, x);
  convolution.y = read_tensor("out", TensorRole::Image, y);
  convolution.groups = groups;
  return convolution;
}

bool IsIdentifier(std::string_view text) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, [&](char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  });
}

}  // namespace

MiirOptions MiirOptions::Parse(std::string_view text) {
  constexpr int kMaxInt = std::numeric_limits<int>::max();
  const Flags flags(SplitLine(text), WithoutDashes);
  MiirOptions options;
  options.problem.operation = ReadConvolution(flags);
  options.problem.Validate();
  options.arch = flags.Text("arch", "");
  if (flags.Has("num_cu")) {
    options.num_cu = static_cast<unsigned>(flags.Integer("num_cu", {1, 1 << 20}));
  }
  options.wants_matrix_instructions = flags.Integer("x2", {0, 2}, 0) != 0;
  options.kernel_id = static_cast<int>(flags.Integer("kernel_id", {0, kMaxInt}, 0));
  options.kernel_name = flags.Text("kernel_name", "kiln_conv");
  if (!IsIdentifier(options.kernel_name)) flags.Refuse("kernel_name", "expected a C identifier");
  options.perf_config = flags.Text("perf_config", "");
  return options;
}

}  // namespace kiln
