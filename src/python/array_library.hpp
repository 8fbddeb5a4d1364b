#pragma once

#include "python/dlpack_abi.hpp"
#include "python/errors.hpp"

#include <cstdint>
#include <optional>

namespace kiln::python {

/// A view of a DLPack array, which lasts as long as this and the array both do.
struct Array {
  void* address() const {
    return tensor.data == nullptr ? nullptr : static_cast<char*>(tensor.data) + tensor.byte_offset;
  }
  /// From the first element to the end of the last. Throws BadValue for a negative stride.
  std::size_t SpanBytes() const;
  std::size_t ElementCount() const;
  bool IsDense() const {
    return SpanBytes() == ElementCount() * tensor.dtype.bits * tensor.dtype.lanes / 8;
  }
  void RequireWritable() const;

  DLTensor tensor{.device = {kDLCPU, 0}};
  bool is_read_only = false;
  nb::object capsule{};
};

/// "float32"
std::string TypeText(DLDataType type);

/// How to get at the arrays of one Python type. It needs the GIL.
class ArrayLibrary {
 public:
  /// In place of a stream, it says that the producer need not order its work before anything.
  static constexpr std::intptr_t kNoOrdering = -1;

  /// Null unless `value` is a DLPack array.
  static ArrayLibrary* Of(nb::handle value);

  explicit ArrayLibrary(nb::handle type);

  /// The stream that the library's own work goes to now, if there is a way to ask.
  std::optional<std::uintptr_t> CurrentStream(DLDevice device) const;

  /// `stream` is as for `__dlpack__`, and unset for the CPU.
  Array Export(nb::handle array, std::optional<std::intptr_t> stream);

  /// The same, but perhaps with no shape or strides. It is quicker for CuPy's arrays on `device`.
  Array ExportAddress(nb::handle array, std::optional<std::intptr_t> stream, DLDevice device);

 private:
  nb::object CallDlpack(nb::handle array, nb::handle stream);

  const dlpack::ExchangeApi* exchange_ = nullptr;
  nb::object current_stream_;
  bool takes_max_version_ = true;
  bool is_cupy_ = false;
  /// What CuPy's capsules have said of its devices, and of each dtype.
  DLDeviceType device_type_ = kDLCPU;
  nb::dict dlpack_types_;
};

/// What `__dlpack_device__` says.
DLDevice DeviceOf(nb::handle array);

}  // namespace kiln::python
