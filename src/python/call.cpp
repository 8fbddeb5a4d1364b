#include "python/call.hpp"

#include <bit>

namespace kiln::python {
namespace {

DLDevice DlpackDeviceOf(const Place& place) {
  if (place.backend == Backend::Host) return {kDLCPU, 0};
  return {place.backend == Backend::Hip ? kDLROCM : kDLCUDA, place.device};
}

std::string DeviceText(DLDevice device) {
  if (device.device_type == kDLCPU) return "the CPU";
  if (device.device_type == kDLROCM) return fmt::format("ROCm device {}", device.device_id);
  if (device.device_type == kDLCUDA) return fmt::format("CUDA device {}", device.device_id);
  return fmt::format("a device of DLPack's type {}", static_cast<int>(device.device_type));
}

}  // namespace

Stream Place::StreamAt(std::uintptr_t number) const {
  if (backend == Backend::Host && number != 0)
    Refuse(PyExc_ValueError, "the stream is {:#x}, but the CPU has no streams", number);
  return {backend, std::bit_cast<void*>(number)};
}

Array Call::Borrow(ArrayLibrary& library, nb::handle value, Needs needs) {
  Array array;
  try {
    const auto stream = StreamToExportFor(library);
    array = needs == Needs::Layout ? library.Export(value, stream)
                                   : library.ExportAddress(value, stream, DlpackDeviceOf(place_));
  } catch (const nb::python_error&) {
    // A library objects to the stream of a device that is not its own, without saying so.
    RequireReachable(DeviceOf(value));
    throw;
  }
  RequireReachable(array.tensor.device);
  if (array.capsule) capsules_.push_back(std::move(array.capsule));
  return array;
}

std::optional<std::intptr_t> Call::StreamToExportFor(const ArrayLibrary& library) {
  if (place_.backend == Backend::Host) return std::nullopt;
  if (&library == library_on_stream_) return ArrayLibrary::kNoOrdering;
  const StreamChoice current = library.CurrentStream(DlpackDeviceOf(place_));
  if (!stream_) stream_ = current.value_or(0);
  if (current == stream_) {
    library_on_stream_ = &library;
    return ArrayLibrary::kNoOrdering;
  }
  // DLPack's number for the null stream is 0 on ROCm, but 1 on CUDA.
  return *stream_ == 0 && place_.backend == Backend::Cuda ? 1
                                                          : static_cast<std::intptr_t>(*stream_);
}

void Call::RequireReachable(DLDevice device) const {
  const DLDevice own = DlpackDeviceOf(place_);
  const DLDeviceType type = device.device_type;
  if (type == own.device_type && (type == kDLCPU || device.device_id == own.device_id)) return;
  // Pinned and managed memory belongs to no one device.
  if (type == kDLROCMHost && place_.backend != Backend::Cuda) return;
  if (type == kDLCUDAHost && place_.backend != Backend::Hip) return;
  if (type == kDLCUDAManaged && place_.backend == Backend::Cuda) return;
  Refuse(PyExc_ValueError, "is on {}, but the Handle is on {}{}", DeviceText(device),
         DeviceText(own), type == kDLCPU ? "; Handle(backend='host') runs on the CPU" : "");
}

std::optional<void*> RawAddressOf(nb::handle value) {
  if (!nb::isinstance(value, nb::module_::import_("ctypes").attr("c_void_p"))) return std::nullopt;
  const nb::object address = value.attr("value");
  return address.is_none() ? nullptr : PyLong_AsVoidPtr(address.ptr());
}

void* RequireRawAddress(nb::handle value) {
  if (const auto address = RawAddressOf(value)) return *address;
  Refuse(PyExc_TypeError, "takes a DLPack array or a ctypes.c_void_p, but was given {}",
         TypeNameOf(value));
}

}  // namespace kiln::python
