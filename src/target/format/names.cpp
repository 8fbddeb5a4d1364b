#include "target/format/names.hpp"

#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace kiln {

std::string NormalName(std::string_view name) {
  std::string normal = ToLower(name);
  std::erase_if(normal, [](char letter) { return Trim({&letter, 1}).empty(); });
  return normal;
}

std::string Escaped(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::string escaped;
  for (const char letter : text.substr(0, kLongest)) {
    if (letter >= ' ' && letter <= '~') {
      escaped += letter;
    } else if (const auto control = std::string_view("\t\n\r").find(letter); control < 3) {
      escaped += {'\\', "tnr"[control]};
    } else {
      escaped += fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
    }
  }
  return text.size() > kLongest ? escaped + "..." : escaped;
}

std::string Quoted(std::string_view text) { return fmt::format("'{}'", Escaped(text)); }

std::string UnknownName(std::string_view what, std::string_view name,
                        std::span<const std::string> known) {
  std::string message = fmt::format("unknown {} {}", what, Quoted(name));
  if (known.empty()) return message;
  // Of names that are equally near, the one that starts alike is meant: gfx1201 for gfx12011.
  std::vector<std::string> ranked(known.begin(), known.end());
  std::ranges::sort(ranked, {}, [&](const std::string& other) {
    return std::pair(name.end() - std::ranges::mismatch(name, other).in1, std::string_view(other));
  });
  return fmt::format("{}; the nearest is '{}'", message, NearestWord(name, ranked));
}

std::optional<SmName> ParseSmName(std::string_view name) {
  if (!name.starts_with("sm_")) return std::nullopt;
  const bool is_specific = name.ends_with('a');
  const auto version = ParseNumber<unsigned>(name.substr(3, name.size() - (is_specific ? 4 : 3)));
  if (!version) return std::nullopt;
  return SmName{*version, is_specific};
}

}  // namespace kiln
