#pragma once

// Definitions in the schema of rocRoller's GPUArchitecture.

#include "target/format/cursor.hpp"
#include "target/format/definition_files.hpp"

namespace kiln {

struct ImportedArchitecture {
  Cursor node;
  Architecture architecture;
};

/// One definition for each processor in the map `entries`. What the schema cannot say, such as
/// registers, comes from the known definition of that processor.
std::vector<ImportedArchitecture> ReadRocRoller(const Cursor& entries,
                                                const KnownDefinitions& known);

}  // namespace kiln
