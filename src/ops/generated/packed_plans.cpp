#include "ops/generated/packed_plans.hpp"

#include "runtime/handle_access.hpp"
#include "store/store.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

namespace kiln {
namespace {

/// So that a job whose shapes never repeat does not fill the folder with plans.
constexpr int kMostNotedPlans = 4096;

struct NotedPlans {
  std::atomic<int> count{0};
};

bool IsRunnable(const StoredPlan& stored, const Target& device) {
  try {
    return RunsOn(Target::Parse(stored.target), device);
  } catch (const Error&) {
    return false;  // A processor that this release does not know.
  }
}

}  // namespace

PackedPlans::PackedPlans(const Handle& handle, const GeneratedDefinition& definition,
                         std::size_t workspace_bytes)
    : handle_(handle), definition_(definition) {
  for (const std::string& blob :
       HandleAccess(handle).programs().store().FindPacked(definition.PlanKey())) {
    auto stored = StoredPlan::Read(blob);
    if (stored && stored->plan.workspace_bytes <= workspace_bytes &&
        IsRunnable(*stored, handle.GetTargetProperties().target()))
      plans_.push_back(std::move(*stored));
  }
}

bool PackedPlans::IsForThisDevice(const StoredPlan& stored) const {
  return stored.compute_units == handle_.GetMaxComputeUnits() &&
         TargetProperties(Target::Parse(stored.target)).Name() == handle_.GetDeviceName();
}

const LaunchPlan* PackedPlans::Find(std::string_view parameters) const {
  const auto found = std::ranges::find_if(plans_, [&](const StoredPlan& stored) {
    return stored.parameters == parameters && IsForThisDevice(stored);
  });
  if (found != plans_.end()) return &found->plan;
  return parameters == kUnrepackedParameters ? Find(kUnsplitParameters) : nullptr;
}

std::optional<Executable> PackedPlans::Load(std::string_view parameters, Match match) const {
  for (const StoredPlan& stored : plans_) {
    if (stored.parameters != parameters || (match == Match::ThisDevice && !IsForThisDevice(stored)))
      continue;
    try {
      return Executable(handle_, stored.plan, definition_.Scalars());
    } catch (const Error& error) {
      Log(LogLevel::Info, "ignoring a packed plan of {}: {}", stored.problem, error.what());
    }
  }
  return parameters == kUnrepackedParameters ? Load(kUnsplitParameters, match) : std::nullopt;
}

void NotePlan(const Handle& handle, const GeneratedDefinition& definition,
              std::string_view parameters, const Plan& plan) {
  const Store& store = HandleAccess(handle).programs().store();
  std::atomic<int>& count = PerProcess<NotedPlans>().count;
  if (plan.kernels.empty() || !store.IsEnabled() || count >= kMostNotedPlans) return;
  const StoredPlan stored = StoredPlan::Of(definition, PlanOptionsFor(handle), parameters, plan);
  const Digest key = KeyBuilder()
                         .Add("plan", definition.PlanKey().Hex())
                         .Add("device", fmt::format("{} {}", stored.target, stored.compute_units))
                         .Add("parameters", parameters)
                         .Add("kernel", stored.plan.launches.back().program.params)
                         .Finish();
  if (store.Find(key, [](std::string_view) { return true; }, Store::Reach::ThisMachine)) return;
  ++count;
  store.Put(key, stored.Write(), Store::Reach::ThisMachine);
}

}  // namespace kiln
