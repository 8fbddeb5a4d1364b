// The passes of ../backward.cpp. A step starts the scores and dP together, and later the gradients.
// In between, other warpgroups have the tensor cores.

#include "lowering/kernel/attention/passes.hpp"
#include "lowering/kernel/attention/row_statistics.hpp"
#include "lowering/kernel/attention/wgmma/pipeline.hpp"

namespace kiln::lowering::attention {
namespace {

class WgmmaBackward {
 public:
  WgmmaBackward(const WgmmaPipeline& pipeline, const WgmmaPipeline::Turn& turn)
      : pipeline_(pipeline),
        for_scores_(pipeline.rings[0]),
        for_dp_(pipeline.rings[1]),
        turn_(turn),
        warpgroup_(turn.warpgroup),
        scores_(turn.scores),
        ir_(pipeline.workgroup.ir),
        statistics_(warpgroup_, scores_) {}

  void Emit() const {
    pipeline_.own.Await();
    // Dv's sums come first, then those of Dq or Dk.
    const Accumulators dv = warpgroup_.Zeros(for_dp_.tile.result_columns);
    const Values end =
        ir_.Loop(turn_.steps.count, Joined(dv, warpgroup_.Zeros(for_scores_.tile.result_columns)),
                 [&](Int step, const Values& sums) {
                   const auto middle = sums.begin() + std::ssize(dv);
                   return Step(step, {sums.begin(), middle}, {middle, sums.end()});
                 });
    pipeline_.own.Release(turn_.index);

    const auto middle = end.begin() + std::ssize(dv);
    if (middle != end.begin()) warpgroup_.Store(Tensor::Dv, {end.begin(), middle});
    if (middle == end.end()) return;
    const Reals scales(warpgroup_.own_rows().size(), warpgroup_.workgroup().SoftmaxScale());
    warpgroup_.Store(OwnsKeys() ? Tensor::Dk : Tensor::Dq,
                     warpgroup_.Scaled({middle, end.end()}, scales));
  }

 private:
  bool OwnsKeys() const { return pipeline_.workgroup.spec.OwnsKeys(); }

  Values Step(Int step, Accumulators dv, Accumulators dq_or_dk) const {
    const bool makes_ds = !dq_or_dk.empty();
    const Int position = turn_.position + step;
    const Int first = turn_.steps.FirstRowOf(step);
    const auto statistic = [&](Tensor tensor, const TmaRing& ring) {
      return OwnsKeys() ? ring.Statistics(position, warpgroup_) : statistics_.At(tensor, first);
    };

    const Scores::Fetched fetched = scores_.Fetch(first);
    const Warpgroup::Operand first_tile = for_scores_.Await(position);
    Accumulators products = warpgroup_.Multiply(pipeline_.own[0], first_tile);
    const Warpgroup::Operand second_tile = for_dp_.Await(position);
    Accumulators dp =
        makes_ds ? warpgroup_.Multiply(pipeline_.own[1], second_tile) : Accumulators();
    for_scores_.Fill();
    for_dp_.Fill();

    const Rows shifts = statistic(Tensor::RowShift, for_scores_);
    products = warpgroup_.Wait(makes_ds ? 1 : 0, products);
    const Rows p =
        Exponentials(scores_.ShiftedFrom(warpgroup_.RowsOf(products), fetched, first, shifts));
    if (makes_ds) {
      dp = warpgroup_.Wait(0, dp);
      const Rows deltas = statistic(Tensor::RowDelta, for_dp_);
      const Rows differences = Combined(warpgroup_.RowsOf(dp), deltas, std::minus());
      const Rows ds = scores_.WithScaleTensor(Combined(p, differences, std::multiplies()), fetched);
      dq_or_dk = warpgroup_.Accumulate(warpgroup_.Rounded(ds), first_tile, dq_or_dk);
    }
    if (!dv.empty()) dv = warpgroup_.Accumulate(warpgroup_.Rounded(p), second_tile, dv);
    const Accumulators sums = warpgroup_.Wait(0, Joined(dv, dq_or_dk));
    for_scores_.Release(position);
    for_dp_.Release(position);
    return sums;
  }

  /// Here, and not where they are used.
  Rows Exponentials(const Rows& rows) const {
    Values values = Flattened(rows);
    for (Value& value : values) value = scores_.Exp({ir_, value}).value();
    pipeline_.workgroup.hopper.Pin(values);
    return Unflattened(ir_, rows, values);
  }

  const WgmmaPipeline& pipeline_;
  const TmaRing& for_scores_;
  const TmaRing& for_dp_;
  const WgmmaPipeline::Turn& turn_;
  const Warpgroup& warpgroup_;
  const Scores& scores_;
  Ir& ir_;
  RowStatistics statistics_;
};

}  // namespace

void EmitWgmmaBackward(const Kernel& kernel) {
  const WgmmaPipeline pipeline(kernel);
  pipeline.ForEachItem([&](const auto& turn) { WgmmaBackward(pipeline, turn).Emit(); });
}

}  // namespace kiln::lowering::attention
