#pragma once

#include <kiln/error.hpp>
#include <kiln/log.hpp>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace kiln::test {

using testing::HasSubstr;
using testing::Not;

inline constexpr Status kInvalid = Status::InvalidArgument;
inline constexpr Status kUnsupported = Status::Unsupported;

/// Matches a callable that throws an Error with this status and all these pieces in its message.
template <typename... Pieces>
auto FailsWith(Status status, const Pieces&... pieces) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property("status", &Error::status, status),
                     testing::Property("what", &Error::what, HasSubstr(pieces))...));
}

/// Sets or unsets an environment variable for a scope.
class ScopedEnvironment {
 public:
  ScopedEnvironment(const char* name, const std::optional<std::string>& value) : name_(name) {
    if (const char* earlier = std::getenv(name)) earlier_ = earlier;
    Apply(value);
  }
  ScopedEnvironment(const ScopedEnvironment&) = delete;
  ScopedEnvironment& operator=(const ScopedEnvironment&) = delete;
  ~ScopedEnvironment() { Apply(earlier_); }

 private:
  void Apply(const std::optional<std::string>& value) const {
    value ? setenv(name_, value->c_str(), 1) : unsetenv(name_);
  }

  const char* name_;
  std::optional<std::string> earlier_;
};

/// Collects the log, down to `level`, for a scope.
class CapturedLog {
 public:
  explicit CapturedLog(LogLevel level = LogLevel::Warning) {
    SetLogLevel(level);
    SetLogCallback([this](LogLevel, std::string_view message) {
      const std::scoped_lock lock(mutex_);
      messages_.emplace_back(message);
    });
  }
  CapturedLog(const CapturedLog&) = delete;
  CapturedLog& operator=(const CapturedLog&) = delete;
  ~CapturedLog() {
    SetLogCallback(nullptr);
    SetLogLevel(std::nullopt);
  }

  std::vector<std::string> Messages() const {
    const std::scoped_lock lock(mutex_);
    return messages_;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> messages_;
};

}  // namespace kiln::test

/// EXPECT_FAILS(statement, Status::NotFound, "piece of the message", ...)
#define EXPECT_FAILS(statement, ...) \
  EXPECT_THAT([&] { static_cast<void>(statement); }, ::kiln::test::FailsWith(__VA_ARGS__))
