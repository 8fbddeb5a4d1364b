#include "compiler/front_end/host_source.hpp"

#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <span>

namespace kiln {
namespace {

constexpr std::string_view kExport = R"(extern "C" __attribute__((visibility("default"))))";

using Tokens = std::span<const std::string_view>;

bool IsWordLetter(char letter) {
  const auto code = static_cast<unsigned char>(letter);
  return std::isalnum(code) != 0 || letter == '_' || code >= 0x80;
}

std::size_t EndOfQuoted(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != text[0]) at += text[at] == '\\' ? 2 : 1;
  return at + 1;
}

std::size_t TokenLength(std::string_view text) {
  if (text[0] == '"' || text[0] == '\'') return EndOfQuoted(text);
  if (text[0] == '#') return text.find('\n');
  if (text.starts_with("::")) return 2;
  const bool is_number = std::isdigit(static_cast<unsigned char>(text[0])) != 0;
  std::size_t end = 0;
  while (end < text.size() && (IsWordLetter(text[end]) || (is_number && text[end] == '\''))) ++end;
  if (end > 0 && text.substr(end - 1).starts_with("R\"")) {
    const std::string_view delimiter = text.substr(end + 1, text.find('(', end) - end - 1);
    const std::string closing = fmt::format("){}\"", delimiter);
    return std::min(text.find(closing, end), text.size()) + closing.size();
  }
  return std::max<std::size_t>(end, 1);
}

/// Views into `text`, without line markers and pragmas.
std::vector<std::string_view> Tokenize(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!(text = Trim(text)).empty()) {
    const std::string_view token = text.substr(0, TokenLength(text));
    if (token[0] != '#') tokens.push_back(token);
    text.remove_prefix(token.size());
  }
  return tokens;
}

/// Where the bracket that opens at `open` closes.
std::size_t Closing(Tokens tokens, std::size_t open) {
  int depth = 0;
  for (std::size_t at = open; at < tokens.size(); ++at) {
    depth += tokens[at] == "(" ? 1 : tokens[at] == ")" ? -1 : 0;
    if (depth == 0) return at;
  }
  return tokens.size() - 1;
}

bool TakesBrackets(std::string_view word) {
  return word == "__attribute__" || word == "alignas" || word == "decltype";
}

/// The possibly qualified name that ends just before `end`; empty if there is none.
std::string NameBefore(Tokens tokens, std::size_t end) {
  if (end == 0 || !IsWordLetter(tokens[end - 1][0])) return {};
  std::size_t start = end - 1;
  while (start >= 2 && tokens[start - 1] == "::" && tokens[start - 2] != "void") start -= 2;
  return Join(tokens.subspan(start, end - start), "");
}

/// The name before the first bracket that belongs to no attribute, or else at the end.
std::string DeclaredName(Tokens head) {
  std::size_t end = 0;
  for (std::size_t at = 0; at < head.size() && head[at] != "("; ++at) {
    if (TakesBrackets(head[at])) {
      at = Closing(head, at + 1);
    } else {
      end = at + 1;
    }
  }
  return NameBefore(head, end);
}

bool Has(Tokens tokens, std::string_view token) { return std::ranges::count(tokens, token) != 0; }

class Rewriter {
 public:
  explicit Rewriter(std::string_view text) : text_(text) {}

  HostSource Rewrite() {
    const auto tokens = Tokenize(text_);
    std::size_t start = 0;
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      const std::string_view token = tokens[at];
      if (token == "kiln_kernel") edits_[token.data()] = {token.size(), "unused"};
      if (token == "(" && Has(Tokens(tokens).subspan(start, at - start), "kiln_kernel")) {
        at = Closing(tokens, at);  // A default argument may hold braces.
      }
      if (token != "{" && token != "}" && token != ";") continue;
      const Tokens head = Tokens(tokens).subspan(start, at - start);
      if (token == "{") Open(head);
      if (token == "}" && !scopes_.empty()) scopes_.pop_back();
      if (token == ";") RewriteDynamicLds(head);
      start = at + 1;
    }
    HostSource source{Edited()};
    std::ranges::copy_if(kernels_, std::back_inserter(source.kernels), [&](const auto& name) {
      return std::ranges::count(kernels_, name) == 1 && std::ranges::count(templates_, name) == 0;
    });
    return source;
  }

 private:
  void Open(Tokens head) {
    if (Has(head, "kiln_kernel")) {
      const std::string name = DeclaredName(head);
      (Has(head, "template") ? templates_ : kernels_).push_back(Join(scopes_, "") + name);
    }
    const std::string name = Has(head, "namespace") ? DeclaredName(head) : "namespace";
    scopes_.push_back(name == "namespace" ? "" : name + "::");
  }

  // `extern thread_local T name[]` becomes `static thread_local T (&name)[] = DynamicLds()`.
  void RewriteDynamicLds(Tokens statement) {
    const auto keyword = std::ranges::find(statement, "extern");
    const auto bracket = std::ranges::adjacent_find(
        statement, [](auto first, auto second) { return first == "[" && second == "]"; });
    if (keyword >= bracket || bracket == statement.end() || !Has(statement, "thread_local")) return;
    const std::string_view name = bracket[-1];
    edits_[keyword->data()] = {keyword->size(), "static"};
    edits_[name.data()] = {name.size(), fmt::format("(&{})", name)};
    edits_[std::to_address(statement.back().end())] = {0, " = ::kiln_host::DynamicLds()"};
  }

  std::string Edited() const {
    std::string edited;
    const char* copied = std::to_address(text_.begin());
    for (const auto& [start, edit] : edits_) {
      edited.append(copied, start).append(edit.replacement);
      copied = start + edit.length;
    }
    return edited.append(copied, std::to_address(text_.end()));
  }

  struct Edit {
    std::size_t length;
    std::string replacement;
  };

  std::string_view text_;
  std::vector<std::string> scopes_;  // "name::" for a namespace; empty for other braces.
  std::vector<std::string> kernels_;
  std::vector<std::string> templates_;
  std::map<const char*, Edit> edits_;
};

}  // namespace

HostSource RewriteForHost(std::string_view preprocessed) {
  return Rewriter(preprocessed).Rewrite();
}

std::string SignatureTableRow(std::size_t index, const std::string& expression) {
  return fmt::format(
      "{0} const char kiln_name_{1}[] = R\"kiln({2})kiln\";\n"
      "{0} const auto kiln_signature_{1} = ::kiln_host::SignatureOf({2});\n"
      "{0} void kiln_entry_{1}(::kiln_host::WorkItem* kiln_item, void* const* kiln_arguments) {{\n"
      "  ::kiln_parameters<{1}>({2});\n"
      "  ::kiln_host::Run({2}, kiln_item, kiln_arguments);\n}}\n",
      kExport, index, expression);
}

std::string SignatureTableHeader(std::string_view cpu_level) {
  return fmt::format(
      "{0} const unsigned kiln_abi_version = ::kiln_host::kAbiVersion;\n"
      "{0} const char kiln_cpu_level[] = \"{1}\";\n",
      kExport, cpu_level);
}

}  // namespace kiln
