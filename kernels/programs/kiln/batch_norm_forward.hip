#include "activation.h"
#include "walk.h"

using namespace kiln_kernels;

template <int kWidth>
__device__ void Normalize(const Walk& walk, const Tensors& tensors, const Normalization& all,
                          Parameters with) {
  const Walker<kWidth> walker(walk, tensors, true);
  if (walker.IsIdle()) return;
  Normalizer channels[kWidth];
#pragma unroll
  for (int lane = 0; lane < kWidth; ++lane)
    channels[lane] = Normalizer::Of(all, walker.Channel(lane));
  walker.template ForEachRow<false>([&](Row row, const Inputs<kWidth>& inputs) {
    Vector<RESULT, kWidth> y;
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane)
      y.Set(lane, Activate(channels[lane].Apply(inputs.first[lane]), with));
    walker.Write(row, y);
  });
}

KILN_BOTH_WIDTHS(kiln_normalize, Normalize,
                 (Walk walk, Tensors tensors, Normalization all, Parameters with),
                 (walk, tensors, all, with))
