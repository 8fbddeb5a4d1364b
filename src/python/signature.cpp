#include "python/signature.hpp"

#include "python/numbers.hpp"

namespace kiln::python {
namespace {

using Kind = ParameterType::Kind;

/// A pointer to bytes, to a struct or to nothing may be to any array.
bool PointsTo(const ParameterType& type, DLDataType element) {
  const auto is = [&](int code) {
    return std::cmp_equal(element.code, code) && std::cmp_equal(element.bits, type.bits);
  };
  switch (type.kind) {
    case Kind::Bool:
      return is(dlpack::kBoolCode) || is(kDLUInt);
    case Kind::Signed:
      return is(kDLInt);
    case Kind::Unsigned:
      return is(kDLUInt) || type.bits == 8;
    case Kind::Float:
      return is(kDLFloat);
    case Kind::Bfloat:
      return is(kDLBfloat);
    default:
      return true;
  }
}

Array BorrowFor(const ParameterType& type, std::size_t size, ArrayLibrary& library,
                nb::handle value, Call& call, Needs needs) {
  if (type.kind == Kind::Unknown ? size != sizeof(void*) : !type.is_pointer)
    Refuse(PyExc_TypeError, "is no pointer, but was given an array");
  Array array = call.Borrow(library, value, needs);
  if (!PointsTo(type, array.tensor.dtype))
    Refuse(PyExc_TypeError, "was given an array of {}", TypeText(array.tensor.dtype));
  if (type.is_pointer && !type.points_to_const) array.RequireWritable();
  return array;
}

nb::object BytesOfSize(nb::handle value, std::size_t size) {
  if (PyObject_CheckBuffer(value.ptr()) == 0) {
    Refuse(PyExc_TypeError,
           "was given {}, and kiln does not guess how to convert it. Pass a value of {} bytes that "
           "has a type of its own, such as a NumPy scalar or a ctypes object",
           TypeNameOf(value), size);
  }
  nb::object bytes = Checked(PyBytes_FromObject(value.ptr()));
  if (nb::len(bytes) != size) {
    Refuse(PyExc_TypeError, "takes {} bytes, but was given {} of {}", size, TypeNameOf(value),
           nb::len(bytes));
  }
  return bytes;
}

Argument ConvertTo(const ParameterType& type, std::size_t size, nb::handle value, Call& call) {
  if (!type.is_pointer && type.bits != 0) return {ToBits(value, type)};
  if (ArrayLibrary* library = ArrayLibrary::Of(value)) {
    const Array array = BorrowFor(type, size, *library, value, call, Needs::Address);
    return {reinterpret_cast<std::uintptr_t>(array.address())};
  }
  const bool may_be_pointer =
      type.is_pointer || (type.kind == Kind::Unknown && size == sizeof(void*));
  if (may_be_pointer && value.is_none()) return {};
  if (!type.is_pointer) return {.bytes = BytesOfSize(value, size)};
  if (const auto address = RawAddressOf(value)) return {reinterpret_cast<std::uintptr_t>(*address)};
  Refuse(PyExc_TypeError, "takes a DLPack array, a ctypes.c_void_p or None, but was given {}",
         TypeNameOf(value));
}

}  // namespace

KernelSignature::KernelSignature(std::string kernel_name, const KernelInfo& kernel,
                                 const ParameterTypes& known)
    : kernel_name_(std::move(kernel_name)), types_(kernel.arguments.size()) {
  if (const auto found = known.find(kernel.entry); found != known.end()) types_ = found->second;
  for (const ArgumentInfo& argument : kernel.arguments) sizes_.push_back(argument.size);
}

void KernelSignature::RequireCount(std::size_t count) const {
  if (count == sizes_.size()) return;
  Refuse(PyExc_TypeError, "{} takes {} arguments, but was given {}", kernel_name_, sizes_.size(),
         count);
}

Argument KernelSignature::Convert(std::size_t position, nb::handle value, Call& call) const {
  return About([&] { return Label(position); },
               [&] { return ConvertTo(types_[position], sizes_[position], value, call); });
}

Array KernelSignature::Borrow(std::size_t position, nb::handle value, Call& call) const {
  return About(
      [&] { return Label(position); },
      [&] {
        ArrayLibrary* library = ArrayLibrary::Of(value);
        if (library == nullptr)
          Refuse(PyExc_TypeError, "takes a DLPack array, but was given {}", TypeNameOf(value));
        return BorrowFor(types_[position], sizes_[position], *library, value, call, Needs::Layout);
      });
}

std::string KernelSignature::Label(std::size_t position) const {
  const std::string& type = types_[position].text;
  return fmt::format("{}: argument {} ({})", kernel_name_, position + 1,
                     type.empty() ? "of unknown type" : type);
}

}  // namespace kiln::python
