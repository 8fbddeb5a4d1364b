#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kiln {

struct IncludeDirective {
  std::string name;
  bool looks_beside = false;  ///< Written in quotes.
  bool is_test = false;       ///< __has_include.
  bool is_next = false;       ///< #include_next.
};

/// The files that a text might ask for. Conditions are not evaluated, so it lists too many.
struct IncludeScan {
  std::vector<IncludeDirective> directives;
  bool includes_by_macro = false;
  bool tests_by_macro = false;
};

IncludeScan ScanPreprocessorIncludes(std::string_view text);
IncludeScan ScanAssemblerIncludes(std::string_view text);

}  // namespace kiln
