#include "ops/generated/executable.hpp"

#include "compiler/planned_program.hpp"
#include "runtime/handle_access.hpp"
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

std::vector<ProgramSpec> ProgramsOf(const Plan& plan) {
  std::vector<ProgramSpec> specs;
  specs.reserve(plan.kernels.size());
  for (const PlannedKernel& kernel : plan.kernels) specs.push_back(PlannedProgram(kernel.spec));
  return specs;
}

Executable::Executable(const Handle& handle, Plan plan)
    : Executable(handle, handle.LoadPrograms(ProgramsOf(plan)), std::move(plan)) {}

std::optional<Executable> Executable::IfLoaded(const Handle& handle, Plan plan) {
  std::vector<Program> programs;
  for (const ProgramSpec& spec : ProgramsOf(plan)) {
    if (!handle.HasProgram(spec.name, spec.params)) return std::nullopt;
    programs.push_back(handle.LoadProgram(spec));
  }
  return Executable(handle, programs, std::move(plan));
}

Executable::Executable(const Handle& handle, const std::vector<Program>& programs, Plan&& plan)
    : queue_(HandleAccess(handle).queue()), plan_(std::move(plan)) {
  for (const PlannedKernel& planned : plan_.kernels) {
    if (plan_.pointers.size() + planned.scalars.size() > kMaxArguments) {
      Fail(Status::Internal, "a planned kernel has more than {} arguments", kMaxArguments);
    }
    const Kernel kernel(programs[invokers_.size()], planned.spec.name,
                        {static_cast<std::size_t>(planned.spec.threads)}, {planned.WorkItems()});
    invokers_.push_back(handle.Run(kernel).WithDynamicLds(planned.dynamic_lds_bytes));
  }
}

void Executable::operator()(const Operands& operands) const {
  Launcher launcher(*queue_, std::nullopt);
  (*this)(operands, launcher);
}

void Executable::operator()(const Operands& operands, Launcher& launcher) const {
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
    launcher.Launch(invokers_[index], values.data(), sizes.data(), count);
  }
}

}  // namespace kiln
