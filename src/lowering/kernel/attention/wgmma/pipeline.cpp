#include "lowering/kernel/attention/wgmma/pipeline.hpp"

namespace kiln::lowering::attention {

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
    const Workgroup share(workgroup.kernel, workgroup.ItemAt(turn));
    const Steps steps(share);
    const Warpgroup warpgroup(share);
    body({turn, position, steps, warpgroup, Scores(warpgroup)});
    return Values{((position + steps.count) % (2 * stages)).value()};
  });
}

}  // namespace kiln::lowering::attention
