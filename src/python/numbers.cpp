#include "python/numbers.hpp"

#include "python/array_library.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace kiln::python {
namespace {

/// An array of one element converts too, but on a GPU that would wait for it.
bool MayBeNumber(nb::handle value) {
  return PyLong_CheckExact(value.ptr()) || ArrayLibrary::Of(value) == nullptr;
}

[[noreturn]] void RefuseAsOutOfRange(nb::handle value) {
  PyErr_Clear();
  Refuse(PyExc_OverflowError, "cannot hold {}", nb::str(value).c_str());
}

std::uint64_t IntegerBits(nb::handle value, bool is_signed, int bits) {
  if (!MayBeNumber(value) || PyIndex_Check(value.ptr()) == 0)
    Refuse(PyExc_TypeError, "takes an integer, but was given {}", TypeNameOf(value));
  const nb::object integer = Checked(PyNumber_Index(value.ptr()));
  const std::uint64_t word =
      is_signed ? static_cast<std::uint64_t>(PyLong_AsLongLong(integer.ptr()))
                : static_cast<std::uint64_t>(PyLong_AsUnsignedLongLong(integer.ptr()));
  const std::uint64_t from_least = is_signed ? word + (std::uint64_t{1} << (bits - 1)) : word;
  if (PyErr_Occurred() != nullptr || (bits < 64 && from_least >> bits != 0))
    RefuseAsOutOfRange(value);
  return word;
}

/// NumPy's is no integer.
bool IsNumpyBool(nb::handle value) {
  return MayBeNumber(value) && PyObject_CheckBuffer(value.ptr()) != 0 &&
         Checked(PyMemoryView_FromObject(value.ptr())).attr("format").equal(nb::str("?"));
}

/// Rounds once, to the nearest float of `bits` bits, of which `fraction_bits` follow the exponent.
std::uint64_t NarrowFloatBits(nb::handle value, int bits, int fraction_bits) {
  const double number = ToDouble(value);
  const int bias = (1 << (bits - fraction_bits - 2)) - 1;
  const std::uint64_t sign = std::signbit(number) ? std::uint64_t{1} << (bits - 1) : 0;
  const std::uint64_t infinity = static_cast<std::uint64_t>(2 * bias + 1) << fraction_bits;
  if (std::isnan(number)) return infinity | std::uint64_t{1} << (fraction_bits - 1);
  if (std::isinf(number)) return sign | infinity;
  const int exponent = std::max(std::ilogb(number), 1 - bias);
  // The leading one adds to the exponent, and so does a fraction that rounds up to the next.
  const std::uint64_t magnitude =
      (static_cast<std::uint64_t>(exponent + bias - 1) << fraction_bits) +
      std::llrint(std::ldexp(std::abs(number), fraction_bits - exponent));
  if (magnitude >= infinity) RefuseAsOutOfRange(value);
  return sign | magnitude;
}

}  // namespace

double ToDouble(nb::handle value) {
  if (PyFloat_CheckExact(value.ptr())) return PyFloat_AsDouble(value.ptr());
  if (MayBeNumber(value)) {
    const double number = PyFloat_AsDouble(value.ptr());
    if (PyErr_Occurred() == nullptr) return number;
    if (PyErr_ExceptionMatches(PyExc_OverflowError) != 0) RefuseAsOutOfRange(value);
    PyErr_Clear();
  }
  Refuse(PyExc_TypeError, "takes a number, but was given {}", TypeNameOf(value));
}

std::uint64_t ToBits(nb::handle value, const ParameterType& type) {
  using enum ParameterType::Kind;
  if (type.kind == Bool && IsNumpyBool(value)) return nb::bool_(value) ? 1 : 0;
  if (type.kind == Bfloat) return NarrowFloatBits(value, 16, 7);
  if (type.kind == Float && type.bits == 64) return std::bit_cast<std::uint64_t>(ToDouble(value));
  if (type.kind == Float) return NarrowFloatBits(value, type.bits, type.bits == 16 ? 10 : 23);
  return IntegerBits(value, type.kind == Signed || type.kind == Byte,
                     type.kind == Bool ? 1 : type.bits);
}

}  // namespace kiln::python
