#include "python/errors.hpp"

#include <kiln/error.hpp>

#include <cstring>

namespace kiln::python {
namespace {

void TranslateException(const std::exception_ptr& exception, void* error_type) {
  try {
    std::rethrow_exception(exception);
  } catch (const BadValue& error) {
    PyErr_SetString(error.type, error.what());
  } catch (const Error& error) {
    // A compiler's log quotes the source, which may not be UTF-8.
    const char* text = error.what();
    const nb::handle type(static_cast<PyObject*>(error_type));
    const nb::object raised = type(
        Checked(PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "replace")));
    raised.attr("status") = error.status();
    PyErr_SetObject(type.ptr(), raised.ptr());
  }
}

}  // namespace

std::string TypeNameOf(nb::handle value) { return nb::inst_name(value).c_str(); }

void BindErrors(nb::module_& module) {
  nb::enum_<Status>(module, "Status", "The kind of a failure.")
      .value("INVALID_ARGUMENT", Status::InvalidArgument)
      .value("NOT_FOUND", Status::NotFound)
      .value("UNSUPPORTED", Status::Unsupported)
      .value("UNAVAILABLE", Status::Unavailable)
      .value("COMPILE_FAILED", Status::CompileFailed)
      .value("DEVICE_FAILED", Status::DeviceFailed)
      .value("OUT_OF_MEMORY", Status::OutOfMemory)
      .value("IO_FAILED", Status::IoFailed)
      .value("INTERNAL", Status::Internal);
  nb::object error_type = nb::module_::import_("kiln._error").attr("Error");
  nb::register_exception_translator(TranslateException, error_type.release().ptr());
}

}  // namespace kiln::python
