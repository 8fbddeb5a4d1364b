#pragma once

// Not part of <kiln/kiln.hpp>, since it needs DLPack's header. A copy that was included first
// serves.

#include <kiln/export.hpp>
#include <kiln/tensor.hpp>

#ifndef DLPACK_DLPACK_H_
#include <dlpack/dlpack.h>
#endif

namespace kiln {

/// The memory still belongs to the DLTensor's owner.
struct TensorView {
  Tensor tensor;  ///< Its alignment is that of the address, up to 16 bytes.
  void* address = nullptr;
};

/// Throws for a type, stride or address that kiln cannot take. It does not check the device.
/// Thread-safe.
KILN_EXPORT TensorView FromDLPack(const DLTensor& tensor);

}  // namespace kiln
