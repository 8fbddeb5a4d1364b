// The first tensor is x, and the second dy.

#include "activation.h"
#include "walk.h"

using namespace kiln_kernels;

/// The gradient before the activation.
template <int kWidth>
__device__ __forceinline__ float Upstream(const Inputs<kWidth>& inputs, int lane,
                                          const Normalizer& channel, Parameters with) {
  return Gradient(channel.Apply(inputs.first[lane]), inputs.second[lane], with);
}

template <int kWidth>
__device__ __forceinline__ void SumGradients(const Walk& walk, const Tensors& tensors,
                                             const Normalization& all, Parameters with,
                                             Pair* pairs) {
  const Walker<kWidth> walker(walk, tensors);
  Pair sums[kWidth] = {};
  if (!walker.IsIdle()) {
    Normalizer channels[kWidth];
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane)
      channels[lane] = Normalizer::Of(all, walker.Channel(lane));
    walker.template ForEachRow<true>([&](const Inputs<kWidth>& inputs) KILN_INLINE {
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane) {
        const float dy = Upstream(inputs, lane, channels[lane], with);
        AddTo(sums[lane], {dy, dy * (inputs.first[lane] - channels[lane].mean)});
      }
    });
  }
  if (!walker.SumOverBand(sums)) return;
#pragma unroll
  for (int lane = 0; lane < kWidth; ++lane) walker.PairOf(pairs, lane) = sums[lane];
}

KILN_BOTH_WIDTHS(kiln_sum_gradients, SumGradients,
                 (Walk walk, Tensors tensors, Normalization all, Parameters with, Pair* pairs),
                 (walk, tensors, all, with, pairs))

/// The input's gradient needs these two unrounded. In f32 they are their own copies.
extern "C" __global__ void __launch_bounds__(kFinishGroupSize)
    kiln_parameter_gradients(Walk walk, const Pair* pairs, Normalization all, void* dscale,
                             void* dbias, float* exact_dscale, float* exact_dbias) {
  AwaitEarlierKernels();
  const Pair sum =
      SumOverChannel(walk, pairs, [](Pair sums, unsigned) KILN_INLINE { return sums; });
  if (threadIdx.x != 0) return;
  const unsigned channel = blockIdx.x;
  // An empty batch has no statistics to read.
  const float of_scale =
      walk.rows == 0 ? 0.0f : sum.second * Normalizer::Of(all, channel).inverse_deviation;
  SetChannel(dscale, channel, exact_dscale[channel] = of_scale);
  SetChannel(dbias, channel, exact_dbias[channel] = sum.first);
}

/// The line through a channel's gradients against x, which normalising takes away.
struct Trend {
  Normalizer normalizer;
  float mean;
  float slope;
};

template <int kWidth>
__device__ __forceinline__ void InputGradient(const Walk& walk, const Tensors& tensors,
                                              const Normalization& all, Parameters with,
                                              const float* dscale, const float* dbias) {
  Walker<kWidth>(walk, tensors, true)
      .template MapRows<true>(
          [&](unsigned channel) KILN_INLINE {
            const float share = 1.0f / walk.channel_elements;
            const Normalizer normalizer = Normalizer::Of(all, channel);
            return Trend{normalizer, dbias[channel] * share,
                         dscale[channel] * share * normalizer.inverse_deviation};
          },
          [&](const Trend& trend, const Inputs<kWidth>& inputs, int lane) KILN_INLINE {
            const Normalizer& channel = trend.normalizer;
            const float centred = Upstream(inputs, lane, channel, with) - trend.mean;
            return channel.gain * fmaf(channel.mean - inputs.first[lane], trend.slope, centred);
          });
}

KILN_BOTH_WIDTHS(kiln_input_gradient, InputGradient,
                 (Walk walk, Tensors tensors, Normalization all, Parameters with,
                  const float* dscale, const float* dbias),
                 (walk, tensors, all, with, dscale, dbias))
