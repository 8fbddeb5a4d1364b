// Convolution and GEMM as operations.

#include "ops/recipe.hpp"

#include "compiler/planned_program.hpp"
#include "ops/generated/specializer.hpp"
#include "ops/generated/tuned.hpp"
#include "plan/any_size.hpp"
#include "problem/lines.hpp"
#include "runtime/handle_access.hpp"

namespace kiln {
namespace {

Operands InSlots(const std::array<Operand, 3>& names, const Addresses& addresses) {
  return {{addresses[names[0]], addresses[names[1]], addresses[names[2]]},
          addresses[Operand::Workspace],
          addresses[Operand::Bias],
          addresses[Operand::Residual]};
}

Kernels KernelsOf(const Problem& problem, Executable executable) {
  const std::size_t workspace_bytes = executable.plan().workspace_bytes;
  return {[names = OperandsOf(problem), executable = std::move(executable)](
              const Addresses& addresses, Launcher& launcher) {
            executable.LaunchUnchecked(InSlots(names, addresses), launcher);
          },
          workspace_bytes};
}

Kernels WithoutBlocking(const Handle& handle, const Problem& problem, std::size_t offered_bytes) {
  LogProblem(problem);
  const PlanOptions options = PlanOptionsFor(handle);
  Plan plan = PlanWithin(problem, options, offered_bytes).first;
  // Another kernel might add in another order.
  if (problem.is_deterministic) return KernelsOf(problem, Executable(handle, std::move(plan)));

  const std::size_t workspace_bytes = plan.workspace_bytes;
  auto loaded = Executable::IfLoaded(handle, std::move(plan));
  if (!loaded) loaded.emplace(handle, GeneralPlan(problem, options));
  const auto request =
      HandleAccess(handle).specializer<Specializer>().Ask(problem, workspace_bytes);
  return {[names = OperandsOf(problem), general = std::move(*loaded), request](
              const Addresses& addresses, Launcher& launcher) {
            const Executable* specialized = request->executable();
            (specialized != nullptr ? *specialized : general)
                .LaunchUnchecked(InSlots(names, addresses), launcher);
          },
          workspace_bytes,
          {},
          [request] { return request->IsSettled(); }};
}

}  // namespace

Recipe RecipeFor(const Handle& handle, const Problem& problem, const OperationOptions& options) {
  return [&] {
    if (problem.Result().ElementCount() == 0) return Kernels();
    if (options.is_non_blocking)
      return WithoutBlocking(handle, problem, options.tuning.workspace_bytes);
    return KernelsOf(problem, LoadTuned(handle, problem, options.tuning).executable);
  };
}

void LoadForAnySize(const Handle& handle, const Problem& problem) {
  std::vector<ProgramSpec> programs;
  for (const KernelSpec& spec : KernelsForAnySize(problem, PlanOptionsFor(handle)))
    programs.push_back(PlannedProgram(spec));
  handle.LoadPrograms(programs);
}

}  // namespace kiln
