#include "problem/lines/line_parts.hpp"

#include "problem/lines/own_flags.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace kiln {
namespace {

constexpr std::string_view kSpaces = " \t\r\n\f\v";
constexpr std::string_view kDriver = "MIOpenDriver";
constexpr auto kNone = std::string_view::npos;

std::string_view FirstWord(std::string_view text) {
  return text.substr(0, text.find_first_of(kSpaces));
}

/// What follows the tool's name, and so any log prefix, if the text has it.
std::optional<std::string_view> AfterTool(std::string_view text, std::string_view tool) {
  for (auto at = text.find(tool); at != kNone; at = text.find(tool, at + 1)) {
    std::string_view rest = text.substr(at + tool.size());
    if (rest.starts_with(".exe")) rest.remove_prefix(4);
    if (rest.starts_with('"') || rest.starts_with('\'')) rest.remove_prefix(1);
    if (rest.empty() || kSpaces.find(rest[0]) != kNone) return Trim(rest);
  }
  return std::nullopt;
}

/// Less what comes along from a web page or a terminal: no-break spaces and colour codes.
std::string PlainText(std::string_view line) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  constexpr std::string_view kColourStart = "\x1B[";
  std::string plain;
  for (line = WithoutByteOrderMark(line); !line.empty();) {
    std::size_t length = 1;
    if (line.starts_with(kColourStart)) {
      length = std::min(line.find_first_not_of("0123456789;", 2), line.size() - 1) + 1;
    } else if (line.starts_with(kNoBreakSpace)) {
      length = kNoBreakSpace.size();
      plain += ' ';
    } else {
      plain += line[0];
    }
    line.remove_prefix(length);
  }
  return std::string(Trim(plain));
}

}  // namespace

LineParts::LineParts(std::string_view written) {
  const std::string plain = PlainText(written);
  std::string_view line = plain;
  const auto marker = line.starts_with('#') ? kNone : line.find(kLogMarker);
  is_from_kiln_log = marker != kNone;
  if (is_from_kiln_log) line.remove_prefix(marker + kLogMarker.size());
  // A comment starts a word, so "-#" is still MIOpenDriver's flag.
  auto hash = line.find('#');
  while (hash != kNone && hash != 0 && kSpaces.find(line[hash - 1]) == kNone) {
    hash = line.find('#', hash + 1);
  }
  if (hash != kNone) comment = Trim(line.substr(hash + 1));
  line = Trim(line.substr(0, hash));
  command = line;
  if (line.starts_with('-') &&
      (line.find("-seq_len_q") != kNone || line.find("-head_dim_qk") != kNone))
    command = std::string(kRocmlirAttentionVerb) + ' ' + command;
  for (const std::string_view name : {kDriver, {"hipblaslt-bench"}, {"rocblas-bench"}}) {
    const auto rest = AfterTool(line, name);
    if (!rest) continue;
    tool = name;
    command = *rest;
    const std::string_view prefix = line.substr(0, line.size() - rest->size());
    is_from_miopen_log = prefix.find("MIOpen(") != kNone || prefix.find("[LogCmd") != kNone;
    break;
  }
}

std::string_view LineParts::Verb() const { return FirstWord(command); }

LineKind LineParts::Kind() const {
  if (!tool.empty() && tool != kDriver) return LineKind::Bench;
  const std::string_view word = Verb();
  if (word == kRocmlirAttentionVerb) return LineKind::Attention;
  // A program's name, such as conv.hip, has an extension.
  const bool is_verb = word.find_first_of("./_") == kNone;
  const bool has_types = word.starts_with("conv") && FindOperandTypes(word.substr(4));
  if (has_types || (is_verb && word.starts_with("conv"))) return LineKind::Convolution;
  if (is_verb && word.starts_with("gemm")) return LineKind::DriverGemm;
  if (!tool.empty()) return LineKind::OtherOperation;
  if (word.empty()) return LineKind::Blank;
  if (word.find_first_not_of("0123456789") == kNone) return LineKind::BareGemm;
  return word.starts_with('-') ? LineKind::Gemm : LineKind::Unknown;
}

bool LineParts::IsCommand() const {
  const bool has_flags = Trim(std::string_view(command).substr(Verb().size())).starts_with('-');
  const bool has_sizes = command.find("-m ") != kNone && command.find(" -k ") != kNone;
  return is_from_kiln_log || Kind() == LineKind::Attention ||
         (Kind() == LineKind::Gemm && has_sizes) || (Kind() == LineKind::Convolution && has_flags);
}

std::int64_t LineParts::Weight() const {
  const std::string_view word = FirstWord(comment);
  if (!word.starts_with('x')) return 1;
  return ParseNumber<std::uint32_t>(word.substr(1)).value_or(1);
}

}  // namespace kiln
