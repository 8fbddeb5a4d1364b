#include "target/format/validate.hpp"

#include "support/text.hpp"
#include "target/format/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace kiln {
namespace {

class Checker {
 public:
  explicit Checker(const Cursor& node) : node_(node) {}

  // Blames the line of the key, or the nearest that encloses it if the value is inherited.
  void Require(bool holds, std::initializer_list<std::string_view> keys,
               std::string_view rule) const {
    if (holds) return;
    Cursor nearest = node_;
    const auto* key = keys.begin();
    for (; key != keys.end() && nearest.Find(*key); ++key) nearest = nearest.Require(*key);
    const std::string unstated = Join(std::span(key, keys.end()), ".");
    nearest.Refuse(unstated.empty() ? std::string(rule) : fmt::format("{} {}", unstated, rule));
  }

  void RequirePositive(unsigned value, std::initializer_list<std::string_view> keys) const {
    Require(value > 0, keys, "must be given, and above zero");
  }

 private:
  const Cursor& node_;
};

// A name ends up in target ids, compiler flags and file names.
bool IsProcessorName(std::string_view name) {
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyz0123456789_-";
  return !name.empty() && name.size() <= 64 && name.front() >= 'a' &&
         name.find_first_not_of(kAllowed) == std::string_view::npos;
}

void CheckIdentity(const Architecture& architecture, const Checker& check) {
  check.Require(IsProcessorName(architecture.name), {},
                "a name is a letter and up to 63 more letters, digits, '_' or '-'");
  check.Require(
      (architecture.backend == Backend::Cuda) == ParseSmName(architecture.name).has_value(),
      {"backend"}, "must be cuda for a name such as sm_90 or sm_90a, and only then");
  check.Require((architecture.backend == Backend::Host) == (architecture.name == "host"),
                {"backend"}, "must be host for the name 'host', and only then");
  check.Require(std::ranges::all_of(architecture.covers, IsProcessorName), {"covers"},
                "must hold names of processors, in lower case");
  check.Require(architecture.elf_machine <= 0xff, {"elf_machine"}, "must fit in one byte");
  const bool is_amd = architecture.backend == Backend::Hip;
  check.Require(is_amd || !architecture.supports_xnack, {"supports_xnack"}, "is for AMD only");
  check.Require(is_amd || !architecture.supports_sramecc, {"supports_sramecc"}, "is for AMD only");
}

void CheckLimits(const Architecture& architecture, const Checker& check) {
  const auto& sizes = architecture.wave_sizes;
  check.Require(!sizes.empty(), {"wave_sizes"}, "must be given, here or through 'extends'");
  check.Require(std::ranges::all_of(sizes, std::has_single_bit<unsigned>), {"wave_sizes"},
                "must hold powers of two");
  const LaunchLimits& limits = architecture.limits;
  check.RequirePositive(limits.threads_per_group, {"limits", "threads_per_group"});
  check.RequirePositive(limits.lds_bytes, {"limits", "lds_bytes"});
  check.RequirePositive(limits.kernel_argument_bytes, {"limits", "kernel_argument_bytes"});
  check.RequirePositive(limits.groups_per_cluster, {"limits", "groups_per_cluster"});
  check.Require(limits.static_lds_bytes <= limits.lds_bytes, {"limits", "static_lds_bytes"},
                "must not exceed limits.lds_bytes");
}

void CheckComputeUnit(const Architecture& architecture, const Checker& check) {
  const ComputeUnit& unit = architecture.compute_unit;
  check.RequirePositive(unit.hardware_units, {"compute_unit", "hardware_units"});
  if (unit.simds == 0) return;
  check.RequirePositive(unit.waves_per_simd, {"compute_unit", "waves_per_simd"});
  check.RequirePositive(unit.max_groups, {"compute_unit", "max_groups"});
  check.RequirePositive(unit.lds_granule_bytes, {"compute_unit", "lds_granule_bytes"});
  check.Require(unit.lds_bytes >= architecture.limits.lds_bytes + unit.lds_reserved_bytes,
                {"compute_unit", "lds_bytes"}, "must hold one group of limits.lds_bytes");
  const Registers& registers = architecture.registers;
  check.RequirePositive(registers.vgpr_granule, {"registers", "vgpr_granule"});
  check.RequirePositive(registers.max_vgprs, {"registers", "max_vgprs"});
  check.Require(registers.vgprs_per_simd >= registers.max_vgprs, {"registers", "vgprs_per_simd"},
                "must hold one wave of registers.max_vgprs");
}

void CheckMatrixInstructions(const Architecture& architecture, const Checker& check) {
  for (const auto& [name, shape] : architecture.matrix_instructions) {
    check.Require(shape.m > 0 && shape.n > 0 && shape.k > 0, {"matrix_instructions", name},
                  "needs m, n and k above zero");
    check.Require(shape.n_step == 0 || shape.n % shape.n_step == 0,
                  {"matrix_instructions", name, "n_step"}, "must divide n");
  }
}

}  // namespace

void Validate(const Architecture& architecture, const Cursor& node) {
  const Checker check(node);
  CheckIdentity(architecture, check);
  CheckLimits(architecture, check);
  CheckComputeUnit(architecture, check);
  CheckMatrixInstructions(architecture, check);
}

}  // namespace kiln
