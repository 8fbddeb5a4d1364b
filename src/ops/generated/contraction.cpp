#include "ops/generated/contraction.hpp"

#include "compiler/planned_program.hpp"
#include "ops/generated/packed_plans.hpp"
#include "ops/generated/specializer.hpp"
#include "ops/generated/tuned.hpp"
#include "ops/verify/contraction_reference.hpp"
#include "plan/any_size.hpp"
#include "problem/lines.hpp"
#include "problem/pointwise/functions.hpp"
#include "runtime/handle_access.hpp"

namespace kiln {
namespace {

Kernels WithoutBlocking(const Handle& handle, const GeneratedDefinition& definition,
                        std::size_t offered_bytes) {
  const Problem& problem = *definition.problem();
  LogProblem(problem);
  const PlanOptions options = PlanOptionsFor(handle);
  const auto [plan, parameters] = PlanWithin(definition, options, offered_bytes);
  auto loaded = Executable::IfLoaded(handle, plan);
  // Another kernel might add in another order, so a deterministic problem keeps to one.
  if (!loaded || problem.is_deterministic) {
    if (auto packed = PackedPlans(handle, definition, offered_bytes).Load(parameters))
      loaded = std::move(packed);
  }
  if (!loaded)
    loaded.emplace(handle, problem.is_deterministic ? plan : GeneralPlan(problem, options));
  if (problem.is_deterministic) return KernelsOf(std::move(*loaded));

  const std::size_t workspace_bytes =
      std::max(plan.workspace_bytes, loaded->plan().workspace_bytes);
  const auto request =
      HandleAccess(handle).specializer<Specializer>().Ask(problem, workspace_bytes);
  return {[general = std::move(*loaded), request](const Addresses& addresses, Launcher& launcher) {
            const Executable* specialized = request->executable();
            (specialized != nullptr ? *specialized : general).LaunchUnchecked(addresses, launcher);
          },
          workspace_bytes, [request] { return request->IsSettled(); }};
}

class ContractionDefinition final : public GeneratedDefinition {
 public:
  explicit ContractionDefinition(Problem problem) : problem_(std::move(problem)) {
    problem_.Validate();
    epilogue_ = ParsedExpression::Of(problem_);
  }

  std::vector<TensorUse> Tensors() const override {
    std::vector<TensorUse> uses;
    for (int index = 0; const Operand operand : OperandsOf(problem_)) {
      uses.push_back({operand, *problem_.Tensors()[index], index == problem_.ResultIndex()});
      ++index;
    }
    AddUses(epilogue_, uses);
    for (const auto& [operand, tensor] : problem_.quantization) uses.push_back({operand, tensor});
    if (AmaxArgument(epilogue_.formula))
      uses.push_back({Operand::Amax, VectorAlong(DataType::F32, 1), true});
    return uses;
  }

  std::vector<ScalarOperand> Scalars() const override { return epilogue_.scalars; }

  Kernels Load(const Handle& handle, const OperationOptions& options) const override {
    if (problem_.Result().ElementCount() == 0) {
      if (!AmaxArgument(epilogue_.formula)) return {};
      return KernelsOf(Executable(handle, MakePlan(problem_, PlanOptionsFor(handle))));
    }
    if (options.is_non_blocking)
      return WithoutBlocking(handle, *this, options.tuning.workspace_bytes);
    return KernelsOf(LoadTuned(handle, *this, options.tuning).executable);
  }

  std::optional<ReferenceCase> MakeReference(InputKind kind, std::uint64_t seed) const override {
    return ContractionReference(problem_, kind, seed);
  }

  std::string Line() const override { return ToLine(problem_); }

  // A record belongs to the contraction, and serves it under any epilogue.
  std::string RecordLine() const override {
    Problem bare = problem_;
    bare.epilogue = {};
    bare.expression = {};
    bare.is_deterministic = false;
    return ToLine(bare);
  }

  Digest PlanKey() const override {
    return KeyBuilder()
        .Add("launch plan", RecordLine())
        .Add("epilogue", epilogue_.Outline())
        .Finish();
  }

  double FlopCount() const override { return problem_.FlopCount(); }

  // All but the defaults are specialised to the shape.
  Plan PlanOf(PlanOptions options, std::string_view parameters) const override {
    if (parameters == kUnsplitParameters) {
      options.allows_workspace = false;
    } else if (parameters == kUnrepackedParameters) {
      options.allows_repacking = false;
    } else if (parameters != kDefaultParameters) {
      options.specializes = true;
      options.tuning = Tuning::Parse(parameters);
    }
    return MakePlan(problem_, options);
  }

  std::vector<Plan> Space(PlanOptions options) const override {
    options.specializes = true;
    const Planner planner(problem_, options);
    std::vector<Plan> plans;
    for (const Tuning& tuning : planner.Space()) plans.push_back(planner.MakePlan(tuning));
    return plans;
  }

  const Problem* problem() const override { return &problem_; }
  const ParsedExpression* expression() const override { return &epilogue_; }

 private:
  Problem problem_;
  ParsedExpression epilogue_;
};

}  // namespace

GeneratedPtr DefineGenerated(const Problem& problem) {
  return std::make_unique<ContractionDefinition>(problem);
}

DefinitionPtr Define(const Problem& problem) { return DefineGenerated(problem); }

std::vector<ProgramSpec> ProgramsOf(const Handle& handle, const GeneratedDefinition& definition,
                                    const OperationOptions& options) {
  const std::size_t offered_bytes = options.tuning.workspace_bytes;
  if (definition.problem() != nullptr && definition.problem()->Result().ElementCount() == 0)
    return {};
  if (definition.problem() == nullptr || !options.is_non_blocking)
    return RecordedPrograms(handle, definition, offered_bytes);

  const Problem& problem = *definition.problem();
  const auto [plan, parameters] = PlanWithin(definition, PlanOptionsFor(handle), offered_bytes);
  if (Executable::IfLoaded(handle, plan)) return {};
  const PackedPlans packed(handle, definition, offered_bytes);
  if (const LaunchPlan* stored = packed.Find(parameters)) return stored->Programs();
  return LaunchPlan::Of(problem.is_deterministic ? plan
                                                 : GeneralPlan(problem, PlanOptionsFor(handle)))
      .Programs();
}

std::vector<ProgramSpec> ProgramsForAnySize(const Handle& handle, const Problem& problem) {
  std::vector<ProgramSpec> programs;
  for (const KernelSpec& spec : KernelsToLoadForAnySize(problem, PlanOptionsFor(handle)))
    programs.push_back(PlannedProgram(spec));
  return programs;
}

void LoadForAnySize(const Handle& handle, const Problem& problem) {
  handle.LoadPrograms(ProgramsForAnySize(handle, problem));
}

}  // namespace kiln
