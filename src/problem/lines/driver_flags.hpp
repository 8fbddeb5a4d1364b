#pragma once

// The vocabulary of MIOpenDriver's convolutions.

#include "problem/lines/own_flags.hpp"

#include <kiln/problem.hpp>

#include <string>
#include <string_view>

namespace kiln {

/// As Flags::Namer: the long name of a short or long flag. Others are as for CheckFlagName.
std::string DriverFlagName(std::string_view flag);

/// The flag as MIOpen's log spells it: short if it has a letter.
std::string DriverFlagSpelling(std::string_view name);

/// Throws Unsupported for any verb but those of VerbOf.
OperandTypes TypesOfVerb(std::string_view verb);
std::string VerbOf(const OperandTypes& types);

}  // namespace kiln
