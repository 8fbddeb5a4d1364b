#include "store/cache_folder.hpp"

#include "store/entry_files.hpp"
#include "store/folder_lease.hpp"
#include "store/usage_ledger.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"

#include <algorithm>

namespace kiln {
namespace {

constexpr int kWriteAttempts = 3;

// One cause, such as a full disk, makes many calls fail, so the whole folder is one topic.
void WarnOfFolder(const fs::path& folder, std::string_view fault) {
  WarnOnce("cache folder " + folder.string(),
           "the cache folder {} has a fault, so kernels may be compiled again: {}", folder.string(),
           fault);
}

// Gives what `action` does, or an empty value after a fault.
template <typename Action>
auto Tolerate(const fs::path& folder, Action action) -> decltype(action()) {
  try {
    return action();
  } catch (const std::exception& error) {
    WarnOfFolder(folder, error.what());
    return decltype(action())();
  }
}

}  // namespace

std::optional<std::string> CacheFolder::Find(const Digest& key) const {
  return Tolerate(path(), [&] {
    const auto folder = Open();
    return folder ? ReadEntry(*folder, key, Reading::CountsAsUse) : std::nullopt;
  });
}

void CacheFolder::ForEachBlob(const std::function<void(std::string_view)>& visit) const {
  const auto folder = Tolerate(path(), [&] { return Open(); });
  if (!folder) return;
  for (const auto& entry : Tolerate(path(), [&] { return ListEntries(*folder); })) {
    const auto blob =
        Tolerate(path(), [&] { return ReadEntry(*folder, entry.key, Reading::LeavesNoTrace); });
    if (blob) visit(*blob);
  }
}

void CacheFolder::Put(const Digest& key, std::string_view entry) const {
  if (entry.size() > BytesAfterEviction()) {
    WarnOfFolder(path(), fmt::format("its limit of {} bytes is too small for an entry of {}",
                                     max_bytes_, entry.size()));
    return;
  }
  Tolerate(path(), [&] {
    for (int attempt = 1;; ++attempt) {
      try {
        return Write(key, entry);
      } catch (const Error& error) {
        // NotFound means that something was deleted in mid-write.
        if (error.status() != Status::NotFound || attempt == kWriteAttempts) throw;
      }
    }
  });
}

std::unique_ptr<Lease> CacheFolder::MakeLease(const Digest& key) const {
  return Tolerate(path(), [&] {
    return MakeFolderLease(Create(), key, [folder = path()](const std::exception& error) {
      WarnOfFolder(folder, error.what());
    });
  });
}

std::optional<SharedFolder> CacheFolder::Open() const {
  const bool had_existed = has_existed_;  // Read first: another thread may be making the folder.
  auto folder = SharedFolder::Open(choice_, kEntryArea);
  if (folder) {
    has_existed_ = true;
  } else if (had_existed) {
    WarnOfFolder(path(), "it was deleted while in use, and will be made again");
  }
  return folder;
}

SharedFolder CacheFolder::Create() const {
  if (auto existing = Open()) return std::move(*existing);
  SharedFolder folder = SharedFolder::Create(choice_, kEntryArea);
  has_existed_ = true;
  return folder;
}

void CacheFolder::Write(const Digest& key, std::string_view entry) const {
  const SharedFolder folder = Create();
  if (!has_written_.exchange(true)) folder.RemoveLeftovers();
  folder.Replace(EntryPath(folder, key), entry);

  const UsageLedger ledger(folder);
  if (!ledger.Add(entry.size(), max_bytes_)) return;
  ledger.BeginMeasuring();
  folder.RemoveLeftovers();
  const auto kept = EvictEntries(folder, ListEntries(folder), BytesAfterEviction());
  // Entries that cannot be removed must not make every later write scan the folder.
  ledger.EndMeasuring(std::min(TotalBytes(kept), BytesAfterEviction()));
}

}  // namespace kiln
