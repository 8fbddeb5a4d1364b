#pragma once

// `kiln cache`. The settings have been through WithEnvironment. Only kiln's own entries and
// leftovers are ever removed, and the server is never touched.

#include "report.hpp"

#include <kiln/settings.hpp>

#include <cstdint>
#include <optional>

namespace kiln::cli {

Report CacheStats(const Settings& settings);

/// Reads every entry of the folder and of the packs, and changes nothing. Fails if any is damaged.
Report VerifyCache(const Settings& settings);

/// Removes leftovers and damaged entries, then the least recently used down to `max_bytes`, which
/// defaults to the folder's limit.
Report PruneCache(const Settings& settings, std::optional<std::uint64_t> max_bytes);

Report ClearCache(const Settings& settings);

}  // namespace kiln::cli
