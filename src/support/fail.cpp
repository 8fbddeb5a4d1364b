#include "support/fail.hpp"

#include <system_error>

namespace kiln {

std::string_view ToString(Status status) {
  switch (status) {
    case Status::InvalidArgument:
      return "invalid argument";
    case Status::NotFound:
      return "not found";
    case Status::Unsupported:
      return "unsupported";
    case Status::Unavailable:
      return "unavailable";
    case Status::CompileFailed:
      return "compile failed";
    case Status::DeviceFailed:
      return "device failed";
    case Status::OutOfMemory:
      return "out of memory";
    case Status::IoFailed:
      return "input or output failed";
    case Status::Internal:
      break;
  }
  return "internal error";
}

std::string ErrnoText(int error) { return std::generic_category().message(error); }

}  // namespace kiln
