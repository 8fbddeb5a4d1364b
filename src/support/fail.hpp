#pragma once

#include <kiln/error.hpp>

#include <fmt/format.h>

#include <string>

namespace kiln {

template <typename... Args>
[[noreturn]] void Fail(Status status, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(status, fmt::format(format, std::forward<Args>(args)...));
}

/// The system's description of an errno value.
std::string ErrnoText(int error);

}  // namespace kiln
