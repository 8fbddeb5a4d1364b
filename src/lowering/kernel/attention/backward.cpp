// Each pass works the probabilities P out again, and sums one or two of the gradients:
//
//   dS = P * (Dy * transposed V - delta)      delta = the sum of Dy * Y along a row
//   Dq = scale * dS * K      Dk = scale * transposed dS * Q      Dv = transposed P * Dy
//
// No two workgroups add to one element, so there are no atomics. The pass for Dq comes first, and
// leaves each row's statistics in the workspace for the others.

#include "lowering/kernel/attention/passes.hpp"
#include "lowering/kernel/attention/row_statistics.hpp"
#include "lowering/kernel/attention/tile_ring.hpp"
#include "lowering/kernel/attention/wave.hpp"

namespace kiln::lowering::attention {

void EmitBackward(const Kernel& kernel) {
  const Workgroup workgroup(kernel);
  const AttentionKernel& spec = workgroup.spec;
  const Wave wave(workgroup);
  const Scores scores(wave);
  const RowStatistics statistics(wave, scores);
  TileRing tiles(workgroup);

  const bool makes_dv = spec.pass == AttentionPass::Dv || spec.pass == AttentionPass::DkAndDv;
  const bool makes_ds = spec.pass != AttentionPass::Dv;
  const auto for_scores = wave.Load(spec.OwnsKeys() ? Tensor::K : Tensor::Q);
  const auto for_dp = makes_ds ? wave.Load(spec.OwnsKeys() ? Tensor::V : Tensor::Dy) : for_scores;

  // Dv's sums come first, then those of Dq or Dk.
  Accumulators start = makes_dv ? wave.Zeros(spec.tiles[1].second.Rows()) : Accumulators();
  const auto dv_count = std::ssize(start);
  if (makes_ds) start = Joined(start, wave.Zeros(spec.tiles.back().second.Rows()));

  const Values end = tiles.Loop(start, [&](Int first, const Values& carried) {
    const auto middle = carried.begin() + dv_count;
    const StreamedTile& tile = tiles.Next();
    const Scores::Fetched fetched = scores.Fetch(first);
    const Rows shifts = statistics.At(Tensor::RowShift, first);
    const Rows p = Combined(scores.From(wave.Multiply(for_scores, tile), fetched, first), shifts,
                            [&](Real score, Real shift) { return scores.Exp(score - shift); });
    Values sums;
    if (makes_dv) {
      const Values weights = wave.Rounded(p);
      sums = wave.Accumulate(weights, tiles.Next(), {carried.begin(), middle});
    }
    if (!makes_ds) return sums;

    const StreamedTile& second_tile = tiles.Next();
    const Rows deltas = statistics.At(Tensor::RowDelta, first);
    const Rows differences = Combined(wave.Multiply(for_dp, second_tile), deltas, std::minus());
    const Rows ds = scores.WithScaleTensor(Combined(p, differences, std::multiplies()), fetched);
    const Values weights = wave.Rounded(ds);
    return Joined(sums, wave.Accumulate(weights, tiles.Next(), {middle, carried.end()}));
  });

  const auto middle = end.begin() + dv_count;
  if (makes_dv) wave.Store(Tensor::Dv, {end.begin(), middle});
  if (!makes_ds) return;
  const Reals scales(wave.own_rows().size(), workgroup.SoftmaxScale());
  wave.Store(spec.OwnsKeys() ? Tensor::Dk : Tensor::Dq, wave.Scaled({middle, end.end()}, scales));
}

}  // namespace kiln::lowering::attention
