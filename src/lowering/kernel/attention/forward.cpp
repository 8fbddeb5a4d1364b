#include "lowering/kernel/attention/online_softmax.hpp"
#include "lowering/kernel/attention/passes.hpp"
#include "lowering/kernel/attention/tile_ring.hpp"
#include "lowering/kernel/attention/wave.hpp"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

#include <numeric>

namespace kiln::lowering::attention {
namespace {

/// Turns the scores into weights.
void Absorb(const Wave& wave, const Scores& scores, Rows& rows, Running& running) {
  Ir& ir = wave.workgroup().ir;
  Reals in_lane;
  for (const Reals& row : rows) {
    in_lane.push_back(std::accumulate(row.begin() + 1, row.end(), row[0],
                                      [](Real a, Real b) { return Max(a, b); }));
  }
  const Int rescales = wave.workgroup().kernel.machine.Any(HasOutgrown(wave, in_lane, running));
  const Values updated = ir.If(ir.Expect(rescales, false), running.ToValues(), [&] {
    Running rescaled = running;
    rescaled.weighted = wave.Scaled(running.weighted, Rescale(wave, scores, in_lane, rescaled));
    return rescaled.ToValues();
  });
  running = Running::From(ir, updated, std::ssize(rows));

  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (Real& score : rows[row]) {
      score = scores.Exp(score - running.shifts[row]);
      running.totals[row] = running.totals[row] + score;
    }
  }
}

}  // namespace

void EmitForward(const Kernel& kernel) {
  Ir& ir = kernel.ir;
  const Workgroup workgroup(kernel);
  const Wave wave(workgroup);
  const Scores scores(wave);
  TileRing tiles(workgroup);

  const auto rows = std::ssize(wave.own_rows());
  const Wave::OwnOperand queries = wave.Load(Tensor::Q);
  const Running start = Running::Empty(wave, workgroup.spec.tiles.back().second.Rows());
  const Value no_chunk = ir.Make<mlir::LLVM::PoisonOp>(ir.BitsOf(DataType::I32, 4));
  const Values no_weights(rows * workgroup.spec.step / workgroup.spec.Layout().Depth(), no_chunk);
  const Values end = tiles.Loop(start.ToValues(), [&](Int first, const Values& carried) {
    // A wave with nothing to see, as most are in decoding, only helps to fetch the tiles.
    const Int has_work = ir.Expect(scores.AreAnySeen(first), true);
    const StreamedTile& keys = tiles.Next();
    Values results = ir.If(has_work, Joined(carried, no_weights), [&] {
      Running running = Running::From(ir, carried, rows);
      const Scores::Fetched fetched = scores.Fetch(first);
      Rows weights = scores.From(wave.Multiply(queries, keys), fetched, first);
      Absorb(wave, scores, weights, running);
      return Joined(running.ToValues(), wave.Rounded(weights));
    });
    const Values weights(results.begin() + std::ssize(carried), results.end());
    results.resize(carried.size());

    Running running = Running::From(ir, results, rows);
    const StreamedTile& values = tiles.Next();
    running.weighted = ir.If(has_work, running.weighted,
                             [&] { return wave.Accumulate(weights, values, running.weighted); });
    return running.ToValues();
  });
  Finish(wave, scores, Running::From(ir, end, rows));
}

}  // namespace kiln::lowering::attention
