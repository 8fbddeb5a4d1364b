// The first tensor is x, and the second dy.

#include "activation.h"
#include "walk.h"

using namespace kiln_kernels;

/// The gradient before the activation.
template <int kWidth>
__device__ float Upstream(const Inputs<kWidth>& inputs, int lane, const Normalizer& channel,
                          Parameters with) {
  return Gradient(channel.Apply(inputs.first[lane]), inputs.second[lane], with);
}

template <int kWidth>
__device__ void SumGradients(const Walk& walk, const Tensors& tensors, const Normalization& all,
                             Parameters with, Pair* pairs) {
  const Walker<kWidth> walker(walk, tensors);
  Pair sums[kWidth] = {};
  if (!walker.IsIdle()) {
    Normalizer channels[kWidth];
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane)
      channels[lane] = Normalizer::Of(all, walker.Channel(lane));
    walker.template ForEachRow<true>([&](Row, const Inputs<kWidth>& inputs) {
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

extern "C" __global__ void __launch_bounds__(kFinishGroupSize)
    kiln_parameter_gradients(Walk walk, const Pair* pairs, Normalization all, float* dscale,
                             float* dbias) {
  const Pair sum = SumOverChannel(walk, pairs, [](Pair sums, unsigned) { return sums; });
  if (threadIdx.x != 0) return;
  dbias[blockIdx.x] = sum.first;
  // An empty batch has no statistics to read.
  dscale[blockIdx.x] =
      walk.rows == 0 ? 0.0f : sum.second * Normalizer::Of(all, blockIdx.x).inverse_deviation;
}

template <int kWidth>
__device__ void InputGradient(const Walk& walk, const Tensors& tensors, const Normalization& all,
                              Parameters with, const float* dscale, const float* dbias) {
  const Walker<kWidth> walker(walk, tensors, true);
  if (walker.IsIdle()) return;
  const float share = 1.0f / static_cast<float>(walk.rows * walk.columns_per_channel);
  Normalizer channels[kWidth];
  float mean_dy[kWidth];
  float slopes[kWidth];
#pragma unroll
  for (int lane = 0; lane < kWidth; ++lane) {
    const unsigned channel = walker.Channel(lane);
    channels[lane] = Normalizer::Of(all, channel);
    mean_dy[lane] = dbias[channel] * share;
    slopes[lane] = dscale[channel] * share * channels[lane].inverse_deviation;
  }
  walker.template ForEachRow<true>([&](Row row, const Inputs<kWidth>& inputs) {
    Vector<RESULT, kWidth> dx;
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) {
      const Normalizer& channel = channels[lane];
      const float centred = Upstream(inputs, lane, channel, with) - mean_dy[lane];
      dx.Set(lane, channel.gain * fmaf(channel.mean - inputs.first[lane], slopes[lane], centred));
    }
    walker.Write(row, dx);
  });
}

KILN_BOTH_WIDTHS(kiln_input_gradient, InputGradient,
                 (Walk walk, Tensors tensors, Normalization all, Parameters with,
                  const float* dscale, const float* dbias),
                 (walk, tensors, all, with, dscale, dbias))
