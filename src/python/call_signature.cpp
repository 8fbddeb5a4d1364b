#include "python/call_signature.hpp"

#include "problem/limits.hpp"

#include <bit>

namespace kiln::python {
namespace {

bool IsNumberOrNone(nb::handle value) {
  return PyLong_CheckExact(value.ptr()) || PyFloat_CheckExact(value.ptr()) ||
         PyBool_Check(value.ptr()) || value.is_none();
}

/// Calls `visit` for each item of a tuple or list, or each key and value of a dict. False for
/// anything else.
bool VisitItems(nb::handle value, const auto& visit) {
  if (PyTuple_Check(value.ptr())) {
    for (const nb::handle item : nb::borrow<nb::tuple>(value)) visit(item);
  } else if (PyList_Check(value.ptr())) {
    for (const nb::handle item : nb::borrow<nb::list>(value)) visit(item);
  } else if (PyDict_Check(value.ptr())) {
    for (const auto& [key, item] : nb::borrow<nb::dict>(value)) {
      visit(key);
      visit(item);
    }
  } else {
    return false;
  }
  return true;
}

/// Each value is a letter for its kind and then its contents, so no two sequences look alike.
class SignatureWriter {
 public:
  void Write(nb::handle value) {
    if (PyLong_CheckExact(value.ptr())) {
      Put('i', nb::cast<std::int64_t>(value));
    } else if (PyFloat_CheckExact(value.ptr())) {
      Put('f', PyFloat_AsDouble(value.ptr()));
    } else if (IsNumberOrNone(value)) {
      Put(value.is_none() ? 'N' : value.is(Py_True) ? 'T' : 'F');
    } else if (VisitItems(value, [this](nb::handle item) { Put(','), Write(item); })) {
      Put(')');
    } else if (PyUnicode_Check(value.ptr())) {
      WriteText('s', value);
    } else if (ArrayLibrary* library = ArrayLibrary::Of(value)) {
      WriteArray(library->Export(value, std::nullopt));
    } else {
      WriteText('r', nb::repr(value));
    }
  }

  nb::bytes Finish() const { return nb::bytes(bytes_.data(), bytes_.size()); }

 private:
  void Put(const auto&... values) { (Append(&values, sizeof values), ...); }

  void Append(const void* data, std::size_t size_bytes) {
    const auto* first = static_cast<const char*>(data);
    bytes_.insert(bytes_.end(), first, first + size_bytes);
  }

  void WriteText(char kind, nb::handle text) {
    Py_ssize_t size = 0;
    const char* data = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
    if (data == nullptr) nb::raise_python_error();
    Put(kind, size);
    Append(data, size);
  }

  void WriteArray(const Array& array) {
    const DLTensor& tensor = array.tensor;
    const auto address = std::bit_cast<std::uintptr_t>(array.address());
    const int alignment = std::countr_zero(address | kWidestAlignment);
    Put(tensor.strides == nullptr ? 'p' : 'a', tensor.device, tensor.dtype, tensor.ndim, alignment);
    Append(tensor.shape, tensor.ndim * sizeof *tensor.shape);
    if (tensor.strides != nullptr) Append(tensor.strides, tensor.ndim * sizeof *tensor.strides);
  }

  boost::container::small_vector<char, 1024> bytes_;
};

nb::bytes SignatureOfCall(const nb::args& values) {
  SignatureWriter writer;
  writer.Write(values);
  return writer.Finish();
}

}  // namespace

void CollectArrays(nb::handle value, ArrayArguments& arrays) {
  if (IsNumberOrNone(value) || PyUnicode_Check(value.ptr())) return;
  if (VisitItems(value, [&](nb::handle item) { CollectArrays(item, arrays); })) return;
  if (ArrayLibrary* library = ArrayLibrary::Of(value))
    arrays.push_back({nb::borrow(value), library->Export(value, std::nullopt).address()});
}

void BindCallSignature(nb::module_& module) {
  using namespace nb::literals;
  module.def("call_signature", SignatureOfCall, "values"_a,
             nb::sig("def call_signature(*values: object) -> bytes"),
             "A key for the values, in which an array counts by its device, type, layout and "
             "alignment.");
}

}  // namespace kiln::python
