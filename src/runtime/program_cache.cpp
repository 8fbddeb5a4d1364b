#include "runtime/program_cache.hpp"

#include "support/fail.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <set>

namespace kiln {
namespace {

using SourceNames = std::set<std::string>;

/// The added sources that the compile read, or would have read had they been there.
std::optional<SourceNames> SourcesProbed(const ProgramInput& input, const BuildResult& built) {
  if (built.origin == Origin::Given) return SourceNames();
  if (!built.record) return std::nullopt;
  SourceNames names;
  for (const Probe& probe : built.record->user_probes) {
    const Location location = input.Resolve(probe.location);
    if (location.root == Location::Memory) names.insert(location.path);
  }
  return names;
}

}  // namespace

struct ProgramCache::Entry {
  bool IsFinished() const { return resident != nullptr || failure.has_value(); }

  bool Serves(const ProgramSpec& spec) const {
    return is_finished_code || std::ranges::all_of(spec.name_expressions, [&](const auto& wanted) {
             return std::ranges::count(name_expressions, wanted) != 0;
           });
  }

  bool MayHaveRead(const std::string& source_name) const {
    return !sources_probed || sources_probed->contains(source_name);
  }

  bool IsOutdated() const {
    return resident && std::ranges::any_of(added_while_loading,
                                           [&](const auto& name) { return MayHaveRead(name); });
  }

  std::vector<std::string> name_expressions;
  bool is_finished_code = false;  // It has whatever kernels it has.
  bool was_added = false;
  std::shared_ptr<Resident> resident;
  std::optional<SourceNames> sources_probed;  // Unset if they are not known.
  SourceNames added_while_loading;
  std::optional<std::pair<Status, std::string>> failure;
};

ProgramCache::ProgramCache(Device& device, Settings settings)
    : device_(device),
      compiler_(std::move(settings)),
      residency_(device, [this](const Resident& evicted) {
        // What was handed to AddProgram cannot be found again, so its entry stays.
        Remove(nullptr, [&](const auto&, const Entry& entry) {
          return entry.resident.get() == &evicted && !entry.was_added;
        });
      }) {}

template <typename Predicate>
void ProgramCache::Remove(const Entries::key_type* key, Predicate should_go) {
  Entries removed;  // Unloaded after the lock is released.
  const std::scoped_lock lock(mutex_);
  auto [it, end] =
      key != nullptr ? entries_.equal_range(*key) : std::pair(entries_.begin(), entries_.end());
  while (it != end) {
    const auto current = it++;
    if (should_go(current->first, *current->second)) removed.insert(entries_.extract(current));
  }
}

std::shared_ptr<ProgramCache::Entry> ProgramCache::Match(const ProgramSpec& spec) const {
  std::shared_ptr<Entry> loading;
  for (auto [it, end] = entries_.equal_range({spec.name, spec.params}); it != end; ++it) {
    const auto& entry = it->second;
    if (entry->IsOutdated()) continue;
    if (entry->resident && entry->Serves(spec)) return entry;
    // A load with other expressions may fail for one that this caller did not ask for.
    if (!entry->failure && entry->name_expressions == spec.name_expressions) loading = entry;
  }
  return loading;
}

std::optional<ProgramCache::Found> ProgramCache::Find(const ProgramSpec& spec) {
  std::unique_lock lock(mutex_);
  const auto entry = Match(spec);
  if (!entry || !entry->resident) return std::nullopt;
  ++statistics_.memory_hits;
  lock.unlock();
  return Found{entry->resident, residency_.Load(entry->resident)};
}

ProgramCache::Found ProgramCache::Load(const ProgramSpec& spec) {
  const Entries::key_type key{spec.name, spec.params};
  std::unique_lock lock(mutex_);
  while (const auto entry = Match(spec)) {
    // Only the end of a load shows whether it read a source that has been replaced since its start.
    const bool may_be_outdated = !entry->IsFinished() && !entry->added_while_loading.empty();
    entry_finished_.wait(lock, [&] { return entry->IsFinished(); });
    if (may_be_outdated) continue;
    if (entry->failure) throw Error(entry->failure->first, entry->failure->second);
    ++statistics_.memory_hits;
    lock.unlock();
    return {entry->resident, residency_.Load(entry->resident)};
  }
  const auto entry = std::make_shared<Entry>(Entry{spec.name_expressions});
  entries_.emplace(key, entry);
  lock.unlock();

  try {
    return Build(spec, *entry);
  } catch (const std::exception& exception) {
    const auto* error = dynamic_cast<const Error*>(&exception);
    const Status status = error != nullptr ? error->status() : Status::Internal;
    lock.lock();
    entry->failure.emplace(status, exception.what());
    if (status == Status::CompileFailed) ++statistics_.failed_compiles;
    entry_finished_.notify_all();
    lock.unlock();
    Remove(&key, [&](const auto&, const Entry& other) { return &other == entry.get(); });
    throw Error(status, exception.what());
  }
}

ProgramCache::Found ProgramCache::Build(const ProgramSpec& spec, Entry& entry) {
  const auto sources = sources_.Snapshot();
  const CompileRequest request{
      ResolveProgram(spec.name, SplitWords(spec.params), spec.name_expressions, *sources), sources,
      device_.target()};
  Found found;
  const BuildResult built = compiler_.Build(request, [&](const auto& binary) {
    found.loaded = detail::LoadedProgram::Share(device_, binary, spec.params);
  });
  found.resident = std::make_shared<Resident>(built.binary, spec.params);
  {
    const std::scoped_lock lock(mutex_);
    entry.is_finished_code = request.input.language() != Language::Hip;
    entry.resident = found.resident;
    entry.sources_probed = SourcesProbed(request.input, built);
    Count(built.origin);
  }
  residency_.Admit(found.resident, found.loaded);
  entry_finished_.notify_all();
  const Entries::key_type key{spec.name, spec.params};
  Remove(&key, [](const auto&, const Entry& other) { return other.IsOutdated(); });
  return found;
}

void ProgramCache::Count(Origin origin) {
  if (origin == Origin::Compiled) ++statistics_.compiles;
  if (origin == Origin::Memory) ++statistics_.memory_hits;
  if (origin == Origin::Pack) ++statistics_.pack_hits;
  if (origin == Origin::Disk) ++statistics_.disk_hits;
  if (origin == Origin::Remote) ++statistics_.remote_hits;
}

ProgramInput ProgramCache::Resolve(const ProgramSpec& spec) {
  return ResolveProgram(spec.name, SplitWords(spec.params), spec.name_expressions,
                        *sources_.Snapshot());
}

bool ProgramCache::Has(std::string_view name, std::string_view params) {
  const std::scoped_lock lock(mutex_);
  const auto entry = Match({std::string(name), std::string(params)});
  return entry && entry->resident;
}

void ProgramCache::Add(const ProgramSpec& spec, const Residency::Loaded& loaded) {
  const auto resident = std::make_shared<Resident>(loaded->binary(), spec.params);
  const auto entry = std::make_shared<Entry>(Entry{.is_finished_code = true,
                                                   .was_added = true,
                                                   .resident = resident,
                                                   .sources_probed = SourceNames()});
  residency_.Admit(resident, loaded);
  const Entries::key_type key{spec.name, spec.params};
  Entries replaced;  // Unloaded after the lock is released.
  const std::scoped_lock lock(mutex_);
  while (auto earlier = entries_.extract(key)) replaced.insert(std::move(earlier));
  entries_.emplace(key, entry);
}

void ProgramCache::Clear(std::string_view name, std::string_view params) {
  const Entries::key_type key(name, params);
  Remove(&key, [](const auto&, const Entry&) { return true; });
}

void ProgramCache::AddSource(std::string_view name, std::string text) {
  // A thread that adds the same text must not go on before the old text's programs have gone.
  const std::scoped_lock adding(adding_source_);
  if (!sources_.Add(name, std::move(text))) return;
  const std::string source_name = NormalSourceName(name);
  Remove(nullptr, [&](const auto& key, Entry& entry) {
    if (NormalSourceName(key.first) == source_name) return true;
    if (entry.IsFinished()) return entry.MayHaveRead(source_name);
    entry.added_while_loading.insert(source_name);
    return false;
  });
}

Statistics ProgramCache::GetStatistics() {
  std::unique_lock lock(mutex_);
  Statistics statistics = statistics_;
  lock.unlock();
  statistics.evictions = residency_.evictions();
  statistics.loaded_programs = residency_.CountLoaded();
  return statistics;
}

}  // namespace kiln
