#pragma once

// kiln's own flags, which say on either kind of line what MIOpenDriver and rocMLIR cannot. Each
// Spell function gives, after a space, the flags that its Read function takes, less the defaults.

#include "problem/flags.hpp"

#include <kiln/problem.hpp>

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

/// `names`, and those of kiln's own flags for tensors with these prefixes.
std::vector<std::string> WithOwnFlags(std::vector<std::string> names,
                                      const std::vector<std::string>& tensors);

/// The flag less its dashes. An unknown one costs a warning, or throws InvalidArgument if it could
/// change the result: a single letter, a slip for a known name, or a name that speaks of the data.
/// In a form that is kiln's own, and so strict, any does.
std::string CheckFlagName(std::string_view flag, const std::vector<std::string>& names,
                          bool is_strict = false);

/// --activation and its parameters, which are PREFIXalpha and so on.
Activation ReadActivation(const Flags& flags, const std::string& prefix = "");
std::string SpellActivation(const Activation& activation, std::string_view prefix = "");

/// Sets the problem's epilogue or its expression.
void ReadEpilogue(const Flags& flags, Problem& problem);

/// " --NAME 'TEXT'", for a text that has been parsed.
std::string SpellExpression(std::string_view name, std::string_view text);
/// With the flags for TF32 and determinism.
Problem ReadOptions(const Flags& flags, decltype(Problem::operation) operation);
/// The epilogue too.
std::string SpellOptions(const Problem& problem);

/// Applies --PREFIX_strides and --PREFIX_alignment to a packed tensor.
Tensor ReadView(const Flags& flags, const std::string& prefix, Tensor packed);
std::string SpellView(std::string_view prefix, const Tensor& tensor, bool is_packed);

constexpr DataType DefaultResultType(DataType operand) {
  return BytesOf(operand) == 1 ? AccumulatorOf(operand) : operand;
}

/// Of A and B, or of the input and the filter.
using OperandTypes = std::array<DataType, 2>;

/// One type's name, or as in rocMLIR those of two 8-bit floats: "fp8_bf8".
std::optional<OperandTypes> FindOperandTypes(std::string_view name);
std::string SpellOperandTypes(const OperandTypes& types);

}  // namespace kiln
