#include "problem/lines.hpp"

#include "problem/flags.hpp"
#include "problem/lines/convolution_line.hpp"
#include "problem/lines/gemm_line.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <utility>

namespace kiln {
namespace {

constexpr std::string_view kSpaces = " \t\r\n\f\v";
constexpr std::string_view kLogMarker = "kiln problem: ";
constexpr auto kNone = std::string_view::npos;

enum class LineKind { Blank, Convolution, Gemm, BareGemm, OtherOperation, Unknown };

std::string_view FirstWord(std::string_view text) {
  return text.substr(0, text.find_first_of(kSpaces));
}

/// What follows the driver's name, and so any log prefix, if the text has it.
std::optional<std::string_view> AfterDriver(std::string_view text) {
  constexpr std::string_view kDriver = "MIOpenDriver";
  for (auto at = text.find(kDriver); at != kNone; at = text.find(kDriver, at + 1)) {
    std::string_view rest = text.substr(at + kDriver.size());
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

struct LineParts {
  explicit LineParts(std::string_view written) {
    const std::string plain = PlainText(written);
    std::string_view line = plain;
    const auto marker = line.starts_with('#') ? kNone : line.find(kLogMarker);
    is_logged = marker != kNone;
    if (is_logged) line.remove_prefix(marker + kLogMarker.size());
    // A comment starts a word, so "-#" is still MIOpenDriver's flag.
    auto hash = line.find('#');
    while (hash != kNone && hash != 0 && kSpaces.find(line[hash - 1]) == kNone) {
      hash = line.find('#', hash + 1);
    }
    if (hash != kNone) comment = Trim(line.substr(hash + 1));
    line = Trim(line.substr(0, hash));
    const std::optional<std::string_view> after_driver = AfterDriver(line);
    has_driver = after_driver.has_value();
    command = after_driver.value_or(line);
  }

  LineKind Kind() const {
    const std::string_view word = FirstWord(command);
    // A program's name, such as conv.hip, has an extension.
    if (word.starts_with("conv") && word.find_first_of("./_") == kNone) {
      return LineKind::Convolution;
    }
    if (has_driver) return LineKind::OtherOperation;
    if (word.empty()) return LineKind::Blank;
    if (word.find_first_not_of("0123456789") == kNone) return LineKind::BareGemm;
    return word.starts_with('-') ? LineKind::Gemm : LineKind::Unknown;
  }

  /// Whether it is surely meant as a problem, even in a log that holds much else.
  bool IsCommand() const {
    const bool has_flags =
        Trim(std::string_view(command).substr(FirstWord(command).size())).starts_with('-');
    return is_logged || (Kind() == LineKind::Convolution && has_flags);
  }

  std::int64_t Weight() const {
    const std::string_view word = FirstWord(comment);
    if (!word.starts_with('x')) return 1;
    return ParseNumber<std::uint32_t>(word.substr(1)).value_or(1);
  }

  std::string command;
  std::string comment;
  bool has_driver = false;
  bool is_logged = false;
};

}  // namespace

bool IsProblemLine(std::string_view line) {
  const LineKind kind = LineParts(line).Kind();
  return kind == LineKind::Convolution || kind == LineKind::Gemm || kind == LineKind::BareGemm;
}

std::vector<Problem> ParseLine(std::string_view line, const Directions& directions) {
  const LineParts parts(line);
  const std::string_view word = FirstWord(parts.command).substr(0, 80);
  switch (parts.Kind()) {
    case LineKind::Blank:
      return {};
    case LineKind::Convolution:
      return ParseConvolutionLine(SplitLine(parts.command), directions);
    case LineKind::Gemm:
      return {ParseGemmLine(SplitLine(parts.command))};
    case LineKind::BareGemm:
      return {ParseBareGemmLine(SplitLine(parts.command))};
    case LineKind::OtherOperation:
      Fail(Status::Unsupported, "MIOpenDriver's operation is '{}', not a convolution", word);
    case LineKind::Unknown:
      break;
  }
  Fail(Status::InvalidArgument,
       "the line starts with '{}'; expected an MIOpenDriver convolution, a rocMLIR GEMM or m n k",
       word);
}

std::string ToLine(const Problem& problem) {
  return std::holds_alternative<Gemm>(problem.operation) ? ToGemmLine(problem)
                                                         : ToConvolutionLine(problem);
}

void LogProblem(const Problem& problem) {
  if (!IsLogged(LogLevel::Info)) return;
  const std::string message = std::string(kLogMarker) + ToLine(problem);
  if (IsFirstMention(message)) WriteLog(LogLevel::Info, message);
}

ProblemLine ReadProblemLine(std::string place, std::string_view line,
                            const Directions& directions) {
  ProblemLine result{.place = std::move(place),
                     .text = std::string(Trim(WithoutByteOrderMark(line))),
                     .weight = LineParts(line).Weight()};
  try {
    result.problems = ParseLine(line, directions);
  } catch (const Error& error) {
    result.error = error;
  }
  return result;
}

void ForEachCommand(std::string_view text, std::string_view file,
                    const std::function<void(std::size_t, std::string_view)>& visit) {
  std::string command;
  std::size_t first = 0;
  ForEachLine(text, file, [&](std::size_t number, std::string_view line) {
    if (command.empty()) first = number;
    line = Trim(line);
    const bool goes_on = line.ends_with(" \\") && LineParts(line).comment.empty();
    command += line.substr(0, line.size() - (goes_on ? 1 : 0));
    if (!goes_on) visit(first, std::exchange(command, {}));
  });
  if (!command.empty()) visit(first, command);
}

std::vector<ProblemLine> ReadProblemFile(const std::filesystem::path& file,
                                         const Directions& directions) {
  constexpr std::size_t kMaxBytes = std::size_t{256} << 20;
  return ReadProblemText(ReadFile(file, kMaxBytes), file, directions);
}

bool IsLog(std::string_view text) {
  // MIOpen's starts each line with its name and back end.
  return text.find(kLogMarker) != kNone || text.find("MIOpen(HIP): ") != kNone;
}

std::vector<ProblemLine> ReadProblemText(std::string_view text, const std::filesystem::path& file,
                                         const Directions& directions) {
  const bool is_log = IsLog(text);
  std::vector<ProblemLine> lines;
  ForEachCommand(text, file.native(), [&](std::size_t number, std::string_view line) {
    const LineParts parts(line);
    const bool may_be_chatter = is_log && !parts.IsCommand();
    if (parts.Kind() == LineKind::Blank || (may_be_chatter && !IsProblemLine(line))) return;
    ProblemLine read =
        ReadProblemLine(fmt::format("{}:{}", file.string(), number), line, directions);
    if (!may_be_chatter || !read.error) lines.push_back(std::move(read));
  });
  return lines;
}

}  // namespace kiln
