#pragma once

// Conversions of one 8-bit float, in plain arithmetic that every target has.

#include "lowering/ir/ir.hpp"
#include "problem/float8.hpp"

namespace kiln::lowering {

/// To f32, which holds every value.
Value DecodeFloat8(Ir& ir, Value byte, const Float8Format& format);
Value DecodeE8M0(Ir& ir, Value byte);
/// From f32, to the nearest even. A finite number that is too large becomes the largest value. As
/// in HIP, an infinity stays one, or becomes a NaN in a format that has none.
Value EncodeFloat8(Ir& ir, Value number, const Float8Format& format);

}  // namespace kiln::lowering
