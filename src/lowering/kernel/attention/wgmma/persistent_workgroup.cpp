#include "lowering/kernel/attention/wgmma/persistent_workgroup.hpp"

namespace kiln::lowering::attention {

PersistentWorkgroup::PersistentWorkgroup(const Kernel& of)
    : kernel(of),
      ir(of.ir),
      spec(of.spec.As<AttentionKernel>()),
      layout(spec),
      hopper(ir),
      lds(of.machine.Lds()),
      warp(hopper.Uniform(of.machine.ThreadIndex() / kWarpSize)),
      warpgroup(warp / kWarpsInWarpgroup) {
  using enum ScheduleSize;
  const Int left_over = Size(ItemsInLastRound) - kernel.machine.WorkgroupIndex() * Size(Run);
  turns = Size(TurnsInWholeRounds) + Clamp(left_over, Size(Run));
}

Scalar PersistentWorkgroup::ScalarOf(ScheduleSize size, int word) const {
  const int first = static_cast<int>(AttentionSize::Count) +
                    kernel.spec.pointer_count * AttentionAccess::StrideCount;
  return {first + static_cast<int>(size) + word, true};
}

Divisor PersistentWorkgroup::DivisorOf(ScheduleSize size) const {
  Divisor divisor(ScalarOf(size));
  divisor.multiplier = ScalarOf(size, 1);
  divisor.shift = ScalarOf(size, 2);
  return divisor;
}

Item PersistentWorkgroup::ItemAt(Int turn) const {
  using enum ScheduleSize;
  const Int is_paired = Size(Run) - 1;
  const Int index = (turn >> is_paired) * Size(ItemsInRound) +
                    kernel.machine.WorkgroupIndex() * Size(Run) + (turn & is_paired);
  const Divisor splits = spec.pass == AttentionPass::Forward ? DivisorOf(Splits) : Divisor(1);
  const std::vector<Int> coordinates = kernel.Coordinates(
      index, {{}, DivisorOf(KeyHeads), splits, Scalar(spec.slices), DivisorOf(Blocks)});
  // From the two ends in turn, and first the one that has most to do under a causal mask.
  const Int from_end = coordinates[4] / 2;
  const Int is_from_start = coordinates[4] % 2 == index.Like(spec.OwnsKeys() ? 0 : 1);
  const Int block = ir.Select(is_from_start, from_end, Size(Blocks) - from_end - 1);
  return {.slice = spec.slices == 1 ? index.Like(0) : coordinates[3],
          .first_own_row = block * spec.OwnRows(),
          .split = coordinates[2],
          .key_head = coordinates[1],
          .batch = coordinates[0]};
}

Tensors PersistentWorkgroup::TensorsOf(Int batch, Int key_head) const {
  Tensors tensors(kernel);
  tensors.batch = batch;
  tensors.key_head = key_head;
  return tensors;
}

Steps::Steps(const Workgroup& workgroup) : spec_(workgroup.spec) {
  const int stride = spec_.StreamStride();
  const int span = spec_.step * stride;
  const auto [first, end] = workgroup.steps;
  const Int has_any = IsNegative(first - end);
  count = workgroup.ir.Select(has_any, (end - first + (span - 1)) / span * stride, first.Like(1));
  // Division is unsigned, and the first step may start below zero.
  first_position =
      workgroup.ir.Select(has_any, (first + span) / stride, first.Like(0)) - spec_.step;
}

Int Steps::FirstRowOf(Int step) const {
  const int stride = spec_.StreamStride();
  return (first_position + step / stride * spec_.step) * stride + step % stride;
}

}  // namespace kiln::lowering::attention
