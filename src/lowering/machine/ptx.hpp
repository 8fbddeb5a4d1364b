#pragma once

// Inline PTX. Operands are numbered from the results, as $0, $1 and so on. LLVM keeps each piece in
// order with the others and with all that uses memory.

#include "lowering/ir/ir.hpp"

#include <string>

namespace kiln::lowering {

Values Ptx(Ir& ir, const std::string& text, const Values& inputs = {},
           const std::vector<Type>& results = {});

/// For results that start out as `updated`, and replace them. They are numbered twice before the
/// inputs.
void UpdateByPtx(Ir& ir, std::span<Value> updated, const std::string& text, const Values& inputs);

/// As a matrix instruction's operand, for which f32 is TF32.
std::string_view MatrixTypeName(DataType type);

/// "{$2, $3}"
std::string OperandList(std::size_t first, std::size_t count);

}  // namespace kiln::lowering
