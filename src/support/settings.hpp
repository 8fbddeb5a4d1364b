#pragma once

#include <kiln/settings.hpp>

namespace kiln {

/// Fills each unset field from its environment variable, if that is set. Defaults are left to the
/// layer that uses the field. Throws InvalidArgument, naming the variable, for a bad value.
Settings WithEnvironment(Settings settings);

}  // namespace kiln
