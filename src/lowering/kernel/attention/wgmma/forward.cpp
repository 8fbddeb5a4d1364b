// A step starts its scores and the last step's product with V together. It takes its exponentials
// while the second is still under way.

#include "lowering/kernel/attention/online_softmax.hpp"
#include "lowering/kernel/attention/passes.hpp"
#include "lowering/kernel/attention/wgmma/pipeline.hpp"

namespace kiln::lowering::attention {
namespace {

/// In pairs, so that no instruction waits for the one before it.
Real GreatestOf(std::span<const Real> scores) {
  const std::size_t half = scores.size() / 2;
  return half == 0 ? scores[0]
                   : Max(GreatestOf(scores.first(half)), GreatestOf(scores.subspan(half)));
}

/// Gives `changed` what `change` assigns to them, but only where the condition holds.
void ChangeIf(Ir& ir, Int condition, const std::vector<Reals*>& changed,
              llvm::function_ref<void()> change) {
  const auto all = [&] {
    Values values;
    for (const Reals* each : changed) values = Joined(std::move(values), ValuesOf(*each));
    return values;
  };
  const Values results = ir.If(condition, all(), [&] {
    change();
    return all();
  });
  for (auto next = results.begin(); Reals* each : changed) {
    for (Real& value : *each) value = {ir, *next++};
  }
}

class WgmmaForward {
 public:
  WgmmaForward(const WgmmaPipeline& pipeline, const WgmmaPipeline::Turn& turn)
      : pipeline_(pipeline),
        keys_(pipeline.rings[0]),
        values_(pipeline.rings[1]),
        turn_(turn),
        warpgroup_(turn.warpgroup),
        scores_(turn.scores),
        ir_(pipeline.workgroup.ir) {}

  void Emit() const {
    pipeline_.own.Await();
    const Int count = turn_.steps.count;
    const State first = FirstStep();
    const State last = StateOf(ir_.Loop({count.Like(1), count, count.Like(1)}, first.ToValues(),
                                        [&](Int step, const Values& carried) {
                                          return LaterStep(step, StateOf(carried)).ToValues();
                                        }));
    const Int position = turn_.position + count - 1;
    Running running = last.running;
    running.weighted =
        warpgroup_.Accumulate(last.weights, values_.Await(position), running.weighted);
    values_.Fill();
    pipeline_.own.Release(turn_.index);
    running.weighted = warpgroup_.Wait(0, running.weighted);
    values_.Release(position);
    Finish(warpgroup_, scores_, running);
  }

 private:
  struct State {
    Values ToValues() const { return Joined(running.ToValues(), weights); }

    Running running;
    Values weights;  ///< Rounded, and yet to be multiplied by V.
  };

  struct Absorbed {
    Rows weights;
    Int is_rescaled;
    Reals shrinkage;  ///< Which the weighted sums then still lack.
  };

  State StateOf(const Values& values) const {
    const auto weights = values.end() - pipeline_.workgroup.spec.ScoresInLane();
    return {Running::From(ir_, {values.begin(), weights}, std::ssize(warpgroup_.own_rows())),
            {weights, values.end()}};
  }

  State FirstStep() const {
    const Int first = turn_.steps.FirstRowOf(ir_.Constant(0));
    const Scores::Fetched fetched = scores_.Fetch(first);
    const Warpgroup::Operand keys = keys_.Await(turn_.position);
    Accumulators products = warpgroup_.Multiply(pipeline_.own[0], keys);
    keys_.Fill();
    products = warpgroup_.Wait(0, products);
    keys_.Release(turn_.position);

    Running running = Running::Empty(warpgroup_, values_.tile.result_columns);
    const Rows rows = scores_.From(warpgroup_.RowsOf(products), fetched, first);
    Reals in_lane;
    std::ranges::transform(rows, std::back_inserter(in_lane), GreatestOf);
    Rescale(warpgroup_, scores_, in_lane, running);
    const Rows weights = Exponentials({rows, Real::Constant(ir_, 1)}, running);
    return {running, warpgroup_.Rounded(weights)};
  }

  State LaterStep(Int step, const State& before) const {
    const Int position = turn_.position + step;
    const Int first = turn_.steps.FirstRowOf(step);
    const Scores::Fetched fetched = scores_.Fetch(first);
    const Warpgroup::Operand keys = keys_.Await(position);
    Accumulators products = warpgroup_.Multiply(pipeline_.own[0], keys);
    // Filling here delays the second product, but a short step would have to wait for its keys.
    const bool is_short = keys_.tile.rows <= 32;
    if (is_short) keys_.Fill();
    Running running = before.running;
    running.weighted =
        warpgroup_.Accumulate(before.weights, values_.Await(position - 1), running.weighted);
    if (!is_short) keys_.Fill();
    values_.Fill();
    products = warpgroup_.Wait(1, products);
    keys_.Release(position);

    const Absorbed absorbed =
        Absorb(scores_.UnscaledFrom(warpgroup_.RowsOf(products), fetched, first), running);
    Values weights = Flattened(absorbed.weights);
    pipeline_.workgroup.hopper.Pin(weights);
    // This wait ends at once, but its branch keeps ptxas from moving the next above the
    // exponentials.
    values_.Await(position - 1);
    running.weighted = warpgroup_.Wait(0, running.weighted);
    values_.Release(position - 1);
    running.weighted = ir_.If(absorbed.is_rescaled, running.weighted, [&] {
      return warpgroup_.Scaled(running.weighted, absorbed.shrinkage);
    });
    return {running, warpgroup_.Rounded(Unflattened(ir_, absorbed.weights, weights))};
  }

  Absorbed Absorb(Scores::Unscaled scores, Running& running) const {
    // A shift is a rounded product. Beyond this, an unrounded one could be far above it.
    constexpr float kMostShift = 1 << 20;
    Reals in_lane;
    Int is_huge = ir_.Constant(0, 1);
    for (std::size_t row = 0; row < scores.rows.size(); ++row) {
      const Real shift = running.shifts[row];
      in_lane.push_back(GreatestOf(scores.rows[row]) * scores.factor);
      is_huge = is_huge | ((shift.Like(kMostShift) < Max(shift, -shift)) & warpgroup_.IsReal(row));
    }
    Machine& machine = pipeline_.workgroup.kernel.machine;
    const Int rescales =
        ir_.Expect(machine.Any(HasOutgrown(warpgroup_, in_lane, running) | is_huge), false);

    const Real one = scores.factor.Like(1);
    Reals shrinkage(in_lane.size(), one);
    Reals factor{scores.factor};
    std::vector changed{&running.shifts, &running.totals, &shrinkage, &factor};
    for (Reals& row : scores.rows) changed.push_back(&row);
    ChangeIf(ir_, rescales, changed, [&] {
      for (Reals& row : scores.rows) {
        for (Real& score : row) score = score * scores.factor;
      }
      factor = {one};
      shrinkage = Rescale(warpgroup_, scores_, in_lane, running);
    });
    return {Exponentials({scores.rows, factor[0]}, running), rescales, shrinkage};
  }

  /// Adds them to the totals too.
  Rows Exponentials(Scores::Unscaled scores, Running& running) const {
    for (std::size_t row = 0; row < scores.rows.size(); ++row) {
      for (Real& score : scores.rows[row]) {
        score = scores_.Exp(MultiplyAdd(score, scores.factor, -running.shifts[row]));
        running.totals[row] = running.totals[row] + score;
      }
    }
    return scores.rows;
  }

  const WgmmaPipeline& pipeline_;
  const TmaRing& keys_;
  const TmaRing& values_;
  const WgmmaPipeline::Turn& turn_;
  const Warpgroup& warpgroup_;
  const Scores& scores_;
  Ir& ir_;
};

}  // namespace

void EmitWgmmaForward(const Kernel& kernel) {
  const WgmmaPipeline pipeline(kernel);
  pipeline.ForEachItem([&](const auto& turn) { WgmmaForward(pipeline, turn).Emit(); });
}

}  // namespace kiln::lowering::attention
