#include "plan/tuning.hpp"

#include "support/fail.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace kiln {
namespace {

constexpr std::array kTuningFlags{std::pair("swap", &Tuning::is_swapped),
                                  std::pair("halo", &Tuning::has_halo),
                                  std::pair("resident", &Tuning::is_resident)};
constexpr std::array kRepackNames{std::pair("repack", Repack::Channels),
                                  std::pair("fold", Repack::Fold)};

bool SetFlag(Tuning& tuning, std::string_view word) {
  const auto is_word = [&](const auto& entry) { return entry.first == word; };
  if (const auto* flag = std::ranges::find_if(kTuningFlags, is_word); flag != kTuningFlags.end())
    return tuning.*flag->second = true;
  const auto* repack = std::ranges::find_if(kRepackNames, is_word);
  if (repack == kRepackNames.end()) return false;
  if (tuning.repack != Repack::None)
    Fail(Status::InvalidArgument, "a tuning can have only one of repack and fold");
  tuning.repack = repack->second;
  return true;
}

}  // namespace

Tuning Tuning::Parse(std::string_view text) {
  Tuning tuning;
  const std::map<std::string_view, std::vector<int*>> fields{
      {"tile", {&tuning.m, &tuning.n, &tuning.k}},
      {"waves", {&tuning.waves_m, &tuning.waves_n}},
      {"stages", {&tuning.stages}},
      {"split", {&tuning.split}},
      {"teams", {&tuning.teams}},
      {"cluster", {&tuning.cluster_m, &tuning.cluster_n}}};
  const auto refuse = [&](std::string_view cause) {
    Fail(Status::InvalidArgument,
         "cannot read the tuning '{}': {}; the form is fma,tile=64x64x8,waves=2x2,stages=2,split=1",
         text, cause);
  };
  const std::string lower = ToLower(text);
  for (const std::string_view item : Split(lower, ',')) {
    const auto sides = Split(item, '=');
    if (sides.size() == 1 && tuning.instruction.empty()) {
      tuning.instruction = Trim(item);
      continue;
    }
    if (sides.size() == 1 && SetFlag(tuning, Trim(item))) continue;
    const auto field = fields.find(Trim(sides[0]));
    if (sides.size() != 2 || field == fields.end()) refuse(fmt::format("'{}' is unknown", item));
    const auto numbers = Split(sides[1], 'x');
    for (std::size_t index = 0; int* target : field->second) {
      const bool is_complete = numbers.size() == field->second.size();
      *target = is_complete ? ParseNumber<int>(Trim(numbers[index++])).value_or(0) : 0;
      if (*target < 1)
        refuse(fmt::format("{} takes {} positive number(s)", field->first, field->second.size()));
    }
  }
  if (tuning.instruction.empty() || tuning.m == 0) refuse("it needs an instruction and a tile");
  return tuning;
}

std::string Tuning::ToString() const {
  std::string text = fmt::format("{},tile={}x{}x{},waves={}x{},stages={},split={}", instruction, m,
                                 n, k, waves_m, waves_n, stages, split);
  if (teams != 1) text += fmt::format(",teams={}", teams);
  if (cluster_m != 1 || cluster_n != 1) text += fmt::format(",cluster={}x{}", cluster_m, cluster_n);
  for (const auto& [name, flag] : kTuningFlags) {
    if (this->*flag) text += fmt::format(",{}", name);
  }
  for (const auto& [name, kind] : kRepackNames) {
    if (repack == kind) text += fmt::format(",{}", name);
  }
  return text;
}

}  // namespace kiln
