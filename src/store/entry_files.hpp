#pragma once

// The entry files of a cache folder, and their upkeep. Other files are never listed or removed.

#include "store/shared_folder.hpp"
#include "support/digest.hpp"

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace kiln {

/// The SharedFolder area that holds entries.
inline constexpr std::string_view kEntryArea = "store-v1";

struct EntryFile {
  Digest key;
  std::uint64_t bytes;
  std::chrono::nanoseconds last_use;  ///< Since 1970, and up to an hour behind.
};

fs::path EntryPath(const SharedFolder& folder, const Digest& key);

enum class Reading { CountsAsUse, LeavesNoTrace };

/// The key's blob, if it has an entry. Throws InvalidArgument, naming the file, if that is damaged.
std::optional<std::string> ReadEntry(const SharedFolder& folder, const Digest& key,
                                     Reading reading);

/// In the order of their keys.
std::vector<EntryFile> ListEntries(const SharedFolder& folder);

std::uint64_t TotalBytes(std::span<const EntryFile> entries);

/// False if the file system will not let it go.
bool RemoveEntry(const SharedFolder& folder, const Digest& key);

/// Removes the least recently used of `entries` until the rest fit `max_bytes`, passing over any
/// that cannot be removed. Gives the rest.
std::vector<EntryFile> EvictEntries(const SharedFolder& folder, std::vector<EntryFile> entries,
                                    std::uint64_t max_bytes);

}  // namespace kiln
