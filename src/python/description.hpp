#pragma once

#include "python/errors.hpp"

namespace kiln::python {

/// Description, Node and Graph, whose keywords come from the table of operations.
void BindDescriptions(nb::module_& module);

}  // namespace kiln::python
