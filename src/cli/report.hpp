#pragma once

#include <kiln/error.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <string>

namespace kiln::cli {

/// What a command has to say, in both forms; main prints the one that was asked for.
///
/// A command that cannot finish throws Error: InvalidArgument, NotFound and Unsupported exit with
/// status 2, and the rest with 1.
struct Report {
  void AddLine(std::string_view label, std::string_view value) {
    text += fmt::format("{:<11}{}\n", label, value);
  }
  /// Under a heading.
  void AddDetail(std::string_view label, std::string_view value) {
    text += "  ";
    AddLine(label, value);
  }

  std::string text;
  nlohmann::ordered_json json;
  bool failed = false;         ///< The command ran to its end but found a fault: exit status 1.
  bool met_bad_input = false;  ///< It went on past bad input: exit status 2, unless it failed.
};

constexpr bool IsBadInput(Status status) {
  return status == Status::InvalidArgument || status == Status::NotFound ||
         status == Status::Unsupported;
}

}  // namespace kiln::cli
