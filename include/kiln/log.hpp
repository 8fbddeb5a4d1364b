#pragma once

// The log belongs to the process. These functions may be called from any thread.

#include <kiln/export.hpp>

#include <functional>
#include <optional>
#include <string_view>

namespace kiln {

enum class LogLevel { Off, Error, Warning, Info, Debug };

using LogCallback = std::function<void(LogLevel level, std::string_view message)>;

/// Overrides `KILN_LOG`; `std::nullopt` returns to it. The default is `Warning`.
KILN_EXPORT void SetLogLevel(std::optional<LogLevel> level);

/// Sends messages to `callback` in place of standard error; null restores that. kiln keeps a copy
/// and calls it from any thread, possibly several at once. It must not throw.
KILN_EXPORT void SetLogCallback(LogCallback callback);

}  // namespace kiln
