#include "lowering/kernel/attention/wgmma/pipeline.hpp"

namespace kiln::lowering::attention {

void WgmmaPipeline::PassOver(Int turn, Int position, const Steps& steps) const {
  own.Await();
  own.Release(turn);
  workgroup.ir.Loop(steps.count, [&](Int step) {
    for (const TmaRing& ring : rings) ring.Fill();
    for (const TmaRing& ring : rings) {
      ring.Await(position + step);
      ring.Release(position + step);
    }
  });
}

void WgmmaPipeline::ForEachItem(llvm::function_ref<void(const Turn&)> body) const {
  Ir& ir = workgroup.ir;
  const int stages = workgroup.spec.wgmma.stages;
  for (const TmaRing& ring : rings) ring.Init();
  workgroup.kernel.machine.Barrier();
  workgroup.kernel.machine.GridDependencyWait();
  own.Fetch(ir.Constant(0));
  ir.Loop(ir.Constant(stages - 1), [&](Int) {
    for (const TmaRing& ring : rings) ring.Fill();
  });

  ir.Loop(workgroup.turns, {ir.Constant(0).value()}, [&](Int turn, const Values& carried) {
    const Int position(ir, carried[0]);
    Workgroup share(workgroup.kernel, workgroup.ItemAt(turn));
    share.thread = workgroup.hopper.ThreadIndex();
    const Steps steps(share);
    const Int first_row = share.first_own_row + workgroup.warpgroup * workgroup.layout.own[0].rows;
    const auto work = [&] {
      const Warpgroup warpgroup(share);
      body({turn, position, steps, warpgroup, Scores(warpgroup)});
    };
    ir.If(first_row < share.own_extent, work, [&] { PassOver(turn, position, steps); });
    return Values{((position + steps.count) % (2 * stages)).value()};
  });
}

}  // namespace kiln::lowering::attention
