#include "lowering/kernel/workgroup_reduction.hpp"

namespace kiln::lowering {

WorkgroupReduction::WorkgroupReduction(const Kernel& kernel, const Lanes& lanes)
    : kernel_(kernel), lane_count_(lanes.count), thread_(kernel.machine.ThreadIndex()) {
  const int sets = kernel.spec.threads / lanes.count;
  lane_step_ = lanes.are_neighbours ? 1 : sets;
  lane_ = thread_ / lane_step_ % lanes.count;
  set_ = lanes.are_neighbours ? thread_ / lanes.count : thread_ % sets;
}

Values WorkgroupReduction::Add(const Values& parts) const {
  if (lane_count_ == 1) return parts;
  const std::ptrdiff_t room = kernel_.spec.lds_bytes / kernel_.spec.threads / 4;
  Values totals;
  for (auto first = parts.begin(); first != parts.end();) {
    if (first != parts.begin()) kernel_.machine.Barrier();
    const auto last = first + std::min(room, parts.end() - first);
    std::ranges::copy(AddThroughLds({std::exchange(first, last), last}),
                      std::back_inserter(totals));
  }
  return totals;
}

Values WorkgroupReduction::AddThroughLds(Values parts) const {
  constexpr int kMostInRound = 16;
  Ir& ir = kernel_.ir;
  const KernelSpec& spec = kernel_.spec;
  const Value own = ir.Advance(kernel_.machine.Lds(), thread_, 4);
  const auto cell = [&](std::size_t part, Int lanes_on) {
    return ir.Advance(own, lanes_on * lane_step_ + static_cast<int>(part) * spec.threads, 4);
  };
  const Int here = ir.Constant(0);
  for (std::size_t part = 0; part < parts.size(); ++part)
    ir.Store(parts[part], cell(part, here), 4);

  // A lane writes only its own cells, which no other lane reads in that round.
  for (int left = lane_count_; left > 1;) {
    const int count = std::min(left, kMostInRound);
    left /= count;
    kernel_.machine.Barrier();
    ir.If(lane_ < lane_.Like(left), [&] {
      const Values zeros(parts.size(), ir.Zero(parts.front().getType()));
      const Values totals = ir.Loop(ir.Constant(count), zeros, [&](Int other, Values accumulators) {
        for (std::size_t part = 0; part < accumulators.size(); ++part)
          accumulators[part] = ir.Add(accumulators[part], ir.Load(accumulators[part].getType(),
                                                                  cell(part, other * left), 4));
        return accumulators;
      });
      for (std::size_t part = 0; part < totals.size(); ++part)
        ir.Store(totals[part], cell(part, here), 4);
    });
  }
  for (std::size_t part = 0; part < parts.size(); ++part)
    parts[part] = ir.Load(parts[part].getType(), cell(part, here), 4);
  return parts;
}

}  // namespace kiln::lowering
