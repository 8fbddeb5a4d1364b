#pragma once

// An entry is a blob as every tier keeps it: versioned, compressed, and checksummed with its key.

#include "support/digest.hpp"

#include <cstddef>
#include <string>
#include <string_view>

namespace kiln {

inline constexpr std::size_t kMaxBlobBytes = std::size_t{256} << 20;

/// Leaves room for the header, and for a blob that compression makes larger.
inline constexpr std::size_t kMaxEntryBytes = kMaxBlobBytes + kMaxBlobBytes / 128;

/// Throws InvalidArgument for a blob over the limit.
std::string EncodeEntry(const Digest& key, std::string_view blob);

/// The blob. Throws InvalidArgument with a clause that says what is wrong: "it is cut short".
std::string DecodeEntry(const Digest& key, std::string_view entry);

}  // namespace kiln
