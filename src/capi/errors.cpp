// The version, errors and the log.

#include "capi/boundary.hpp"

#include <kiln/log.hpp>

namespace kiln::capi {
namespace {

thread_local std::string last_message;

}  // namespace

kilnStatus Failed(kilnStatus status, const char* message) noexcept {
  try {
    last_message = message;
  } catch (const std::bad_alloc&) {
    last_message.clear();
  }
  return status;
}

}  // namespace kiln::capi

using namespace kiln;
using namespace kiln::capi;

const char* kilnGetVersion() { return KILN_VERSION; }

const char* kilnGetErrorString(kilnStatus status) {
  if (status == KILN_SUCCESS) return "success";
  if (status < KILN_SUCCESS || status > KILN_INTERNAL_ERROR) return "unknown status";
  return ToString(static_cast<Status>(status))
      .data();  // NOLINT(*-stringview-data-usage): a literal
}

const char* kilnGetLastErrorMessage() { return last_message.c_str(); }

kilnStatus kilnSetLogLevel(kilnLogLevel level) {
  return Guarded([&] {
    if (level < KILN_LOG_OFF || level > KILN_LOG_DEBUG)
      Fail(Status::InvalidArgument, "there is no log level {}", static_cast<int>(level));
    SetLogLevel(static_cast<LogLevel>(level));
  });
}

kilnStatus kilnSetLogCallback(kilnLogCallback callback, void* context) {
  const auto forward = [=](LogLevel level, std::string_view message) {
    callback(context, static_cast<kilnLogLevel>(level), std::string(message).c_str());
  };
  return Guarded([&] { SetLogCallback(callback != nullptr ? forward : LogCallback()); });
}
