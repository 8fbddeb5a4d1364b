#pragma once

#include "compiler/program_input.hpp"
#include "support/files.hpp"

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace kiln {

/// One thing that a compile depended on: what a file held, or whether there was one.
struct Probe {
  static constexpr std::string_view kAbsent{};
  static constexpr std::string_view kPresent = "present";

  Location location;
  std::string state;  ///< kAbsent, kPresent, or the bytes of the contents' digest.

  /// Packs ignore these, as they do the compiler.
  bool BelongsToToolchain() const {
    return location.root == Location::Toolkit || location.root == Location::System;
  }

  bool operator==(const Probe&) const = default;
  static auto Fields(auto& self) { return std::tie(self.location, self.state); }
};

/// What a Location's root stands for in one request. Borrows its members.
struct Roots {
  const ProgramInput& input;
  const SourceMap& sources;
  std::string_view toolkit_dir;

  /// Takes a resolved location. Empty for a root that is not on disk, or that this request lacks.
  fs::path PathOf(const Location& location) const;

  /// Says what differs from when the probes were taken; nothing if they all still hold.
  std::optional<std::string> FindChange(std::span<const Probe> probes) const;
};

}  // namespace kiln
