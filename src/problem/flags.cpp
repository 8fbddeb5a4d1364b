#include "problem/flags.hpp"

#include "support/fail.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <cmath>

namespace kiln {
namespace {

bool IsFlag(std::string_view word) {
  // An expression may start with a minus.
  const bool is_name = word.substr(0, word.find('=')).find_first_of(" (*+/") == word.npos;
  return word.size() > 1 && word.starts_with('-') && is_name && !ParseNumber<double>(word);
}

}  // namespace

Flags::Flags(std::span<const std::string> words, const Namer& name_of) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (!IsFlag(word)) Fail(Status::InvalidArgument, "expected a flag, but found '{}'", word);
    const std::size_t equals = word.find('=');
    Entry entry{word.substr(0, equals), ""};
    if (equals != std::string::npos) {
      entry.value = word.substr(equals + 1);
    } else if (i + 1 < words.size() && !IsFlag(words[i + 1])) {
      entry.value = words[++i];
    }
    entries_[name_of(entry.flag)] = entry;
  }
}

Flags::Flags(const std::map<std::string, std::string>& values) {
  for (const auto& [name, value] : values) entries_[name] = {name, value};
}

const Flags::Entry& Flags::Require(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) {
    Fail(Status::InvalidArgument, "{}{} is missing", name.size() == 1 ? "-" : "--", name);
  }
  return found->second;
}

void Flags::Refuse(const std::string& name, std::string_view reason, Status status) const {
  const auto& [flag, value] = Require(name);
  if (value.empty()) Fail(status, "{} has no value; {}", flag, reason);
  Fail(status, "{} is '{}'; {}", flag, value, reason);
}

std::string Flags::Text(const std::string& name, std::optional<std::string_view> fallback) const {
  return fallback && !Has(name) ? std::string(*fallback) : Require(name).value;
}

std::int64_t Flags::Integer(const std::string& name, Range range,
                            std::optional<std::int64_t> fallback) const {
  if (fallback && !Has(name)) return *fallback;
  const auto number = ParseNumber<std::int64_t>(Require(name).value);
  if (number && *number >= range.least && *number <= range.most) return *number;
  const std::string most = range.most == kMaxElements ? "2^48" : std::to_string(range.most);
  Refuse(name, fmt::format("expected a whole number from {} to {}", range.least, most));
}

std::vector<std::int64_t> Flags::Integers(const std::string& name, std::size_t count) const {
  const std::vector<std::string_view> pieces = Split(Require(name).value, ',');
  std::vector<std::int64_t> numbers;
  for (const std::string_view piece : pieces) {
    if (const auto number = ParseNumber<std::int64_t>(piece)) numbers.push_back(*number);
  }
  if (pieces.size() == count && numbers.size() == count) return numbers;
  Refuse(name, fmt::format("expected {} whole numbers between commas", count));
}

float Flags::Real(const std::string& name, std::optional<float> fallback) const {
  if (fallback && !Has(name)) return *fallback;
  const auto number = ParseNumber<float>(Require(name).value);
  if (!number || std::isnan(*number)) Refuse(name, "expected a number");
  return *number;
}

double Flags::Double(const std::string& name) const {
  const auto number = ParseNumber<double>(Require(name).value);
  if (!number || std::isnan(*number)) Refuse(name, "expected a number");
  return *number;
}

bool Flags::Switch(const std::string& name) const {
  constexpr std::string_view kChoices[] = {"0", "1", "false", "true"};
  return Choice(name, kChoices) % 2 == 1;
}

DataType Flags::Type(const std::string& name, std::optional<DataType> fallback) const {
  if (fallback && !Has(name)) return *fallback;
  if (const auto type = FindDataType(Require(name).value)) return *type;
  Refuse(name, "expected f32, f16, bf16, i8 or i32, or fp8, bf8, fp8_fnuz, bf8_fnuz or e8m0");
}

std::size_t Flags::Choice(const std::string& name,
                          std::span<const std::string_view> choices) const {
  if (!Has(name)) return 0;
  const auto found = std::ranges::find(choices, ToLower(Require(name).value));
  if (found == choices.end()) Refuse(name, "expected one of " + Join(choices, ", "));
  return static_cast<std::size_t>(found - choices.begin());
}

std::optional<DataType> FindDataType(std::string_view name) {
  const auto plain = [](std::string_view spelling) {
    std::string text = ToLower(spelling);
    for (const auto& [other, ours] : {std::pair("fp", "f"),
                                      {"int", "i"},
                                      // MLIR's names.
                                      {"f8e4m3fnuz", "f8_fnuz"},
                                      {"f8e4m3fn", "f8"},
                                      {"f8e5m2fnuz", "bf8_fnuz"},
                                      {"f8e5m2", "bf8"},
                                      {"f8e8m0fnu", "e8m0"}})
      text = ReplaceAll(text, other, ours);
    return text;
  };
  const std::string wanted = plain(name);
  for (auto type = DataType::F32; BytesOf(type) != 0;
       type = static_cast<DataType>(static_cast<int>(type) + 1)) {
    if (wanted == plain(ToString(type))) return type;
  }
  return std::nullopt;
}

std::string WithoutDashes(std::string_view flag) {
  return std::string(flag.substr(flag.starts_with("--") ? 2 : 1));
}

std::vector<std::string> SplitLine(std::string_view text) {
  constexpr std::size_t kMaxBytes = 64 * 1024;
  if (text.size() > kMaxBytes) {
    Fail(Status::InvalidArgument, "the line has {} bytes; the limit is {}", text.size(), kMaxBytes);
  }
  return SplitWords(text);
}

}  // namespace kiln
