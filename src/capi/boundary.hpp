#pragma once

// What every function of <kiln/kiln.h> stands on.

#include "support/fail.hpp"

#include <kiln/kiln.h>
#include <kiln/handle.hpp>

#include <new>

struct kilnHandle_t {
  kiln::Handle handle;
  std::string device_name = handle.GetDeviceName();
};

namespace kiln::capi {

/// Keeps the message for kilnGetLastErrorMessage.
kilnStatus Failed(kilnStatus status, const char* message) noexcept;

/// Turns whatever `work` throws into a status.
template <typename Work>
kilnStatus Guarded(Work work) noexcept {
  try {
    work();
    return KILN_SUCCESS;
  } catch (const Error& error) {
    return Failed(static_cast<kilnStatus>(error.status()), error.what());
  } catch (const std::bad_alloc&) {
    return Failed(KILN_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return Failed(KILN_INTERNAL_ERROR, error.what());
  } catch (...) {
    return Failed(KILN_INTERNAL_ERROR, "a callback threw an exception");
  }
}

template <typename T>
T* NotNull(T* pointer, std::string_view name) {
  if (pointer == nullptr) Fail(Status::InvalidArgument, "{} is null", name);
  return pointer;
}

/// Sets a result, unless `make` throws. A null result is refused before anything is made.
template <typename T, typename Make>
kilnStatus Give(T* result, std::string_view name, Make make) noexcept {
  return Guarded([&] {
    NotNull(result, name);
    *result = make();
  });
}

inline const Handle& HandleOf(kilnHandle handle) { return NotNull(handle, "handle")->handle; }

}  // namespace kiln::capi
