#pragma once

#include "compiler/compiler.hpp"
#include "compiler/parameter_types.hpp"
#include "runtime/residency.hpp"

#include <kiln/handle.hpp>

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

namespace kiln {

/// One Handle's programs, by name and params. Thread-safe: a caller waits only for a load of the
/// program that it asked for.
class ProgramCache {
 public:
  struct Found {
    std::shared_ptr<Resident> resident;
    Residency::Loaded loaded;
  };

  /// `is_capturing` says whether the calling thread's stream is being captured.
  ProgramCache(Device& device, Settings settings, std::function<bool()> is_capturing);

  Found Load(const ProgramSpec& spec);
  /// Without waiting; nothing if it is not loaded yet.
  std::optional<Found> Find(const ProgramSpec& spec);

  /// The text and flags that the name and params stand for now.
  ProgramInput Resolve(const ProgramSpec& spec);

  /// Those that `binary`, which was built from `spec`, does not record. It takes a second compile,
  /// which is cached like any other, and gives none if that fails.
  ParameterTypes ProbeParameterTypes(const ProgramSpec& spec, const Binary& binary);

  bool Has(std::string_view name, std::string_view params);
  void Add(const ProgramSpec& spec, const Residency::Loaded& loaded);
  void Clear(std::string_view name, std::string_view params);
  void AddSource(std::string_view name, std::string text);

  Residency& residency() { return residency_; }
  const Settings& settings() const { return compiler_.settings(); }
  const Store& store() const { return compiler_.store(); }
  Statistics GetStatistics();

 private:
  struct Entry;
  /// A name and params have several entries if different templates were instantiated.
  using Entries = std::multimap<std::pair<std::string, std::string>, std::shared_ptr<Entry>>;

  std::shared_ptr<Entry> Match(const ProgramSpec& spec) const;
  CompileRequest RequestFor(const ProgramSpec& spec);
  Found Build(const ProgramSpec& spec, Entry& entry);
  /// A build of the same program with other name expressions, if there is one.
  std::shared_ptr<Resident> SiblingOf(const ProgramSpec& spec);
  void Forget(const std::string& source_name);
  void ForgetEmbeddedChanges();
  void WarnIfStateIsLost(const ProgramSpec& spec, const Residency::Loaded& loaded);
  void Count(Origin origin);

  /// Removes the entries that `should_go` picks, among those with `key` if one is given.
  template <typename Predicate>
  void Remove(const Entries::key_type* key, Predicate should_go);

  Device& device_;
  Compiler compiler_;
  std::function<bool()> is_capturing_;
  SourceLibrary sources_;
  Residency residency_;
  std::mutex adding_source_;
  std::mutex mutex_;
  std::condition_variable entry_finished_;
  Entries entries_;
  /// Outdated programs whose variables may have changed. If their code proves the same, they
  /// return.
  std::multimap<Entries::key_type, Residency::Loaded> outdated_with_state_;
  Statistics statistics_;
};

}  // namespace kiln
