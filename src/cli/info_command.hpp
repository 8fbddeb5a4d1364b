#pragma once

#include "report.hpp"

#include <kiln/settings.hpp>
#include <kiln/target.hpp>

namespace kiln::cli {

/// `kiln info`. The settings have been through WithEnvironment.
Report DescribeMachine(const Settings& settings);

/// Fills what a target leaves out from this machine's GPUs, if it has any that work.
TargetContext MachineContext();

}  // namespace kiln::cli
