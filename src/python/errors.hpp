#pragma once

#include <fmt/format.h>
#include <nanobind/nanobind.h>

#include <stdexcept>
#include <string>

namespace kiln::python {

namespace nb = nanobind;

/// A value of the caller's that cannot be used. It reaches Python as an exception of `type`.
struct BadValue : std::runtime_error {
  BadValue(PyObject* python_type, const std::string& message)
      : runtime_error(message), type(python_type) {}

  PyObject* type;
};

template <typename... Args>
[[noreturn]] void Refuse(PyObject* type, fmt::format_string<Args...> format, Args&&... args) {
  throw BadValue(type, fmt::format(format, std::forward<Args>(args)...));
}

/// Puts `subject()` before the message of a BadValue from `work`, which reads "is ..." or the like.
auto About(const auto& subject, const auto& work) {
  try {
    return work();
  } catch (const BadValue& error) {
    Refuse(error.type, "{} {}", subject(), error.what());
  }
}

/// Takes the result of a call to Python's C API, which is null if that raised an exception.
inline nb::object Checked(PyObject* result) {
  if (result == nullptr) nb::raise_python_error();
  return nb::steal(result);
}

std::string TypeNameOf(nb::handle value);

void BindErrors(nb::module_& module);

}  // namespace kiln::python
