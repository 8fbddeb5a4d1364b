#pragma once

#include "python/signature.hpp"

#include <kiln/kernel.hpp>

#include <memory>

namespace kiln::python {

/// Python's kiln.Kernel.
struct TypedKernel {
  KernelInvoke invoke;
  std::shared_ptr<const KernelSignature> signature;
  Place place;
};

using Sizes = std::vector<std::size_t>;

inline Sizes ToSizes(Size3 size) { return {size.x, size.y, size.z}; }

void BindKernel(nb::module_& module);

}  // namespace kiln::python
