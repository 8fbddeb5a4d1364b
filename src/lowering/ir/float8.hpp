#pragma once

// Conversions of one 8-bit float, in plain arithmetic that every target has.

#include "lowering/ir/ir.hpp"
#include "problem/float8.hpp"

namespace kiln::lowering {

/// To f32, which holds every value.
Value DecodeFloat8(Ir& ir, Value byte, const Float8Format& format);
/// From f32, to the nearest even. What is too large, an infinity too, becomes the largest value.
Value EncodeFloat8(Ir& ir, Value number, const Float8Format& format);

}  // namespace kiln::lowering
