#pragma once

// The table of operations, which graphs, C and the command line read. Each file of descriptors/
// adds rows to it.

#include "ops/definition.hpp"

#include <span>

namespace kiln {

using OperandList = std::vector<Operand>;

struct Signature {
  OperandList required;
  /// An operation has all of a group or none of it.
  std::vector<OperandList> optional{};
  /// It has exactly one of these two groups.
  std::vector<OperandList> either{};
};

struct Descriptor {
  std::string name;
  OperandList results;  ///< The main one first.
  /// It may look at the activation and the expression.
  std::function<Signature(const NamedOperation&)> signature;
  /// For one that has the signature, with valid tensors and a valid activation.
  std::function<DefinitionPtr(const NamedOperation&)> define;

  /// What it takes besides operands: "activation", "expression", "axes", and its attributes.
  std::vector<std::string> options{};

  /// MIOpenDriver's verb, less the suffix for the type, and what reads a line from the verb on.
  std::string_view driver_verb{};
  std::vector<OperationDescription> (*read_driver_line)(std::span<const std::string>) = nullptr;

  bool takes_float8 = false;

  bool Writes(Operand operand) const { return std::ranges::count(results, operand) != 0; }
  bool Takes(std::string_view option) const { return std::ranges::count(options, option) != 0; }
};

const std::vector<Descriptor>& AllDescriptors();

/// Throws InvalidArgument if there is none.
const Descriptor& DescriptorOf(std::string_view name);

/// Throws InvalidArgument unless these are the operands that it takes, and it has no option that it
/// does not take. It looks at no tensor or scalar.
void CheckSignature(const NamedOperation& operation, const OperandList& operands);

/// Adds the operands that an expression names. A scalar need have no value until execution.
void AddVariables(std::string_view expression, Signature& signature);

}  // namespace kiln
