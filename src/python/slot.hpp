#pragma once

#include "python/call.hpp"

#include <kiln/operation.hpp>

namespace kiln::python {

/// What a plan expects of the value for one operand or uid. It needs the GIL.
class Slot {
 public:
  /// With no tensor, it takes a number.
  explicit Slot(std::string label, std::optional<Tensor> tensor = {}, bool is_written = false)
      : label_(std::move(label)), tensor_(std::move(tensor)), is_written_(is_written) {}

  /// Throws BadValue, with the label, unless an array has the planned type, dims and strides.
  BoundValue Bind(nb::handle value, Call& call) const;

 private:
  const void* AddressOf(nb::handle value, Call& call) const;
  bool HasPlannedLayout(const DLTensor& given) const;

  std::string label_;
  std::optional<Tensor> tensor_;
  bool is_written_;
  /// What the tensor's type is to DLPack, once an array has had it.
  mutable DLDataType dlpack_type_{};
};

}  // namespace kiln::python
