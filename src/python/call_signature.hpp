#pragma once

#include "python/array_library.hpp"

#include <boost/container/small_vector.hpp>

namespace kiln::python {

struct ArrayArgument {
  nb::object array;
  void* address;
};

using ArrayArguments = boost::container::small_vector<ArrayArgument, 16>;

/// Adds the arrays that `value` is or holds, in the order that a signature lists them. Their
/// library must have DLPack's exchange API, without which an address lasts only for the export.
void CollectArrays(nb::handle value, ArrayArguments& arrays);

void BindCallSignature(nb::module_& module);

}  // namespace kiln::python
