#include "ops/fusion_line.hpp"

#include "ops/elementwise/batch_norm.hpp"
#include "ops/lines.hpp"
#include "problem/layout.hpp"
#include "problem/lines/convolution_line.hpp"
#include "problem/lines/driver_flags.hpp"
#include "problem/pointwise/functions.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

constexpr double kFusedEpsilon = 1e-5;
constexpr Activation kUsualFusedActivation{ActivationMode::Relu, 1, 0, 1};

// By the line's mode: convolution, bias, norm, activation.
constexpr std::string_view kFusedSteps[] = {"cbna", "cna", "na", "cn", "cba", "ca", "cb"};

constexpr std::string_view kFusedGeometry =
    "_ spatial_dim I in_layout O out_layout f fil_layout n batchsize c in_channels ! in_d H in_h W "
    "in_w "
    "k out_channels g group_count @ fil_d y fil_h x fil_w # conv_stride_d u conv_stride_h v "
    "conv_stride_w "
    "$ pad_d p pad_h q pad_w r pad_val ^ dilation_d l dilation_h j dilation_w z pad_mode";

Problem FusedConvolution(const DriverLine& line) {
  std::vector<std::string> words{VerbOf({line.type, line.type}), "--batchsize=32", "--in_d=1",
                                 "--forw=1"};
  for (const std::string& name : SplitWords(kFusedGeometry)) {
    // The driver's own default for pad_mode is "conv".
    if (line.Has(name) && line.Text(name) != "conv")
      words.push_back(fmt::format("--{}={}", name, line.Text(name)));
  }
  return ParseConvolutionLine(words, {}, false).front();
}

// MIOpen logs this one with batch norm's flags, in which -m is the norm's mode and -D the depth.
BatchNormInference FusedNorm(const DriverLine& line) {
  const bool is_logged = line.Has("logged_mode") && !line.Has("bnMode");
  std::vector dims{line.Integer("batchsize", {0}, 32), line.Integer("in_channels", {1}, 3),
                   line.Integer("in_h", {1}, 32), line.Integer("in_w", {1}, 32)};
  if (is_logged ? line.Has("dot_graph") : line.Integer("spatial_dim", {2, 3}, 2) == 3)
    dims.insert(dims.begin() + 2, line.Integer(is_logged ? "dot_graph" : "in_d", {1}, 1));
  Tensor x = is_logged ? Tensor::Packed(line.type, dims)
                       : TensorInLayout(line, "in_layout", TensorRole::Image, line.type, dims, 1);
  if (!line.Switch(is_logged ? "activMode" : "bnMode")) x = WithElementsAsChannels(x);
  return {x, x,
          is_logged ? Activation{ActivationMode::Relu}
                    : line.ActivationOf("activMode", "", kUsualFusedActivation),
          kFusedEpsilon};
}

}  // namespace

std::vector<OperationDescription> ReadFusionLine(std::span<const std::string> words) {
  const DriverLine line(
      words, fmt::format("{} J fusion_mode F logged_mode m activMode M bnMode A alpha B beta "
                         "G gamma D dot_graph S solution",
                         kFusedGeometry));
  const std::string_view steps =
      kFusedSteps[line.Integer(line.Has("logged_mode") ? "logged_mode" : "fusion_mode",
                               {0, std::ssize(kFusedSteps) - 1}, 0)];
  const auto has = [&](char step) { return steps.find(step) != std::string_view::npos; };
  if (!has('c')) return {FusedNorm(line)};

  Problem problem = FusedConvolution(line);
  const Activation activation =
      has('a') ? line.ActivationOf("activMode", "", kUsualFusedActivation) : Activation();
  if (!has('n')) {
    problem.epilogue = {has('b'), false, activation};
    return {problem};
  }
  const Tensor& y = problem.Result();
  std::vector<std::int64_t> dims(y.dims.size(), 1);
  const std::size_t kept = line.Switch("bnMode") ? 1 : dims.size() - 1;
  std::copy_n(y.dims.begin() + 1, kept, dims.begin() + 1);
  const Tensor statistic = Tensor::Packed(DataType::F32, dims, MemoryOrder(y));
  using enum Operand;
  problem.expression = {
      ActivationText(activation,
                     fmt::format("(acc{} - mean) * (scale * rsqrt(variance + epsilon)) + input0",
                                 has('b') ? " + bias" : "")),
      {{Mean, statistic}, {Variance, statistic}, {Scale, statistic}, {Input0, statistic}},
      {{Epsilon, kFusedEpsilon}}};
  return {problem};
}

}  // namespace kiln
