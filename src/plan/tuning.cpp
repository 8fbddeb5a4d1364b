#include "plan/tuning.hpp"

#include "support/fail.hpp"
#include "support/text.hpp"

#include <map>

namespace kiln {

Tuning Tuning::Parse(std::string_view text) {
  Tuning tuning;
  const std::map<std::string_view, std::vector<int*>> fields{
      {"tile", {&tuning.m, &tuning.n, &tuning.k}},
      {"waves", {&tuning.waves_m, &tuning.waves_n}},
      {"stages", {&tuning.stages}},
      {"split", {&tuning.split}}};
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
  return fmt::format("{},tile={}x{}x{},waves={}x{},stages={},split={}", instruction, m, n, k,
                     waves_m, waves_n, stages, split);
}

}  // namespace kiln
