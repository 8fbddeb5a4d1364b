#pragma once

#include "python/array_library.hpp"

#include <kiln/stream.hpp>

#include <boost/container/small_vector.hpp>

namespace kiln::python {

/// A hipStream_t or CUstream as a number, or nothing for the arrays' own.
using StreamChoice = std::optional<std::uintptr_t>;

/// Where a Handle's work runs.
struct Place {
  /// Throws BadValue for a stream on the host.
  Stream StreamAt(std::uintptr_t number) const;

  Backend backend = Backend::Host;
  int device = 0;
  StreamChoice stream{};
};

/// A kernel's pointer needs only an array's address and type.
enum class Needs : bool { Address, Layout };

/// The arrays of one launch or execution, and its stream. Unless the caller or the Handle chose
/// that, it is the current one of the first array's library. It needs the GIL.
class Call {
 public:
  Call(const Place& place, StreamChoice stream)
      : place_(place), stream_(stream ? stream : place.stream) {}

  /// Orders the work that is pending on the array before the stream's. The view lasts as long as
  /// this does. Throws BadValue unless the device can reach the array.
  Array Borrow(ArrayLibrary& library, nb::handle value, Needs needs = Needs::Layout);

  Stream stream() const { return place_.StreamAt(stream_.value_or(0)); }

 private:
  std::optional<std::intptr_t> StreamToExportFor(const ArrayLibrary& library);
  void RequireReachable(DLDevice device) const;

  Place place_;
  StreamChoice stream_;
  const ArrayLibrary* library_on_stream_ = nullptr;
  boost::container::small_vector<nb::object, 16> capsules_;
};

/// What a `ctypes.c_void_p` holds; nothing for another value.
std::optional<void*> RawAddressOf(nb::handle value);
/// The same, for an operand that is no array. Throws BadValue for another value.
void* RequireRawAddress(nb::handle value);

}  // namespace kiln::python
