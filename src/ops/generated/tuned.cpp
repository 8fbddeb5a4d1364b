#include "ops/generated/tuned.hpp"

#include "ops/generated/copies.hpp"
#include "ops/generated/packed_plans.hpp"
#include "ops/verifier.hpp"
#include "plan/any_size.hpp"
#include "problem/lines.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"
#include "tuning/scratch.hpp"
#include "tuning/tuner.hpp"

namespace kiln {
namespace {

Candidate CandidateOf(std::string_view parameters, const Plan& plan) {
  return {std::string(parameters), plan.workspace_bytes, LaunchPlan::Of(plan).Programs()};
}

std::string GeneratorRevision(int version = kGeneratorVersion) {
  return fmt::format("generator {}", version);
}

/// Whether timings from that generator still say which of this one's kernels is quickest.
bool IsComparable(const std::string& revision, Backend backend) {
  for (int version = OldestComparableGenerator(backend); version <= kGeneratorVersion; ++version) {
    if (revision == GeneratorRevision(version)) return true;
  }
  return revision.empty();
}

class GeneratedKernel : public Subject {
 public:
  GeneratedKernel(const Handle& handle, const GeneratedDefinition& definition,
                  std::size_t offered_bytes)
      : handle_(handle),
        definition_(definition),
        offered_bytes_(offered_bytes),
        packed_(handle, definition, offered_bytes) {}

  Executable TakeAdopted() { return std::move(*adopted_); }

  std::size_t Adopt(const Choice& choice) override {
    if (AdoptPacked(choice.parameters)) return workspace_bytes_;
    if (!IsCurrent(choice)) {
      WarnOnce("outdated record",
               "a tuning record is from {}, and this is {}; tune again, since it may be slower "
               "than the default",
               choice.revision, GeneratorRevision());
    }
    AdoptPlanned(choice.parameters, PlanOf(choice.parameters));
    return workspace_bytes_;
  }

  Candidate AdoptDefault() override {
    if (AdoptPacked(kDefaultParameters)) return {std::string(kDefaultParameters), workspace_bytes_};
    const auto [plan, parameters] = DefaultPlan();
    if (!AdoptPacked(parameters)) AdoptPlanned(parameters, GeneralIfTiny(plan));
    return {std::string(parameters), workspace_bytes_};
  }

  bool IsCurrent(const Choice& choice) const override {
    return IsComparable(choice.revision, handle_.GetBackend());
  }

  std::optional<std::string> FormerProblem() const override { return definition_.Line(); }

  std::vector<Candidate> Space() override {
    const auto [plan, parameters] = DefaultPlan();
    std::vector<Candidate> space{CandidateOf(parameters, plan)};
    if (space[0].programs.empty()) return space;
    for (const Plan& other : definition_.Space(PlanOptionsFor(handle_)))
      space.push_back(CandidateOf(other.tuning_text, other));
    return space;
  }

  void Prepare() override {
    constexpr int kMostCopies = 32;
    verifier_.emplace(handle_, definition_, 0);
    const std::vector<TensorUse> tensors = definition_.Tensors();
    const bool is_host = handle_.GetBackend() == Backend::Host;
    try {
      copies_.emplace(handle_, tensors, verifier_->operands(), is_host ? 1 : kMostCopies);
    } catch (const Error& error) {
      if (error.status() != Status::OutOfMemory) throw;
      // Timings that the cache flatters are better than none.
      copies_.emplace(handle_, tensors, verifier_->operands(), 1);
    }
  }

  Trial MakeTrial(const std::string& parameters) override {
    const auto run = [this, executable = Executable(handle_, PlanOf(parameters))](
                         void* workspace, std::size_t turn = 0) {
      Addresses operands = copies_->all()[turn % copies_->all().size()];
      operands[Operand::Workspace] = workspace;
      executable(operands);
    };
    const auto milliseconds = [this, run](int calls, void* workspace) {
      return MeanMilliseconds(handle_, calls, [&] { run(workspace, turn_++); });
    };
    const auto find_fault = [this, run](void* workspace) {
      verifier_->Poison();
      run(workspace);
      if (verifier_->Check().passed()) return std::string();
      // Another candidate may have been the one that damaged an input or a guard.
      verifier_->Restore();
      run(workspace);
      return verifier_->Check().fault;
    };
    return {milliseconds, find_fault, GeneratorRevision()};
  }

 protected:
  /// False if no pack has a plan with these parameters.
  virtual bool AdoptPacked(std::string_view parameters) { return Keep(packed_.Load(parameters)); }

  virtual void AdoptPlanned(std::string_view parameters, const Plan& plan) {
    try {
      Keep(Executable(handle_, plan));
      NotePlan(handle_, definition_, parameters, plan);
    } catch (const Error& error) {
      const bool lacks_compiler = error.status() == Status::Unavailable;
      if (!lacks_compiler || !Keep(packed_.Load(parameters, PackedPlans::Match::AnyThatRuns)))
        throw;
    }
  }

  const PackedPlans& packed() const { return packed_; }
  void SetWorkspace(std::size_t bytes) { workspace_bytes_ = bytes; }

 private:
  Plan PlanOf(std::string_view parameters) const {
    return definition_.PlanOf(PlanOptionsFor(handle_), parameters);
  }

  std::pair<Plan, std::string_view> DefaultPlan() const {
    return PlanWithin(definition_, PlanOptionsFor(handle_), offered_bytes_);
  }

  /// LoadForAnySize promises that no size compiles, and keeps only general kernels for tiny images.
  Plan GeneralIfTiny(const Plan& plan) const {
    const Problem* problem = definition_.problem();
    if (problem == nullptr || !HasTinyImage(*problem) || problem->is_deterministic ||
        Executable::IfLoaded(handle_, plan))
      return plan;
    Plan general = GeneralPlan(*problem, PlanOptionsFor(handle_));
    return Executable::IfLoaded(handle_, general) ? general : plan;
  }

  bool Keep(std::optional<Executable> executable) {
    if (!executable) return false;
    adopted_ = std::move(executable);
    SetWorkspace(adopted_->plan().workspace_bytes);
    return true;
  }

  const Handle& handle_;
  const GeneratedDefinition& definition_;
  std::size_t offered_bytes_;
  PackedPlans packed_;
  std::optional<Executable> adopted_;
  std::size_t workspace_bytes_ = 0;
  std::optional<Verifier> verifier_;
  std::optional<OperandCopies> copies_;
  std::size_t turn_ = 0;
};

/// Makes the same choice, but loads nothing.
class UnloadedKernel final : public GeneratedKernel {
 public:
  using GeneratedKernel::GeneratedKernel;

  const std::vector<ProgramSpec>& programs() const { return programs_; }

 private:
  bool AdoptPacked(std::string_view parameters) override {
    const LaunchPlan* plan = packed().Find(parameters);
    if (plan != nullptr) Note(*plan);
    return plan != nullptr;
  }

  void AdoptPlanned(std::string_view /*parameters*/, const Plan& plan) override {
    Note(LaunchPlan::Of(plan));
  }

  void Note(const LaunchPlan& plan) {
    programs_ = plan.Programs();
    SetWorkspace(plan.workspace_bytes);
  }

  std::vector<ProgramSpec> programs_;
};

}  // namespace

RecordKey RecordKeyOf(const Handle& handle, const GeneratedDefinition& definition) {
  return KeyOn(handle, std::string(kGeneratedKernel), definition.RecordLine());
}

std::pair<Plan, std::string_view> PlanWithin(const GeneratedDefinition& definition,
                                             const PlanOptions& options,
                                             std::size_t workspace_bytes) {
  Plan plan = definition.PlanOf(options, kDefaultParameters);
  if (plan.workspace_bytes <= workspace_bytes) return {std::move(plan), kDefaultParameters};
  if (plan.tuning.repack != Repack::None) {
    plan = definition.PlanOf(options, kUnrepackedParameters);
    // With no workspace, it is the unsplit one.
    if (plan.workspace_bytes > 0 && plan.workspace_bytes <= workspace_bytes)
      return {std::move(plan), kUnrepackedParameters};
  }
  return {definition.PlanOf(options, kUnsplitParameters), kUnsplitParameters};
}

TunedExecutable LoadTuned(const Handle& handle, const GeneratedDefinition& definition,
                          const TuningOptions& options) {
  if (IsLogged(LogLevel::Info)) LogLine(definition.Line());
  GeneratedKernel subject(handle, definition, options.workspace_bytes);
  TuningResult result = Tune(handle, RecordKeyOf(handle, definition), subject, options);
  return {subject.TakeAdopted(), std::move(result)};
}

TunedExecutable LoadTuned(const Handle& handle, const Problem& problem,
                          const TuningOptions& options) {
  return LoadTuned(handle, *DefineGenerated(problem), options);
}

TunedExecutable LoadRecorded(const Handle& handle, const GeneratedDefinition& definition,
                             std::size_t workspace_bytes) {
  GeneratedKernel subject(handle, definition, workspace_bytes);
  TuningResult result = Recall(handle, RecordKeyOf(handle, definition), subject,
                               {.workspace_bytes = workspace_bytes});
  return {subject.TakeAdopted(), std::move(result)};
}

std::vector<ProgramSpec> RecordedPrograms(const Handle& handle,
                                          const GeneratedDefinition& definition,
                                          std::size_t workspace_bytes) {
  UnloadedKernel subject(handle, definition, workspace_bytes);
  Recall(handle, RecordKeyOf(handle, definition), subject, {.workspace_bytes = workspace_bytes});
  return subject.programs();
}

std::vector<TuningResult> TuneProblem(const Handle& handle, std::string_view line,
                                      const TuningOptions& options) {
  std::vector<TuningResult> results;
  for (const GeneratedPtr& definition : DefineGenerated(line))
    results.push_back(LoadTuned(handle, *definition, options).result);
  return results;
}

}  // namespace kiln
