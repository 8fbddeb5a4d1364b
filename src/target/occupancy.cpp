#include "support/fail.hpp"

#include <kiln/architecture.hpp>

#include <algorithm>
#include <limits>

namespace kiln {
namespace {

// Wide enough that no product of two of a definition's numbers overflows.
using Count = std::uint64_t;
constexpr Count kUnlimited = std::numeric_limits<unsigned>::max();

Count DivideUp(Count value, Count divisor) { return (value + divisor - 1) / divisor; }

// How many parts of `size`, rounded up to `granule`, fit in `total`.
Count TimesItFits(Count total, Count size, Count granule) {
  granule = std::max<Count>(granule, 1);
  return size == 0 ? kUnlimited : total / (DivideUp(size, granule) * granule);
}

Count WavesByVgprs(const Architecture& architecture, const KernelResources& kernel, Count lanes) {
  const Registers& file = architecture.registers;
  const bool is_unified = architecture.HasCapability("ArchAccUnifiedRegs");
  const Count used = std::max(kernel.vgprs, kernel.agprs);
  if (kernel.agprs > file.max_agprs) return 0;
  if (used > Count{file.max_vgprs} + (is_unified ? file.max_agprs : 0)) return 0;
  // A wave of twice the lanes takes twice the room.
  const Count default_lanes = architecture.wave_sizes.front();
  return TimesItFits(file.vgprs_per_simd * default_lanes / lanes, used,
                     file.vgpr_granule * default_lanes / lanes);
}

Count WavesBySgprs(const Registers& file, const KernelResources& kernel) {
  return file.sgprs_per_simd == 0 ? kUnlimited : TimesItFits(file.sgprs_per_simd, kernel.sgprs, 1);
}

Count GroupsByLds(const Architecture& architecture, const KernelResources& kernel, Count granule) {
  if (kernel.lds_bytes > architecture.limits.lds_bytes) return 0;
  const ComputeUnit& unit = architecture.compute_unit;
  return TimesItFits(unit.lds_bytes, kernel.lds_bytes + unit.lds_reserved_bytes, granule);
}

// What one resource allows.
struct Bound {
  const char* resource;
  Count groups;
  Count waves_per_simd;
};

}  // namespace

Occupancy ComputeOccupancy(const Architecture& architecture, const KernelResources& kernel) {
  const ComputeUnit& unit = architecture.compute_unit;
  if (unit.simds == 0 || architecture.wave_sizes.empty()) {
    Fail(Status::Unsupported, "the definition of {} describes no compute unit", architecture.name);
  }
  const unsigned lanes = kernel.wave_size != 0 ? kernel.wave_size : architecture.wave_sizes.front();
  if (lanes == 0 || std::ranges::count(architecture.wave_sizes, lanes) == 0) {
    Fail(Status::InvalidArgument, "{} has no waves of {} lanes", architecture.name, lanes);
  }
  const bool is_amd = architecture.backend == Backend::Hip;
  const Count group_waves = std::max<Count>(DivideUp(kernel.group_size, lanes), 1);

  const auto of_groups = [&](const char* resource, Count groups) {
    return Bound{resource, groups, DivideUp(groups * group_waves, unit.simds)};
  };
  const auto of_waves = [&](const char* resource, Count waves) {
    return Bound{resource, waves * unit.simds / group_waves, waves};
  };
  const Bound slots = of_waves("waves", unit.waves_per_simd);
  Bound lds = of_groups("lds", GroupsByLds(architecture, kernel, unit.lds_granule_bytes));
  // LLVM does not round a group's LDS up to the granule.
  if (is_amd)
    lds.waves_per_simd = of_groups("", GroupsByLds(architecture, kernel, 1)).waves_per_simd;
  const Bound bounds[] = {
      of_groups("group size",
                kernel.group_size > architecture.limits.threads_per_group ? 0 : kUnlimited),
      of_groups("waves", slots.groups),
      of_groups("groups", is_amd && group_waves == 1 ? kUnlimited : unit.max_groups),
      lds,
      of_waves("vgprs", WavesByVgprs(architecture, kernel, lanes)),
      of_waves("sgprs", WavesBySgprs(architecture.registers, kernel)),
  };

  // LLVM lets registers bound the waves even where that leaves a part of a group.
  const Bound fewest_groups = std::ranges::min(bounds, {}, &Bound::groups);
  const Bound tightest = is_amd && fewest_groups.groups != 0
                             ? std::ranges::min(bounds, {}, &Bound::waves_per_simd)
                             : of_groups(fewest_groups.resource, fewest_groups.groups);
  return {.waves_per_simd = static_cast<unsigned>(tightest.waves_per_simd),
          .max_waves_per_simd = unit.waves_per_simd,
          .groups_per_cu = static_cast<unsigned>(fewest_groups.groups),
          .limited_by = tightest.resource};
}

}  // namespace kiln
