#pragma once

// Names as people type them, and as messages show them.

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kiln {

/// In lower case and without white space: the form in which names are compared.
std::string NormalName(std::string_view name);

/// In quotes, cut short if long, and with unprintable bytes escaped.
std::string Quoted(std::string_view text);

/// "unknown <what> 'name'; the nearest is 'other'"
std::string UnknownName(std::string_view what, std::string_view name,
                        std::span<const std::string> known);

/// What the name of an NVIDIA processor says: sm_90a is version 90, and specific.
struct SmName {
  unsigned version;
  bool is_specific;
};
std::optional<SmName> ParseSmName(std::string_view name);

}  // namespace kiln
