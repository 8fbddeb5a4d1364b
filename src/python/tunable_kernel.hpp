#pragma once

#include "python/errors.hpp"

namespace kiln::python {

/// tune_kernel, and what it takes and gives.
void BindTunableKernel(nb::module_& module);

}  // namespace kiln::python
