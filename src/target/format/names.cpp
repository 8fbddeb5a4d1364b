#include "target/format/names.hpp"

#include "support/text.hpp"

#include <fmt/core.h>

namespace kiln {

std::string NormalName(std::string_view name) {
  std::string normal = ToLower(name);
  std::erase_if(normal, [](char letter) { return Trim({&letter, 1}).empty(); });
  return normal;
}

std::string Quoted(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::string quoted = "'";
  for (const unsigned char byte : text.substr(0, kLongest)) {
    const bool is_printable = byte >= ' ' && byte <= '~';
    quoted +=
        is_printable ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
  }
  return quoted + (text.size() > kLongest ? "...'" : "'");
}

std::string UnknownName(std::string_view what, std::string_view name,
                        std::span<const std::string> known) {
  const std::string message = fmt::format("unknown {} {}", what, Quoted(name));
  if (known.empty()) return message;
  return fmt::format("{}; the nearest is '{}'", message, NearestWord(name, known));
}

std::optional<SmName> ParseSmName(std::string_view name) {
  if (!name.starts_with("sm_")) return std::nullopt;
  const bool is_specific = name.ends_with('a');
  const auto version = ParseNumber<unsigned>(name.substr(3, name.size() - (is_specific ? 4 : 3)));
  if (!version) return std::nullopt;
  return SmName{*version, is_specific};
}

}  // namespace kiln
