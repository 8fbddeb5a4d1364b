#pragma once

// The tables that src/arch_embedder writes from arch_defs/. Each is sorted by name.

#include <span>
#include <string_view>

namespace kiln {

struct EmbeddedRow {
  std::string_view name;
  std::string_view value;
};

using EmbeddedTable = std::span<const EmbeddedRow>;

/// Each value is one whole definition, as msgpack, so a lookup decodes nothing else.
extern const EmbeddedTable kEmbeddedArchitectures;
extern const EmbeddedTable kEmbeddedFamilies;

/// Each value is the name of an architecture.
extern const EmbeddedTable kEmbeddedAliases;

}  // namespace kiln
