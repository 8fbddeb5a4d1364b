#include "ops/executable.hpp"

#include "compiler/planned_program.hpp"
#include "support/fail.hpp"

#include <algorithm>

namespace kiln {
namespace {

constexpr std::size_t kMaxArguments = 160;
constexpr std::array kSlotNames{"first tensor", "second tensor", "third tensor",
                                "workspace",    "bias",          "residual"};

}  // namespace

PlanOptions PlanOptionsFor(const Handle& handle) {
  return {handle.GetTargetProperties().target(),
          static_cast<unsigned>(handle.GetMaxComputeUnits())};
}

Executable::Executable(const Handle& handle, Plan plan) : plan_(std::move(plan)) {
  std::vector<ProgramSpec> specs;
  for (const PlannedKernel& kernel : plan_.kernels) {
    if (plan_.pointers.size() + kernel.scalars.size() > kMaxArguments) {
      Fail(Status::Internal, "a planned kernel has more than {} arguments", kMaxArguments);
    }
    specs.push_back(PlannedProgram(kernel.spec));
  }
  const std::vector<Program> programs = handle.LoadPrograms(specs);
  for (const PlannedKernel& planned : plan_.kernels) {
    const Kernel kernel(programs[invokers_.size()], planned.spec.name,
                        {static_cast<std::size_t>(planned.spec.threads)}, {planned.WorkItems()});
    invokers_.push_back(handle.Run(kernel).WithDynamicLds(planned.dynamic_lds_bytes));
  }
}

void Executable::operator()(const Operands& operands) const {
  if (invokers_.empty()) return;
  const auto& [first, second, third] = operands.tensors;
  const std::array by_slot{first,         second,           third, operands.workspace,
                           operands.bias, operands.residual};
  std::array<const void*, kMaxArguments> values;
  std::array<std::size_t, kMaxArguments> sizes;
  std::size_t pointer_count = 0;
  for (const auto& [slot, alignment] : plan_.pointers) {
    const auto index = static_cast<std::size_t>(slot);
    const auto address = reinterpret_cast<std::uintptr_t>(by_slot[index]);
    if (alignment != 0 && (address == 0 || address % alignment != 0)) {
      Fail(Status::InvalidArgument,
           "the {} is at {}, but needs an address that is a multiple of {}", kSlotNames[index],
           by_slot[index], alignment);
    }
    values[pointer_count] = &by_slot[index];
    sizes[pointer_count++] = sizeof(void*);
  }
  for (std::size_t index = 0; index < invokers_.size(); ++index) {
    std::size_t count = pointer_count;
    for (const std::int32_t& scalar : plan_.kernels[index].scalars) {
      values[count] = &scalar;
      sizes[count++] = sizeof scalar;
    }
    invokers_[index].Launch(values.data(), sizes.data(), count);
  }
}

}  // namespace kiln
