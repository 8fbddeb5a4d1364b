#include "compiler/front_end/include_scan.hpp"

#include "support/text.hpp"

#include <algorithm>
#include <optional>

namespace kiln {
namespace {

constexpr auto kNone = std::string_view::npos;

/// Reads the "name" or <name> that `text` starts with.
std::optional<IncludeDirective> ReadName(std::string_view text) {
  text = Trim(text);
  if (!text.starts_with('"') && !text.starts_with('<')) return std::nullopt;
  const auto end = text.find(text[0] == '"' ? '"' : '>', 1);
  if (end == kNone || end == 1) return std::nullopt;
  return IncludeDirective{std::string(text.substr(1, end - 1)), text[0] == '"'};
}

// Libraries wrap __has_include in macros of their own, so any name in brackets counts as a test.
void ScanForTests(std::string_view line, bool is_condition, IncludeScan& scan) {
  for (auto open = line.find('('); open != kNone; open = line.find('(', open + 1)) {
    const bool is_builtin = Trim(line.substr(0, open)).ends_with("__has_include");
    if (!is_condition && !is_builtin) continue;
    if (auto test = ReadName(line.substr(open + 1))) {
      test->is_test = true;
      scan.directives.push_back(std::move(*test));
    } else if (is_condition && is_builtin) {
      scan.tests_by_macro = true;
    }
  }
}

/// What follows the '#' of a directive, which may stand after a comment or before one. Empty for
/// another line.
std::string_view ReadDirective(std::string_view line) {
  const auto after_comment = [](std::string_view text) {
    const auto end = text.find("*/");
    return end == kNone ? "" : Trim(text.substr(end + 2));
  };
  line = Trim(line);
  while (!line.empty() && !line.starts_with('#')) line = after_comment(line);
  if (line.empty()) return {};
  line = Trim(line.substr(1));
  while (line.starts_with("/*")) line = after_comment(line);
  return line;
}

}  // namespace

IncludeScan ScanPreprocessorIncludes(std::string_view text) {
  std::string joined =
      ReplaceAll(ReplaceAll(std::string(WithoutByteOrderMark(text)), "\\\r\n", ""), "\\\n", "");
  std::ranges::replace(joined, '\r', '\n');
  IncludeScan scan;
  for (const std::string_view whole_line : Split(joined, '\n')) {
    const std::string_view line = ReadDirective(whole_line);
    if (!line.starts_with("include")) {
      ScanForTests(line, line.starts_with("if") || line.starts_with("elif"), scan);
      continue;
    }
    const bool is_next = line.starts_with("include_next");
    if (auto directive = ReadName(line.substr(is_next ? 12 : 7))) {
      directive->is_next = is_next;
      scan.directives.push_back(std::move(*directive));
    } else {
      scan.includes_by_macro = true;
    }
  }
  return scan;
}

IncludeScan ScanAssemblerIncludes(std::string_view text) {
  IncludeScan scan;
  const std::string lower = ToLower(text);
  for (const std::string_view keyword : {".include", ".incbin"}) {
    for (auto at = lower.find(keyword); at != kNone; at = lower.find(keyword, at + 1)) {
      const std::string_view rest = Trim(text.substr(at + keyword.size()));
      const auto directive = ReadName(rest);
      if (rest.starts_with('\\') || (directive && directive->name.find('\\') != kNone)) {
        scan.includes_by_macro = true;
      } else if (directive) {
        scan.directives.push_back({directive->name});
      }
    }
  }
  return scan;
}

}  // namespace kiln
