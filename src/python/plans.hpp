#pragma once

#include "python/errors.hpp"

namespace kiln::python {

/// Operation and GraphPlan.
void BindPlans(nb::module_& module);

}  // namespace kiln::python
