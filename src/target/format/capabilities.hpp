#pragma once

// rocRoller's names for what a processor can do.

#include <kiln/architecture.hpp>

#include <optional>
#include <span>

namespace kiln {

/// The names that a definition may list under `capabilities`.
std::span<const std::string_view> ListedCapabilities();
bool IsListedCapability(std::string_view name);

/// Whether it is a listed name that rocRoller lacks.
bool IsKilnCapability(std::string_view name);

/// A capability that is no entry of its own, because another field of the definition says it.
struct DerivedCapability {
  std::string_view name;
  std::string_view source;  ///< The key of that field.
  std::optional<int> (*value)(const Architecture&);
};

/// Null if `name` is not one.
const DerivedCapability* FindDerivedCapability(std::string_view name);

}  // namespace kiln
