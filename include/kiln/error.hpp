#pragma once

#include <kiln/export.hpp>

#include <stdexcept>
#include <string>
#include <string_view>

namespace kiln {

/// The kind of a failure. The numbers never change.
enum class Status {
  InvalidArgument = 1,  ///< The call or its input is wrong.
  NotFound = 2,         ///< No such program, kernel, key or file.
  Unsupported = 3,      ///< Well formed, but this device or kiln does not do it.
  Unavailable = 4,      ///< A device, compiler or library is missing.
  CompileFailed = 5,    ///< The compiler reported errors, crashed or ran out of time.
  DeviceFailed = 6,     ///< The driver reported an error.
  OutOfMemory = 7,
  IoFailed = 8,
  Internal = 9,  ///< A fault in kiln.
};

KILN_EXPORT std::string_view ToString(Status status);

/// What every kiln function throws. `what()` names the cause and holds any compiler log.
class KILN_EXPORT Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : runtime_error(message), status_(status) {}

  Status status() const noexcept { return status_; }

 private:
  Status status_;
};

}  // namespace kiln
