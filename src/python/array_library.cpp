#include "python/array_library.hpp"

#include <bit>
#include <functional>
#include <numeric>
#include <unordered_map>

namespace kiln::python {
namespace {

/// What every export needs. It is never destroyed, since Python ends first.
struct Constants {
  static const Constants& Get() {
    static const auto* constants = new Constants;
    return *constants;
  }
  static nb::object Interned(const char* name) { return Checked(PyUnicode_InternFromString(name)); }

  nb::object method = Interned("__dlpack__");
  nb::object version = nb::make_tuple(dlpack::kMajorVersion, 1);
  nb::object keywords = nb::make_tuple(Interned("stream"), Interned("max_version"));
  nb::object older_keywords = nb::make_tuple(Interned("stream"));
  nb::object dtype = Interned("dtype");
  nb::object data = Interned("data");
  nb::object ptr = Interned("ptr");
  nb::object device_id = Interned("device_id");
};

// The capsule is not marked as used, so it goes on owning the tensor.
Array ReadCapsule(nb::object capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor") != 0) {
    const auto* managed =
        static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
    return {managed->dl_tensor, false, std::move(capsule)};
  }
  const auto* managed = static_cast<dlpack::VersionedTensor*>(
      PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
  if (managed == nullptr) {
    PyErr_Clear();
    Refuse(PyExc_TypeError, "has a __dlpack__ that gives no DLPack capsule");
  }
  if (managed->version.major != dlpack::kMajorVersion)
    Refuse(PyExc_TypeError, "is of DLPack {}, and kiln reads version 1", managed->version.major);
  // What is written to a copy is lost.
  const bool is_read_only = (managed->flags & (dlpack::kReadOnlyFlag | dlpack::kCopiedFlag)) != 0;
  return {managed->tensor, is_read_only, std::move(capsule)};
}

}  // namespace

std::size_t Array::ElementCount() const {
  return std::accumulate(tensor.shape, tensor.shape + tensor.ndim, std::size_t{1},
                         std::multiplies());
}

std::size_t Array::SpanBytes() const {
  std::size_t span = ElementCount();
  if (span != 0 && tensor.strides != nullptr) {
    span = 1;
    for (int dim = 0; dim < tensor.ndim; ++dim) {
      const std::int64_t reach = (tensor.shape[dim] - 1) * tensor.strides[dim];
      if (reach < 0) Refuse(PyExc_ValueError, "has a negative stride");
      span += reach;
    }
  }
  return span * tensor.dtype.bits * tensor.dtype.lanes / 8;
}

void Array::RequireWritable() const {
  if (is_read_only) Refuse(PyExc_ValueError, "may be written to, but the array is read-only");
}

std::string TypeText(DLDataType type) {
  constexpr std::string_view kNames[] = {"int", "uint", "float", "handle", "bfloat", "complex"};
  if (type.code == dlpack::kBoolCode) return "bool";
  if (type.code >= std::size(kNames)) return fmt::format("DLPack's type {}", type.code);
  return fmt::format("{}{}", kNames[type.code], type.bits);
}

ArrayLibrary* ArrayLibrary::Of(nb::handle value) {
  static auto& by_type = *new std::unordered_map<PyObject*, ArrayLibrary>;
  const nb::handle type = value.type();
  if (const auto found = by_type.find(type.ptr()); found != by_type.end()) return &found->second;
  if (!nb::hasattr(type, Constants::Get().method)) return nullptr;
  ArrayLibrary library(type);
  // The reference keeps another type from getting the same address.
  return &by_type.try_emplace(type.inc_ref().ptr(), std::move(library)).first->second;
}

ArrayLibrary::ArrayLibrary(nb::handle type)
    : current_stream_(nb::module_::import_("kiln._streams").attr("current_stream_getter")(type)) {
  const nb::object cupy = nb::module_::import_("sys").attr("modules").attr("get")("cupy");
  is_cupy_ = type.is(nb::getattr(cupy, "ndarray", nb::none()));
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") == 0) return;
  const auto* api =
      static_cast<dlpack::ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  if (api->version.major == dlpack::kMajorVersion) exchange_ = api;
}

std::optional<std::uintptr_t> ArrayLibrary::CurrentStream(DLDevice device) const {
  if (exchange_ != nullptr) {
    void* stream = nullptr;
    if (exchange_->current_stream(device.device_type, device.device_id, &stream) != 0)
      nb::raise_python_error();
    return reinterpret_cast<std::uintptr_t>(stream);
  }
  if (current_stream_.is_none()) return std::nullopt;
  return nb::cast<std::uintptr_t>(current_stream_(device.device_id));
}

Array ArrayLibrary::Export(nb::handle array, std::optional<std::intptr_t> stream) {
  if (exchange_ != nullptr && exchange_->view != nullptr &&
      stream.value_or(kNoOrdering) == kNoOrdering) {
    Array viewed;
    if (exchange_->view(array.ptr(), &viewed.tensor) != 0) nb::raise_python_error();
    return viewed;
  }
  return ReadCapsule(CallDlpack(array, stream ? nb::cast(*stream) : nb::none()));
}

// CuPy's `__dlpack__` asks the driver about the memory on every call. Its attributes do not.
Array ArrayLibrary::ExportAddress(nb::handle array, std::optional<std::intptr_t> stream,
                                  DLDevice device) {
  if (!is_cupy_ || exchange_ != nullptr || stream != kNoOrdering) return Export(array, stream);
  const Constants& names = Constants::Get();
  const nb::object dtype = array.attr(names.dtype);
  const nb::object memory = array.attr(names.data);
  const nb::object known = nb::borrow(PyDict_GetItem(dlpack_types_.ptr(), dtype.ptr()));
  if (known && device.device_type == device_type_ &&
      device.device_id == nb::cast<int>(memory.attr(names.device_id))) {
    return {{.data = std::bit_cast<void*>(nb::cast<std::uintptr_t>(memory.attr(names.ptr))),
             .device = device,
             .dtype = std::bit_cast<DLDataType>(nb::cast<std::uint32_t>(known))}};
  }
  Array exported = Export(array, stream);
  device_type_ = exported.tensor.device.device_type;
  dlpack_types_[dtype] = std::bit_cast<std::uint32_t>(exported.tensor.dtype);
  return exported;
}

nb::object ArrayLibrary::CallDlpack(nb::handle array, nb::handle stream) {
  const Constants& call = Constants::Get();
  PyObject* const arguments[] = {array.ptr(), stream.ptr(), call.version.ptr()};
  const auto call_with = [&](const nb::object& keywords) {
    return PyObject_VectorcallMethod(call.method.ptr(), arguments, 1, keywords.ptr());
  };
  if (takes_max_version_) {
    PyObject* capsule = call_with(call.keywords);
    // The protocol's way to tell a producer from before DLPack 1.0.
    if (capsule != nullptr || PyErr_ExceptionMatches(PyExc_TypeError) == 0) return Checked(capsule);
    PyErr_Clear();
  }
  nb::object capsule = Checked(call_with(call.older_keywords));
  takes_max_version_ = false;
  return capsule;
}

DLDevice DeviceOf(nb::handle array) {
  const nb::object device = array.attr("__dlpack_device__")();
  return {static_cast<DLDeviceType>(nb::cast<int>(nb::int_(device[0]))), nb::cast<int>(device[1])};
}

}  // namespace kiln::python
