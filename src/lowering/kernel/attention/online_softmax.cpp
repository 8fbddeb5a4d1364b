#include "lowering/kernel/attention/online_softmax.hpp"

namespace kiln::lowering::attention {

Running Running::Empty(const OwnRows& wave, int columns) {
  Ir& ir = wave.workgroup().ir;
  const std::size_t rows = wave.own_rows().size();
  return {Reals(rows, Real::Constant(ir, kLowestScore)), Reals(rows, Real::Constant(ir, 0)),
          wave.Zeros(columns)};
}

Int HasOutgrown(const OwnRows& wave, const Reals& in_lane, const Running& running) {
  constexpr float kMostAboveShift = 4;
  Int has_outgrown = wave.workgroup().ir.Constant(0, 1);
  for (std::size_t row = 0; row < in_lane.size(); ++row) {
    const Real excess = in_lane[row] - running.shifts[row];
    // Padding has no vote, or what it holds would change the rounding of the other rows.
    has_outgrown = has_outgrown | ((excess.Like(kMostAboveShift) < excess) & wave.IsReal(row));
  }
  return has_outgrown;
}

Reals Rescale(const OwnRows& wave, const Scores& scores, const Reals& in_lane, Running& running) {
  Reals shrinkage;
  for (std::size_t row = 0; row < in_lane.size(); ++row) {
    const Real old = running.shifts[row];
    running.shifts[row] =
        wave.AcrossRow(Max(old, in_lane[row]), [](Real a, Real b) { return Max(a, b); });
    shrinkage.push_back(scores.Exp(old - running.shifts[row]));
    running.totals[row] = running.totals[row] * shrinkage.back();
  }
  return shrinkage;
}

void Finish(const OwnRows& wave, const Scores& scores, const Running& running) {
  const Workgroup& workgroup = wave.workgroup();
  Ir& ir = workgroup.ir;
  Reals shifts;
  Reals totals;
  Reals inverses;
  for (std::size_t row = 0; row < running.totals.size(); ++row) {
    const Real total = wave.AcrossRow(running.totals[row], [](Real a, Real b) { return a + b; });
    shifts.push_back(Select(wave.IsReal(row), running.shifts[row], total.Like(kLowestScore)));
    totals.push_back(Select(wave.IsReal(row), total, total.Like(0)));
    inverses.push_back(scores.InverseOrZero(total));
  }
  const Accumulators results = wave.Scaled(running.weighted, inverses);

  const auto store_whole = [&] {
    wave.Store(Tensor::Y, results);
    for (std::size_t row = 0; row < totals.size() && workgroup.spec.Has(Tensor::LogSumExp); ++row) {
      wave.StoreStatistic(Tensor::LogSumExp, row, workgroup.own_extent,
                          scores.ToNatural(shifts[row], totals[row]));
    }
  };
  const auto store_part = [&] {
    wave.Store(Tensor::PartialY, results, workgroup.split);
    for (std::size_t row = 0; row < totals.size(); ++row) {
      wave.StoreStatistic(Tensor::PartialShift, row, workgroup.own_extent, shifts[row],
                          workgroup.split);
      wave.StoreStatistic(Tensor::PartialTotal, row, workgroup.own_extent, totals[row],
                          workgroup.split);
    }
  };
  ir.If(workgroup.Size(AttentionSize::Splits) < ir.Constant(2), store_whole, store_part);
}

}  // namespace kiln::lowering::attention
