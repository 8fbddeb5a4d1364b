#pragma once

#include "python/errors.hpp"

#include <kiln/tensor.hpp>

namespace kiln::python {

/// Takes a kiln.Tensor or a DLPack array on any device. Throws BadValue for anything else.
Tensor ToTensor(nb::handle value);

void BindTensor(nb::module_& module);

}  // namespace kiln::python
