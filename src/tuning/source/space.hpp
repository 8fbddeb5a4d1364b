#pragma once

#include <kiln/tunable_kernel.hpp>

#include <string>
#include <vector>

namespace kiln {

/// What the constraint allows, from the least cost. Throws InvalidArgument for a kernel that is not
/// fully described, and for a space that is empty or too large.
std::vector<Configuration> SpaceOf(const TunableKernel& kernel);

/// "-DTILE=4 -DUNROLL=2 group=256x1x1"
std::string ToString(const Configuration& configuration);

ProgramSpec ProgramOf(const TunableKernel& kernel, const Configuration& configuration);

}  // namespace kiln
