#include "lowering/kernel/streamed/stream.hpp"

namespace kiln::lowering {
namespace {

/// Of a stage that a cluster shares, each group copies its own lines.
void FillStage(const Stream& stream, Form operand, const Kernel::Tile& tile, Int step, Int tap,
               Int stage) {
  const Ring& ring = stream.RingOf(operand);
  const Int barrier = stream.FullBarrier(operand, stage);
  const Int first_line = stream.rank % ring.sharers * (ring.lines / ring.sharers);
  stream.hopper.ArriveExpecting(barrier, ring.FilledBytes());
  for (int column = 0; column < ring.columns; ++column) {
    std::array indices{tile.batch, tile.first_m, tile.first_n, step * stream.spec.tiling.k, tap};
    Int& row = indices[RowsOf(operand)];
    row = row + column * ring.line_elements;
    Int& line = ring.is_along_k ? row : indices[K];
    line = line + first_line;
    stream.hopper.LoadBox(stream.StageAddress(operand, stage) + first_line * ring.LineBytes() +
                              column * ring.ColumnBytes(),
                          stream.kernel.Map(operand),
                          stream.Locate(ring.origin.coordinates, indices),
                          stream.Locate(ring.origin.tap_offsets, indices), barrier, ring.sharers);
  }
}

}  // namespace

void Produce(const Stream& stream, Form operand) {
  Ir& ir = stream.ir;
  const Ring& ring = stream.RingOf(operand);
  const int in_step = stream.StagesInStep(operand);
  const auto claim = [&](Int position) {
    const auto [stage, parity] = stream.TurnAt(operand, position);
    // On the first round, this asks for the phase before the first, which counts as over.
    if (!ring.is_resident) stream.hopper.Await(stream.EmptyBarrier(operand, stage), parity ^ 1);
    return stage;
  };
  const auto produce_tile = [&](Int index, const Values& carried) {
    const Int steps_before(ir, carried[0]);
    const Kernel::Tile tile = stream.kernel.TileAt(index, stream.rank);
    const Stream::Steps steps = stream.StepsOf(tile);
    ir.Loop(steps.count * in_step, [&](Int each) {
      const Int stage = claim(steps_before * in_step + each);
      FillStage(stream, operand, tile, steps.first + each / in_step, each % in_step, stage);
    });
    return Values{stream.Wrap(steps_before + steps.count).value()};
  };
  const Values none{ir.Constant(0).value()};
  if (ring.is_resident) {
    produce_tile(stream.first_tile, none);
    return;
  }
  const Values steps =
      ir.Loop({stream.first_tile, stream.tile_count, stream.tile_stride}, none, produce_tile);
  if (ring.sharers == 1) return;
  // The neighbour signals this group's LDS, which must last until it has done so.
  ir.Loop(ir.Constant(ring.stages), [&](Int each) { claim(Int(ir, steps[0]) * in_step + each); });
}

}  // namespace kiln::lowering
