#pragma once

#include <kiln/problem.hpp>

namespace kiln {

/// Problem::BytesMoved, without the inputs that a stride longer than the filter leaves unread.
double BytesTouched(const Problem& problem);

}  // namespace kiln
