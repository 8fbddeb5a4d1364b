#include "tuning/records/record_folder.hpp"

#include "store/folder_lease.hpp"
#include "store/lock_file.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

#include <unistd.h>

#include <cerrno>

namespace kiln {
namespace {

constexpr std::string_view kArea = "tuning-v1";
constexpr int kWriteAttempts = 5;

fs::path PathOf(const SharedFolder& folder, const RecordKey& key) {
  return folder.path() / key.Family().Hex() / fmt::format("{}.json", key.compute_units);
}

std::optional<TuningRecord> Read(const SharedFolder& folder, const fs::path& file) {
  try {
    const OpenFile opened = folder.OpenForReading(file);
    if (!opened.descriptor) return std::nullopt;
    auto record = TuningRecord::Parse(
        Trim(ReadAll(opened.descriptor.get(), file, kMaxRecordBytes + sizeof '\n')));
    if (PathOf(folder, record.key) == file) return record;
    Fail(Status::InvalidArgument, "it is another problem's");
  } catch (const Error& error) {
    WarnOnce("record " + file.string(), "passing over the tuning record {}: {}", file.string(),
             error.what());
    return std::nullopt;
  }
}

std::vector<TuningRecord> ReadFamily(const SharedFolder& folder, const fs::path& family) {
  std::vector<TuningRecord> records;
  for (const fs::path& file : ListFolder(family)) {
    if (file.extension() != ".json") continue;
    if (auto record = Read(folder, file)) records.push_back(std::move(*record));
  }
  return records;
}

}  // namespace

std::optional<RecordFolder> RecordFolder::For(const Settings& settings) {
  if (const auto& chosen = settings.tuning_dir ? settings.tuning_dir : settings.cache_dir) {
    const auto choice = ChooseFolder({.cache_dir = chosen});
    return choice ? std::optional(RecordFolder(*choice)) : std::nullopt;
  }
  // Not under ~/.cache, which people and their tools empty.
  const fs::path data_home = GetEnvironment("XDG_DATA_HOME").value_or("");
  if (data_home.is_absolute()) return RecordFolder({data_home / "kiln", true});
  const fs::path home = GetEnvironment("HOME").value_or("");
  if (home.is_absolute()) return RecordFolder({home / ".local/share/kiln", true});
  return std::nullopt;
}

std::vector<TuningRecord> RecordFolder::Family(const RecordKey& key) const {
  const auto folder = SharedFolder::Open(choice_, kArea);
  if (!folder) return {};
  return ReadFamily(*folder, PathOf(*folder, key).parent_path());
}

RecordSet RecordFolder::All() const {
  RecordSet all;
  const auto folder = SharedFolder::Open(choice_, kArea);
  if (!folder) return all;
  for (const fs::path& family : ListFolder(folder->path())) {
    if (!IsHexName(family.filename().native(), 64)) continue;
    for (TuningRecord& record : ReadFamily(*folder, family)) all.Merge(std::move(record));
  }
  return all;
}

void RecordFolder::RequireWritable() const {
  LockFile(SharedFolder::Create(choice_, kArea), RandomName() + ".tmp").Remove();
}

void RecordFolder::Replace(const TuningRecord& record) const {
  for (int attempt = 1;; ++attempt) {
    try {
      const SharedFolder folder = SharedFolder::Create(choice_, kArea);
      return folder.Replace(PathOf(folder, record.key), record.ToLine() + '\n', Durability::Synced);
    } catch (const Error& error) {
      // NotFound means that another process took the unfinished file for a leftover.
      if (error.status() != Status::NotFound || attempt == kWriteAttempts) throw;
    }
  }
}

TuningRecord RecordFolder::Offer(const TuningRecord& record) const {
  const SharedFolder folder = SharedFolder::Create(choice_, kArea);
  const fs::path file = PathOf(folder, record.key);
  if (folder.WriteIfAbsent(file, record.ToLine() + '\n')) return record;
  if (auto standing = Read(folder, file)) return std::move(*standing);
  Replace(record);
  return record;
}

void RecordFolder::Remove(const RecordKey& key) const {
  const auto folder = SharedFolder::Open(choice_, kArea);
  if (!folder) return;
  const fs::path file = PathOf(*folder, key);
  if (unlink(file.c_str()) != 0 && errno != ENOENT) FailOnPath("remove", file);
}

std::unique_ptr<Lease> RecordFolder::MakeLease(const Digest& name) const {
  const SharedFolder folder = SharedFolder::Create(choice_, kArea);
  folder.RemoveLeftovers();
  return MakeFolderLease(folder, name, [](const auto& error) {
    Log(LogLevel::Info, "other processes may search at the same time: {}", error.what());
  });
}

}  // namespace kiln
