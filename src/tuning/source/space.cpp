#include "tuning/source/space.hpp"

#include "support/fail.hpp"
#include "support/sort.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <set>

namespace kiln {
namespace {

constexpr double kMostConfigurations = 100'000;

void Validate(const TunableKernel& kernel) {
  const auto require = [&](bool holds, std::string_view fault) {
    if (!holds) Fail(Status::InvalidArgument, "cannot tune {}: {}", kernel.kernel, fault);
  };
  require(kernel.grid != nullptr, "it has no grid function");
  require(!kernel.group_sizes.empty(), "it has no group sizes");
  auto count = static_cast<double>(kernel.group_sizes.size());
  std::set<std::string> names;
  for (const auto& [name, values] : kernel.macros) {
    const auto is_word = [](unsigned char letter) { return std::isalnum(letter) || letter == '_'; };
    require(!name.empty() && std::ranges::all_of(name, is_word),
            fmt::format("'{}' is not a macro's name", name));
    require(names.insert(name).second, fmt::format("{} is listed twice", name));
    require(!values.empty(), fmt::format("{} has no values", name));
    count *= static_cast<double>(values.size());
  }
  require(count <= kMostConfigurations,
          fmt::format("it has {} combinations, and the limit is {}", count, kMostConfigurations));
}

std::string MacroFlags(const Configuration& configuration) {
  std::string flags;
  for (const auto& [name, value] : configuration.macros) {
    const bool is_plain = value.find_first_of(" \t\r\n\f\v'\"\\") == std::string::npos;
    flags += fmt::format("-D{}={} ", name,
                         is_plain ? value : "'" + ReplaceAll(value, "'", R"('\'')") + "'");
  }
  return flags;
}

}  // namespace

std::int64_t Configuration::operator[](std::string_view macro) const {
  const auto found = macros.find(macro);
  if (found == macros.end()) Fail(Status::NotFound, "the space has no macro {}", macro);
  if (const auto number = ParseNumber<std::int64_t>(found->second)) return *number;
  Fail(Status::InvalidArgument, "{} is '{}', which is not a whole number", macro, found->second);
}

std::vector<Configuration> SpaceOf(const TunableKernel& kernel) {
  Validate(kernel);
  std::vector<Configuration> all(1);
  const auto multiply = [&](const auto& values, const auto& set) {
    for (Configuration& partial : std::exchange(all, {})) {
      for (const auto& value : values) set(all.emplace_back(partial), value);
    }
  };
  for (const TunableMacro& macro : kernel.macros) {
    multiply(macro.values,
             [&](auto& to, const auto& value) { to.macros[macro.name] = value.text; });
  }
  multiply(kernel.group_sizes, [](auto& to, const Size3& size) { to.group_size = size; });

  if (kernel.constraint) std::erase_if(all, std::not_fn(kernel.constraint));
  if (all.empty()) {
    Fail(Status::InvalidArgument, "cannot tune {}: its constraint allows nothing", kernel.kernel);
  }
  if (kernel.cost) StableSortBy(all, kernel.cost);
  return all;
}

std::string ToString(const Configuration& configuration) {
  const auto [x, y, z] = configuration.group_size;
  return fmt::format("{}group={}x{}x{}", MacroFlags(configuration), x, y, z);
}

ProgramSpec ProgramOf(const TunableKernel& kernel, const Configuration& configuration) {
  ProgramSpec spec{kernel.program, std::string(Trim(MacroFlags(configuration) + kernel.params))};
  if (kernel.kernel.find('<') != std::string::npos) spec.name_expressions = {kernel.kernel};
  return spec;
}

}  // namespace kiln
