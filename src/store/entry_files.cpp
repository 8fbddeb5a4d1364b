#include "store/entry_files.hpp"

#include "store/entry.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"

#include <unistd.h>

#include <boost/algorithm/hex.hpp>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <ctime>

namespace kiln {
namespace {

constexpr std::string_view kExtension = ".entry";
constexpr std::size_t kShardDigits = 2;

// Recording each use would make every hit a write to a folder that many machines share.
constexpr std::time_t kUseResolutionSeconds = 3600;

std::optional<EntryFile> AsEntryFile(const fs::path& file, std::string_view shard) {
  const std::string name = file.stem();
  Digest key;
  FileStatus status{};
  if (file.extension() != kExtension || !IsHexName(name, 2 * key.bytes.size()) ||
      !name.starts_with(shard) || lstat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  boost::algorithm::unhex(name, key.bytes.data());
  return EntryFile{key, static_cast<std::uint64_t>(status.st_size),
                   std::chrono::seconds(status.st_mtim.tv_sec) +
                       std::chrono::nanoseconds(status.st_mtim.tv_nsec)};
}

}  // namespace

fs::path EntryPath(const SharedFolder& folder, const Digest& key) {
  const std::string name = key.Hex();
  return fmt::format("{}/{}/{}{}", folder.path().native(), name.substr(0, kShardDigits), name,
                     kExtension);
}

std::optional<std::string> ReadEntry(const SharedFolder& folder, const Digest& key,
                                     Reading reading) {
  const fs::path path = EntryPath(folder, key);
  const OpenFile file = folder.OpenForReading(path);
  if (!file.descriptor) return std::nullopt;
  const std::string entry = ReadAll(file.descriptor.get(), path, kMaxEntryBytes);
  if (reading == Reading::CountsAsUse &&
      std::abs(std::time(nullptr) - file.status.st_mtime) > kUseResolutionSeconds) {
    futimens(file.descriptor.get(), nullptr);  // A read-only folder refuses, which is fine.
  }
  try {
    return DecodeEntry(key, entry);
  } catch (const Error& error) {
    Fail(error.status(), "{} is damaged: {}", path.string(), error.what());
  }
}

std::vector<EntryFile> ListEntries(const SharedFolder& folder) {
  std::vector<EntryFile> entries;
  for (const auto& shard : ListFolder(folder.path())) {
    const std::string digits = shard.filename();
    std::error_code ignored;
    if (!IsHexName(digits, kShardDigits) || !fs::is_directory(fs::symlink_status(shard, ignored))) {
      continue;
    }
    for (const auto& file : ListFolder(shard)) {
      if (const auto entry = AsEntryFile(file, digits)) entries.push_back(*entry);
    }
  }
  std::ranges::sort(entries, {}, &EntryFile::key);
  return entries;
}

std::uint64_t TotalBytes(std::span<const EntryFile> entries) {
  std::uint64_t total = 0;
  for (const auto& entry : entries) total += entry.bytes;
  return total;
}

bool RemoveEntry(const SharedFolder& folder, const Digest& key) {
  const fs::path path = EntryPath(folder, key);
  if (unlink(path.c_str()) == 0 || errno == ENOENT) return true;
  Log(LogLevel::Debug, "cannot remove {}: {}", path.native(), ErrnoText(errno));
  return false;
}

std::vector<EntryFile> EvictEntries(const SharedFolder& folder, std::vector<EntryFile> entries,
                                    std::uint64_t max_bytes) {
  std::ranges::sort(entries, {}, &EntryFile::last_use);
  std::uint64_t total = TotalBytes(entries);
  std::vector<EntryFile> kept;
  for (const auto& entry : entries) {
    if ((total > max_bytes || entry.bytes == 0) && RemoveEntry(folder, entry.key)) {
      total -= entry.bytes;
    } else {
      kept.push_back(entry);
    }
  }
  return kept;
}

}  // namespace kiln
