#include <kiln/activation.hpp>

#include "support/fail.hpp"

#include <cmath>

namespace kiln {
namespace {

void CheckAttributes(const PointwiseAttributes& attributes) {
  using enum PointwiseMode;
  for (const auto& [value, name, owner] :
       {std::tuple(attributes.relu_lower_clip, "relu_lower_clip", Relu),
        {attributes.relu_upper_clip, "relu_upper_clip", Relu},
        {attributes.relu_lower_clip_slope, "relu_lower_clip_slope", Relu},
        {attributes.elu_alpha, "elu_alpha", Elu},
        {attributes.softplus_beta, "softplus_beta", Softplus}}) {
    if (!value) continue;
    if (std::isnan(*value)) Fail(Status::InvalidArgument, "{} is not a number", name);
    if (attributes.mode != owner)
      Fail(Status::InvalidArgument, "{} is set, but this pointwise mode has no use for it", name);
  }
}

Activation ToRelu(const PointwiseAttributes& attributes) {
  const auto& upper = attributes.relu_upper_clip;
  const float lower = attributes.relu_lower_clip.value_or(0);
  const float slope = attributes.relu_lower_clip_slope.value_or(0);
  if (slope != 0 && (upper || lower != 0)) {
    Fail(Status::InvalidArgument, "no activation has both relu_lower_clip_slope and {}",
         upper ? "relu_upper_clip" : "relu_lower_clip");
  }
  if (upper && *upper < lower) {
    Fail(Status::InvalidArgument, "relu_upper_clip is {}, which is below the lower clip of {}",
         *upper, lower);
  }
  if (upper && attributes.relu_lower_clip) return {ActivationMode::Clamp, lower, *upper};
  if (upper) return {ActivationMode::ClippedRelu, *upper};
  if (slope != 0) return {ActivationMode::LeakyRelu, slope};
  if (lower != 0) {
    Fail(Status::InvalidArgument, "relu_lower_clip is {}, which needs a relu_upper_clip too",
         lower);
  }
  return {ActivationMode::Relu};
}

}  // namespace

Activation ToActivation(const PointwiseAttributes& attributes) {
  CheckAttributes(attributes);
  switch (attributes.mode) {
    case PointwiseMode::Identity:
      return {};
    case PointwiseMode::Relu:
      return ToRelu(attributes);
    case PointwiseMode::Sigmoid:
      return {ActivationMode::Logistic};
    case PointwiseMode::Tanh:
      return {ActivationMode::Tanh, 1, 1};
    case PointwiseMode::Elu:
      return {ActivationMode::Elu, attributes.elu_alpha.value_or(1)};
    case PointwiseMode::Softplus:
      if (const float beta = attributes.softplus_beta.value_or(1); beta != 1)
        Fail(Status::InvalidArgument, "softplus_beta is {}, but can only be 1", beta);
      return {ActivationMode::SoftRelu};
    case PointwiseMode::Abs:
      return {ActivationMode::Abs};
  }
  Fail(Status::InvalidArgument, "there is no pointwise mode {}", static_cast<int>(attributes.mode));
}

}  // namespace kiln
