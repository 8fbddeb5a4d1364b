#include "python/slot.hpp"

#include "problem/tensor_text.hpp"
#include "python/numbers.hpp"
#include "python/tensor.hpp"

#include <bit>

namespace kiln::python {

BoundValue Slot::Bind(nb::handle value, Call& call) const {
  return About([&] { return label_; },
               [&] { return tensor_ ? BoundValue(AddressOf(value, call)) : ToDouble(value); });
}

const void* Slot::AddressOf(nb::handle value, Call& call) const {
  ArrayLibrary* library = ArrayLibrary::Of(value);
  if (library == nullptr) return RequireRawAddress(value);
  const Array array = call.Borrow(*library, value);
  const DLDataType type = array.tensor.dtype;
  if (std::bit_cast<std::uint32_t>(type) != std::bit_cast<std::uint32_t>(dlpack_type_)) {
    if (const DataType given = ToTensor(value).type; given != tensor_->type) {
      Refuse(PyExc_TypeError, "is {}, but was planned as {}", ToString(given),
             ToString(tensor_->type));
    }
    dlpack_type_ = type;
  }
  if (!HasPlannedLayout(array.tensor)) {
    Refuse(PyExc_ValueError, "is {}, but was planned as {}", TensorText(ToTensor(value)),
           TensorText(*tensor_));
  }
  if (is_written_) array.RequireWritable();
  return array.address();
}

bool Slot::HasPlannedLayout(const DLTensor& given) const {
  if (!std::ranges::equal(std::span(given.shape, given.ndim), tensor_->dims)) return false;
  std::int64_t packed = 1;
  for (int dim = given.ndim - 1; dim >= 0; packed *= given.shape[dim--]) {
    const std::int64_t stride = given.strides != nullptr ? given.strides[dim] : packed;
    // Libraries differ on the strides that address nothing.
    if (given.shape[dim] > 1 && stride != tensor_->strides[dim])
      return tensor_->ElementCount() == 0;
  }
  return true;
}

}  // namespace kiln::python
