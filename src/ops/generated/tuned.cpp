#include "ops/generated/tuned.hpp"

#include "ops/generated/copies.hpp"
#include "ops/verifier.hpp"
#include "problem/lines.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"
#include "tuning/scratch.hpp"
#include "tuning/tuner.hpp"

namespace kiln {
namespace {

Candidate CandidateOf(std::string_view parameters, const Plan& plan) {
  return {std::string(parameters), plan.workspace_bytes, ProgramsOf(plan)};
}

std::string GeneratorRevision() { return fmt::format("generator {}", kGeneratorVersion); }

class GeneratedKernel final : public Subject {
 public:
  GeneratedKernel(const Handle& handle, const Problem& problem, std::size_t offered_bytes)
      : handle_(handle), problem_(problem), offered_bytes_(offered_bytes) {}

  Executable TakeAdopted() { return std::move(*adopted_); }

  std::size_t Adopt(const Choice& choice) override {
    if (!IsCurrent(choice)) {
      WarnOnce("outdated record",
               "a tuning record is from {}, and this is {}; tune again, since it may be slower "
               "than the default",
               choice.revision, GeneratorRevision());
    }
    return Load(PlanOf(choice.parameters));
  }

  Candidate AdoptDefault() override {
    auto [plan, parameters] = DefaultPlan();
    return {std::string(parameters), Load(std::move(plan))};
  }

  bool IsCurrent(const Choice& choice) const override {
    return choice.revision.empty() || choice.revision == GeneratorRevision();
  }

  std::vector<Candidate> Space() override {
    const auto [plan, parameters] = DefaultPlan();
    std::vector<Candidate> space{CandidateOf(parameters, plan)};
    if (space[0].programs.empty()) return space;
    PlanOptions options = PlanOptionsFor(handle_);
    options.specializes = true;
    const Planner planner(problem_, options);
    for (const Tuning& tuning : planner.Space()) {
      space.push_back(CandidateOf(tuning.ToString(), planner.MakePlan(tuning)));
    }
    return space;
  }

  void Prepare() override {
    constexpr int kMostCopies = 32;
    verifier_.emplace(handle_, problem_, 0);
    const bool is_host = handle_.GetBackend() == Backend::Host;
    try {
      copies_.emplace(handle_, problem_, verifier_->operands(), is_host ? 1 : kMostCopies);
    } catch (const Error& error) {
      if (error.status() != Status::OutOfMemory) throw;
      // Timings that the cache flatters are better than none.
      copies_.emplace(handle_, problem_, verifier_->operands(), 1);
    }
  }

  Trial MakeTrial(const std::string& parameters) override {
    const auto run = [this, executable = Executable(handle_, PlanOf(parameters))](
                         void* workspace, std::size_t turn = 0) {
      Operands operands = copies_->all()[turn % copies_->all().size()];
      operands.workspace = workspace;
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

 private:
  Plan PlanOf(std::string_view parameters) const {
    return TunedPlan(problem_, PlanOptionsFor(handle_), parameters);
  }

  std::pair<Plan, std::string_view> DefaultPlan() const {
    return PlanWithin(problem_, PlanOptionsFor(handle_), offered_bytes_);
  }

  /// Returns the workspace that the plan needs.
  std::size_t Load(Plan plan) {
    return adopted_.emplace(handle_, std::move(plan)).plan().workspace_bytes;
  }

  const Handle& handle_;
  const Problem& problem_;
  std::size_t offered_bytes_;
  std::optional<Executable> adopted_;
  std::optional<Verifier> verifier_;
  std::optional<OperandCopies> copies_;
  std::size_t turn_ = 0;
};

}  // namespace

Plan TunedPlan(const Problem& problem, PlanOptions options, std::string_view parameters) {
  if (parameters == kUnsplitParameters) {
    options.allows_workspace = false;
  } else if (parameters != kDefaultParameters) {
    options.specializes = true;
    options.tuning = Tuning::Parse(parameters);
  }
  return MakePlan(problem, options);
}

std::pair<Plan, std::string_view> PlanWithin(const Problem& problem, const PlanOptions& options,
                                             std::size_t workspace_bytes) {
  Plan plan = TunedPlan(problem, options, kDefaultParameters);
  if (plan.workspace_bytes <= workspace_bytes) return {std::move(plan), kDefaultParameters};
  return {TunedPlan(problem, options, kUnsplitParameters), kUnsplitParameters};
}

TunedExecutable LoadTuned(const Handle& handle, const Problem& problem,
                          const TuningOptions& options) {
  problem.Validate();
  LogProblem(problem);
  GeneratedKernel subject(handle, problem, options.workspace_bytes);
  const RecordKey key = KeyOn(handle, std::string(kGeneratedKernel), ToLine(problem));
  TuningResult result = Tune(handle, key, subject, options);
  return {subject.TakeAdopted(), std::move(result)};
}

TunedExecutable LoadRecorded(const Handle& handle, const Problem& problem,
                             std::size_t workspace_bytes) {
  GeneratedKernel subject(handle, problem, workspace_bytes);
  const RecordKey key = KeyOn(handle, std::string(kGeneratedKernel), ToLine(problem));
  TuningResult result = Recall(handle, key, subject, {.workspace_bytes = workspace_bytes});
  return {subject.TakeAdopted(), std::move(result)};
}

std::vector<TuningResult> TuneProblem(const Handle& handle, std::string_view line,
                                      const TuningOptions& options) {
  std::vector<TuningResult> results;
  for (const Problem& problem : ParseLine(line)) {
    results.push_back(LoadTuned(handle, problem, options).result);
  }
  if (results.empty()) Fail(Status::InvalidArgument, "the line is blank");
  return results;
}

}  // namespace kiln
