#include "activation.h"
#include "batch_norm_small.h"

using namespace kiln_kernels;

template <int kWidth>
__device__ __forceinline__ void Normalize(const Walk& walk, const Tensors& tensors,
                                          const Normalization& all, Parameters with) {
  Walker<kWidth>(walk, tensors, true)
      .template MapRows<false>(
          [&](unsigned channel) KILN_INLINE { return Normalizer::Of(all, channel); },
          [&](const Normalizer& channel, const Inputs<kWidth>& inputs, int lane)
              KILN_INLINE { return Activate(channel.Apply(inputs.first[lane]), with); });
}

KILN_BOTH_WIDTHS(kiln_normalize, Normalize,
                 (Walk walk, Tensors tensors, Normalization all, Parameters with),
                 (walk, tensors, all, with))
