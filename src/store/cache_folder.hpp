#pragma once

#include "store/claim.hpp"
#include "store/shared_folder.hpp"
#include "support/digest.hpp"

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace kiln {

inline constexpr std::uint64_t kDefaultCacheBytes = std::uint64_t{4} << 30;

/// The store's tier on disk. Thread-safe without a mutex, so a forked child can use it. A fault
/// costs one warning and is not remembered: the next call tries again.
class CacheFolder {
 public:
  CacheFolder(FolderChoice choice, std::uint64_t max_bytes)
      : choice_(std::move(choice)), max_bytes_(max_bytes) {}

  const fs::path& path() const { return choice_.path; }

  std::optional<std::string> Find(const Digest& key) const;
  void ForEachBlob(const std::function<void(std::string_view)>& visit) const;

  /// `entry` is from EncodeEntry.
  void Put(const Digest& key, std::string_view entry) const;

  /// Null if the folder is faulty.
  std::unique_ptr<Lease> MakeLease(const Digest& key) const;

 private:
  std::optional<SharedFolder> Open() const;
  SharedFolder Create() const;
  void Write(const Digest& key, std::string_view entry) const;

  /// Eviction goes below the limit, so that the next is some way off.
  std::uint64_t BytesAfterEviction() const { return max_bytes_ - max_bytes_ / 10; }

  FolderChoice choice_;
  std::uint64_t max_bytes_;
  mutable std::atomic<bool> has_existed_{false};
  mutable std::atomic<bool> has_written_{false};
};

}  // namespace kiln
