#include "runtime/handle_access.hpp"
#include "support/fail.hpp"

namespace kiln {

TuningPolicy Handle::State::Checked(TuningPolicy policy) {
  if (policy < TuningPolicy::None || policy > TuningPolicy::DbClean) {
    Fail(Status::InvalidArgument, "{} is not a tuning policy; they run from 1 to 5",
         static_cast<int>(policy));
  }
  return policy;
}

void Handle::SetTuningPolicy(TuningPolicy policy) const {
  *Use().tuning_policy = State::Checked(policy);
}

TuningPolicy Handle::GetTuningPolicy() const { return *Use().tuning_policy; }

ScopedTuningPolicy::ScopedTuningPolicy(const Handle& handle, bool benchmarking)
    : policy_(HandleAccess(handle).tuning_policy()),
      earlier_(policy_->exchange(benchmarking ? TuningPolicy::Search : TuningPolicy::None)) {}

}  // namespace kiln
