#pragma once

#include "target/format/cursor.hpp"

#include <kiln/architecture.hpp>

namespace kiln {

/// Refuses a definition that is incomplete or contradicts itself. `node` is where it was written.
void Validate(const Architecture& architecture, const Cursor& node);

}  // namespace kiln
