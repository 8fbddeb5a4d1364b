#pragma once

#include <kiln/log.hpp>

#include <fmt/format.h>

#include <string_view>

namespace kiln {

bool IsLogged(LogLevel level);
void WriteLog(LogLevel level, std::string_view message);

/// True the first time that this process asks about `topic`.
bool IsFirstMention(std::string_view topic);

template <typename... Args>
void Log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
  if (IsLogged(level)) WriteLog(level, fmt::format(format, std::forward<Args>(args)...));
}

/// A warning the first time that `topic` comes up in this process, and a debug message after that.
template <typename... Args>
void WarnOnce(std::string_view topic, fmt::format_string<Args...> format, Args&&... args) {
  Log(IsFirstMention(topic) ? LogLevel::Warning : LogLevel::Debug, format,
      std::forward<Args>(args)...);
}

}  // namespace kiln
