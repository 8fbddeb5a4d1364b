#pragma once

// Names as people type them, and as messages show them.

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kiln {

/// In lower case and without white space: the form in which names are compared.
std::string NormalName(std::string_view name);

/// Cut short if long, and with all but printable ASCII escaped, so that a tab or a no-break space
/// shows.
std::string Escaped(std::string_view text);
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
