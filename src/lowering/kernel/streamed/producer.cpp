#include "lowering/kernel/streamed/stream.hpp"

namespace kiln::lowering {
namespace {

/// Of a stage that a cluster shares, each group copies its own lines.
Int FirstLine(const Stream& stream, const Ring& ring) {
  return stream.rank % ring.sharers * (ring.lines / ring.sharers);
}

/// This group's part of each column of a stage. `position` counts the tile's stages.
std::vector<Hopper::Box> BoxesOf(const Stream& stream, Form operand, const Kernel::Tile& tile,
                                 Int position) {
  const Ring& ring = stream.RingOf(operand);
  const int in_step = stream.StagesInStep(operand);
  const Int k = (stream.StepsOf(tile).first + position / in_step) * stream.spec.tiling.k;
  std::vector<Hopper::Box> boxes;
  for (int column = 0; column < ring.columns; ++column) {
    std::array indices{tile.batch, tile.first_m, tile.first_n, k, position % in_step};
    Int& row = indices[RowsOf(operand)];
    row = row + column * ring.line_elements;
    Int& line = ring.is_along_k ? row : indices[K];
    line = line + FirstLine(stream, ring);
    boxes.push_back({stream.kernel.Map(operand), stream.Locate(ring.origin.coordinates, indices),
                     stream.Locate(ring.origin.tap_offsets, indices)});
  }
  return boxes;
}

void FillStage(const Stream& stream, Form operand, const Kernel::Tile& tile, Int position,
               Int stage) {
  const Ring& ring = stream.RingOf(operand);
  const Int barrier = stream.FullBarrier(operand, stage);
  stream.hopper.ArriveExpecting(barrier, ring.FilledBytes());
  Int to = stream.StageAddress(operand, stage) + FirstLine(stream, ring) * ring.LineBytes();
  for (const Hopper::Box& box : BoxesOf(stream, operand, tile, position)) {
    stream.hopper.LoadBox(to, box, barrier, ring.sharers);
    to = to + ring.ColumnBytes();
  }
}

}  // namespace

void Prefetch(const Stream& stream, Form operand) {
  Ir& ir = stream.ir;
  const int in_step = stream.StagesInStep(operand);
  const Int in_tile = stream.kernel.Index(stream.spec.steps) * in_step;
  ir.Loop(ir.Constant(stream.streaming.prefetched_stages), [&](Int each) {
    const Int index = stream.first_tile + each / in_tile * stream.tile_stride;
    const Kernel::Tile tile = stream.kernel.TileAt(index, stream.rank);
    const Int position = each - each / in_tile * in_tile;
    ir.If((index < stream.tile_count) & (position < stream.StepsOf(tile).count * in_step), [&] {
      for (const Hopper::Box& box : BoxesOf(stream, operand, tile, position))
        stream.hopper.PrefetchBox(box);
    });
  });
}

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
    const Int steps = stream.StepsOf(tile).count;
    ir.Loop(steps * in_step, [&](Int position) {
      FillStage(stream, operand, tile, position, claim(steps_before * in_step + position));
    });
    return Values{stream.Wrap(steps_before + steps).value()};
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
