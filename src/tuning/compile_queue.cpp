#include "tuning/compile_queue.hpp"

#include "compiler/workers/compile_service.hpp"
#include "runtime/handle_access.hpp"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>

namespace kiln {

struct CompileQueue::Shared {
  explicit Shared(ProgramCache& cache) : programs(cache) {}

  void Work() {
    std::unique_lock lock(mutex);
    while (started < end) {
      const std::size_t index = started++;
      lock.unlock();
      std::vector<ProgramSpec> fresh;
      std::string failure = Load(specs[index], fresh);
      lock.lock();
      std::ranges::move(fresh, std::back_inserter(added));
      loaded.emplace(index, std::move(failure));
      changed.notify_all();
    }
    if (is_abandoned) ClearAdded();
  }

  std::string Load(const std::vector<ProgramSpec>& wanted, std::vector<ProgramSpec>& fresh) {
    try {
      for (const ProgramSpec& spec : wanted) {
        if (!programs.Has(spec.name, spec.params)) fresh.push_back(spec);
        programs.Load(spec);
      }
      return {};
    } catch (const std::exception& error) {
      return error.what();
    }
  }

  void ClearAdded() {
    for (const ProgramSpec& spec : std::exchange(added, {})) programs.Clear(spec.name, spec.params);
  }

  ProgramCache& programs;  // The Handle waits for its background threads before this goes.
  std::vector<std::vector<ProgramSpec>> specs;

  std::mutex mutex;
  std::condition_variable changed;
  std::size_t started = 0;
  std::size_t taken = 0;
  std::size_t end = 0;
  std::map<std::size_t, std::string> loaded;
  std::vector<ProgramSpec> added;
  bool is_abandoned = false;
};

CompileQueue::CompileQueue(const Handle& handle, const std::vector<Candidate>& candidates) {
  const HandleAccess access(handle);
  shared_ = std::make_shared<Shared>(access.programs());
  std::ranges::transform(candidates, std::back_inserter(shared_->specs), &Candidate::programs);
  shared_->end = candidates.size();
  const std::size_t lanes = std::clamp(CompileJobs(access.settings()), 1U, 512U);
  for (std::size_t lane = 0; lane < std::min(lanes, candidates.size()); ++lane) {
    access.background().Submit([shared = shared_] { shared->Work(); });
  }
}

CompileQueue::~CompileQueue() {
  const std::scoped_lock lock(shared_->mutex);
  shared_->end = shared_->started;
  shared_->is_abandoned = true;
  shared_->ClearAdded();
}

std::optional<CompileQueue::Loaded> CompileQueue::Take(std::chrono::milliseconds wait) {
  std::unique_lock lock(shared_->mutex);
  auto& loaded = shared_->loaded;
  const auto is_ready = [&] { return shared_->taken == 0 ? loaded.contains(0) : !loaded.empty(); };
  if (!shared_->changed.wait_for(lock, wait, is_ready)) return std::nullopt;
  ++shared_->taken;
  auto earliest = loaded.extract(loaded.begin());
  return Loaded{earliest.key(), std::move(earliest.mapped())};
}

void CompileQueue::Close() {
  const std::scoped_lock lock(shared_->mutex);
  shared_->end = std::min(shared_->end, std::max<std::size_t>(shared_->started, 1));
}

bool CompileQueue::IsDrained() const {
  const std::scoped_lock lock(shared_->mutex);
  return shared_->taken == shared_->end;
}

}  // namespace kiln
