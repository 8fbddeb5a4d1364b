#include "lowering/kernel/warp_specialized/workgroup.hpp"
#include "target/tensor_map.hpp"

namespace kiln::lowering {
namespace {

/// Of a stage that a cluster shares, each workgroup copies its own lines.
Int FirstLine(const Workgroup& workgroup, const Ring& ring) {
  return workgroup.rank % ring.multicast * (ring.lines / ring.multicast);
}

/// This workgroup's part of each column of a stage. `position` counts the tile's stages.
std::vector<Hopper::Box> BoxesOf(const Workgroup& workgroup, IndexMap operand,
                                 const Kernel::Tile& tile, Int position) {
  const Ring& ring = workgroup.RingOf(operand);
  const int in_step = workgroup.StagesInStep(operand);
  const Int k = (workgroup.StepsOf(tile).first + position / in_step) * workgroup.pipeline.k;
  std::vector<Hopper::Box> boxes;
  for (int column = 0; column < ring.columns; ++column) {
    std::array indices{tile.batch, tile.first_m, tile.first_n, k, position % in_step};
    Int& row = indices[RowsOf(operand)];
    row = row + column * ring.line_elements;
    Int& line = ring.is_along_k ? row : indices[K];
    line = line + FirstLine(workgroup, ring);
    boxes.push_back({workgroup.kernel.Map(operand),
                     workgroup.Locate(ring.origin.coordinates, indices),
                     workgroup.Locate(ring.origin.tap_offsets, indices)});
    Int& first = boxes.back().coordinates.front();
    if (ring.element_bytes != TensorMap::kUnitBytes)
      first = first * ring.element_bytes / TensorMap::kUnitBytes;
  }
  return boxes;
}

void FillStage(const Workgroup& workgroup, IndexMap operand, const Kernel::Tile& tile, Int position,
               Int stage) {
  const Ring& ring = workgroup.RingOf(operand);
  const Int barrier = workgroup.FullBarrier(operand, stage);
  workgroup.hopper.MbarrierArriveExpectTx(barrier, ring.FilledBytes());
  Int to = workgroup.StageAddress(operand, stage) + FirstLine(workgroup, ring) * ring.LineBytes();
  for (const Hopper::Box& box : BoxesOf(workgroup, operand, tile, position)) {
    workgroup.hopper.TmaLoad(to, box, barrier, ring.multicast);
    to = to + ring.ColumnBytes();
  }
}

}  // namespace

void Prefetch(const Workgroup& workgroup, IndexMap operand) {
  Ir& ir = workgroup.ir;
  const int in_step = workgroup.StagesInStep(operand);
  const Int in_tile = workgroup.kernel.Index(workgroup.spec.steps) * in_step;
  ir.Loop(ir.Constant(workgroup.pipeline.prefetched_stages), [&](Int each) {
    const Int index = workgroup.first_tile + each / in_tile * workgroup.tile_stride;
    const Kernel::Tile tile = workgroup.kernel.TileAt(index, workgroup.rank);
    const Int position = each - each / in_tile * in_tile;
    ir.If((index < workgroup.tile_count) & (position < workgroup.StepsOf(tile).count * in_step),
          [&] {
            for (const Hopper::Box& box : BoxesOf(workgroup, operand, tile, position))
              workgroup.hopper.TmaPrefetch(box);
          });
  });
}

void Produce(const Workgroup& workgroup, IndexMap operand) {
  Ir& ir = workgroup.ir;
  const Ring& ring = workgroup.RingOf(operand);
  const int in_step = workgroup.StagesInStep(operand);
  const auto claim = [&](Int position) {
    const auto [stage, parity] = workgroup.TurnAt(operand, position);
    // On the first round, this asks for the phase before the first, which counts as over.
    if (!ring.is_resident)
      workgroup.hopper.MbarrierWait(workgroup.EmptyBarrier(operand, stage), parity ^ 1);
    return stage;
  };
  const auto produce_tile = [&](Int index, const Values& carried) {
    const Int steps_before(ir, carried[0]);
    const Kernel::Tile tile = workgroup.kernel.TileAt(index, workgroup.rank);
    const Int steps = workgroup.StepsOf(tile).count;
    ir.Loop(steps * in_step, [&](Int position) {
      FillStage(workgroup, operand, tile, position, claim(steps_before * in_step + position));
    });
    return Values{workgroup.Wrap(steps_before + steps).value()};
  };
  const Values none{ir.Constant(0).value()};
  if (ring.is_resident) {
    produce_tile(workgroup.first_tile, none);
    return;
  }
  const Values steps = ir.Loop({workgroup.first_tile, workgroup.tile_count, workgroup.tile_stride},
                               none, produce_tile);
  if (ring.multicast == 1) return;
  // The neighbour signals this workgroup's LDS, which must last until it has done so.
  ir.Loop(ir.Constant(ring.stages), [&](Int each) { claim(Int(ir, steps[0]) * in_step + each); });
}

}  // namespace kiln::lowering
