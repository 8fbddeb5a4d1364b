#include "runtime/program_cache.hpp"

#include "runtime/family.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"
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
  std::string source;
  bool is_finished_code = false;  // It has whatever kernels it has.
  bool was_added = false;
  std::shared_ptr<Resident> resident;
  std::optional<SourceNames> sources_probed;  // Unset if they are not known.
  SourceNames added_while_loading;
  std::optional<std::pair<Status, std::string>> failure;
};

ProgramCache::ProgramCache(Device& device, Settings settings, std::function<bool()> is_capturing)
    : device_(device),
      compiler_(std::move(settings)),
      is_capturing_(std::move(is_capturing)),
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
  std::shared_ptr<Entry> with_given_source;
  for (auto [it, end] = entries_.equal_range({spec.name, spec.params}); it != end; ++it) {
    const auto& entry = it->second;
    if (entry->IsOutdated()) continue;
    const bool serves = entry->resident && entry->Serves(spec);
    if (entry->source != spec.source && !entry->was_added) {
      // As in MIOpen, a program that came with its text can then be asked for by name.
      if (serves && spec.source.empty()) with_given_source = entry;
      continue;
    }
    if (serves) return entry;
    // A load with other expressions may fail for one that this caller did not ask for.
    if (!entry->failure && entry->name_expressions == spec.name_expressions) loading = entry;
  }
  return loading ? loading : with_given_source;
}

std::optional<ProgramCache::Found> ProgramCache::Find(const ProgramSpec& spec) {
  ForgetEmbeddedChanges();
  std::unique_lock lock(mutex_);
  const auto entry = Match(spec);
  if (!entry || !entry->resident) return std::nullopt;
  ++statistics_.memory_hits;
  lock.unlock();
  return Found{entry->resident, residency_.Load(entry->resident)};
}

ProgramCache::Found ProgramCache::Load(const ProgramSpec& spec) {
  ForgetEmbeddedChanges();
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
  const auto entry = std::make_shared<Entry>(Entry{spec.name_expressions, spec.source});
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

CompileRequest ProgramCache::RequestFor(const ProgramSpec& spec) {
  auto [name, sources] = spec.source.empty()
                             ? std::pair(spec.name, sources_.Snapshot())
                             : WithSource(sources_.Snapshot(), spec.name, spec.source);
  const auto arguments = WithCompileFlags(settings(), name, SplitWords(spec.params));
  return {ResolveProgram(name, arguments, spec.name_expressions, *sources), sources,
          device_.target()};
}

ProgramCache::Found ProgramCache::Build(const ProgramSpec& spec, Entry& entry) {
  const CompileRequest request = RequestFor(spec);
  Found found;
  const BuildResult built = compiler_.Build(request, [&](const auto& binary) {
    found.loaded = detail::LoadedProgram::Share(device_, binary, spec.params);
  });
  const auto rebuild = [&](std::vector<std::string> name_expressions) {
    CompileRequest wider = request;
    wider.input.name_expressions = std::move(name_expressions);
    const BuildResult rebuilt = compiler_.Build(wider);
    const std::scoped_lock lock(mutex_);
    Count(rebuilt.origin);
    return rebuilt.binary;
  };
  if (found.loaded->HasVariables())
    found.loaded = JoinFamily(found.loaded, spec.params, rebuild, !is_capturing_());
  if (const auto sibling = spec.name_expressions.empty() ? nullptr : SiblingOf(spec))
    WarnOfDroppedVariable(request.input.text, sibling->binary(), *built.binary);
  WarnIfStateIsLost(spec, found.loaded);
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

std::shared_ptr<Resident> ProgramCache::SiblingOf(const ProgramSpec& spec) {
  const std::scoped_lock lock(mutex_);
  const auto entry = Match({spec.name, spec.params, {}, spec.source});
  return entry ? entry->resident : nullptr;
}

void ProgramCache::WarnIfStateIsLost(const ProgramSpec& spec, const Residency::Loaded& loaded) {
  std::unique_lock lock(mutex_);
  std::vector<Residency::Loaded> earlier;
  while (auto node = outdated_with_state_.extract({spec.name, spec.params}))
    earlier.push_back(std::move(node.mapped()));
  lock.unlock();
  if (earlier.empty() || std::ranges::count(earlier, loaded) != 0) return;
  WarnOnce("state of " + spec.name,
           "{} was built again from a changed source, so its variables have their initial values",
           spec.name);
}

void ProgramCache::Count(Origin origin) {
  if (origin == Origin::Compiled) ++statistics_.compiles;
  if (origin == Origin::Memory) ++statistics_.memory_hits;
  if (origin == Origin::Pack) ++statistics_.pack_hits;
  if (origin == Origin::Disk) ++statistics_.disk_hits;
  if (origin == Origin::Remote) ++statistics_.remote_hits;
}

ProgramInput ProgramCache::Resolve(const ProgramSpec& spec) { return RequestFor(spec).input; }

ParameterTypes ProgramCache::ProbeParameterTypes(const ProgramSpec& spec, const Binary& binary) {
  const std::string rows = ParameterProbeSource(binary);
  if (rows.empty() || LanguageOf(spec.name) != Language::Hip) return {};
  try {
    const std::string program = spec.source.empty()
                                    ? fmt::format("#include \"{}\"", Resolve(spec).DisplayName())
                                    : spec.source;
    const BuildResult probe = compiler_.Build(
        RequestFor({"kiln_parameters.hip", spec.params, {}, program + "\n\n" + rows}));
    return ProbedParameterTypes(binary, *probe.binary);
  } catch (const Error& error) {  // The program may be from a pack, on a machine with no compiler.
    Log(LogLevel::Info, "the parameter types of {} stay unknown: {}", spec.name, error.what());
    return {};
  }
}

bool ProgramCache::Has(std::string_view name, std::string_view params) {
  ForgetEmbeddedChanges();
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
  decltype(outdated_with_state_) cleared;  // Unloaded after the lock is released.
  const std::scoped_lock lock(mutex_);
  while (auto node = outdated_with_state_.extract(key)) cleared.insert(std::move(node));
}

void ProgramCache::AddSource(std::string_view name, std::string text) {
  // A thread that adds the same text must not go on before the old text's programs have gone.
  const std::scoped_lock adding(adding_source_);
  if (sources_.Add(name, std::move(text))) Forget(NormalSourceName(name));
}

void ProgramCache::ForgetEmbeddedChanges() {
  if (!sources_.MayHaveEmbeddedChanges()) return;
  const std::scoped_lock adding(adding_source_);
  for (const std::string& name : sources_.TakeEmbeddedChanges()) Forget(name);
}

void ProgramCache::Forget(const std::string& source_name) {
  Remove(nullptr, [&](const auto& key, Entry& entry) {
    const bool is_program = entry.source.empty() && NormalSourceName(key.first) == source_name;
    if (!entry.IsFinished()) {
      entry.added_while_loading.insert(source_name);
      return is_program;
    }
    if (!is_program && !entry.MayHaveRead(source_name)) return false;
    auto loaded = entry.resident ? residency_.Peek(*entry.resident) : nullptr;
    if (loaded && loaded->MayHaveChanged()) outdated_with_state_.emplace(key, std::move(loaded));
    return true;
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
