#pragma once

// Python's numbers as C's. Each function throws BadValue for another kind of value, or one that is
// out of range.

#include "compiler/parameter_types.hpp"
#include "python/errors.hpp"

#include <cstdint>

namespace kiln::python {

double ToDouble(nb::handle value);

/// The bytes of the value, from the least significant.
std::uint64_t ToBits(nb::handle value, const ParameterType& type);

}  // namespace kiln::python
