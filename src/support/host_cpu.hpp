#pragma once

#include <string>
#include <string_view>

namespace kiln {

/// The instruction set that host kernels are built for, as -march spells it: "x86-64-v3".
std::string_view HostCpuLevel();

/// Whether code built for `level` runs on this CPU.
bool HostCpuRuns(std::string_view level);

/// The model and every feature of this CPU: what -march=native depends on.
std::string HostCpuFeatures();

}  // namespace kiln
