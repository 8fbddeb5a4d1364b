#pragma once

#include "python/errors.hpp"

namespace kiln::python {

/// What kiln.torch runs an operator with.
void BindCallPlan(nb::module_& module);

}  // namespace kiln::python
