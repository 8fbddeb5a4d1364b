#pragma once

#include <kiln/export.hpp>

#include <atomic>
#include <memory>
#include <string_view>

namespace kiln {

class Handle;

/// When a Handle searches for the fastest kernel. The values and meanings are MIOpen's.
enum class TuningPolicy {
  None = 1,            ///< Use a record; without one, search only if the call asks to.
  DbUpdate = 2,        ///< As None, but a search that is asked for replaces the record.
  Search = 3,          ///< Use a record; without one, search.
  SearchDbUpdate = 4,  ///< Always search, and replace the record.
  DbClean = 5,         ///< Delete the record, and use the default.
};

/// As in `KILN_TUNING_POLICY`: "NONE", "DB_UPDATE", "SEARCH", "SEARCH_DB_UPDATE" or "DB_CLEAN".
KILN_EXPORT std::string_view ToString(TuningPolicy policy);

/// Sets a Handle's policy to Search or None until the end of a scope. The policy belongs to the
/// Handle, so other threads that use it see the change. The Handle may be moved or destroyed first.
class KILN_EXPORT ScopedTuningPolicy {
 public:
  ScopedTuningPolicy(const Handle& handle, bool benchmarking);
  ScopedTuningPolicy(const ScopedTuningPolicy&) = delete;
  ScopedTuningPolicy& operator=(const ScopedTuningPolicy&) = delete;
  ~ScopedTuningPolicy() { policy_->store(earlier_); }

 private:
  std::shared_ptr<std::atomic<TuningPolicy>> policy_;
  TuningPolicy earlier_;
};

}  // namespace kiln
