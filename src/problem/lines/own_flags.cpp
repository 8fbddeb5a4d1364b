#include "problem/lines/own_flags.hpp"

#include "problem/float8.hpp"
#include "problem/operands.hpp"
#include "problem/pointwise/functions.hpp"
#include "problem/pointwise/parsed_expression.hpp"
#include "problem/quantization.hpp"
#include "problem/tensor_text.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace kiln {
namespace {

// In the order of ActivationMode.
constexpr std::string_view kActivations[] = {
    "identity",    "logistic",  "tanh", "relu",  "softrelu", "abs",      "power",
    "clippedrelu", "leakyrelu", "elu",  "clamp", "gelu",     "gelutanh", "silu"};

constexpr std::pair<const char*, float Activation::*> kParameters[] = {
    {"alpha", &Activation::alpha}, {"beta", &Activation::beta}, {"gamma", &Activation::gamma}};

/// A function of one argument that is no mode.
bool IsOtherActivation(const std::string& name) {
  const auto found = FunctionArities().find(name);
  return found != FunctionArities().end() && found->second == 1 &&
         std::ranges::count(kActivations, name) == 0;
}

Expression ReadExpression(const Flags& flags) {
  Expression expression{flags.Text("epilogue")};
  if (Trim(expression.text).empty()) flags.Refuse("epilogue", "expected an expression, in quotes");
  const std::vector<Operand> variables = VariablesOf(expression.text);
  for (const std::string& name : VariableNames()) {
    const Operand operand = *FindVariable(name);
    const bool is_named = std::ranges::count(variables, operand) != 0;
    const bool has_short_flag = operand >= Operand::Alpha && operand <= Operand::Gamma;
    const std::string flag =
        has_short_flag && !flags.Has("epilogue_" + name) ? name : "epilogue_" + name;
    if (IsScalar(operand) && flags.Has(flag)) {
      expression.scalars[operand] = flags.Double(flag);
    } else if (flags.Has(flag)) {
      expression.tensors[operand] = ReadTensor(flags, flag);
    }
    if ((operand == Operand::Bias || operand == Operand::Residual) && flags.Switch(name) &&
        !is_named)
      flags.Refuse(name, "--epilogue takes its place, and does not name it");
  }
  if (flags.Has("activation")) flags.Refuse("activation", "--epilogue takes its place");
  return expression;
}

bool SpeaksOfData(std::string_view name) {
  constexpr std::string_view kStems[] = {
      "act",    "relu",      "gelu",  "silu",  "determin", "ld",      "yaml",  "alpha",
      "amax",   "batch",     "beta",  "bias",  "cast",     "channel", "depth", "dilat",
      "dim",    "epilog",    "fil",   "group", "height",   "layout",  "major", "offset",
      "pad",    "precision", "quant", "resid", "round",    "scale",   "shape", "sparse",
      "stride", "swizzle",   "tf32",  "trans", "type",     "vect",    "width"};
  const std::string lower = ReplaceAll(ReplaceAll(ToLower(name), "file", ""), "-", "_");
  return lower == "data" || std::ranges::any_of(Split(lower, '_'), [&](std::string_view word) {
           return std::ranges::any_of(kStems, [&](std::string_view stem) {
             return word.starts_with(stem) || (stem.size() > 3 && word.ends_with(stem));
           });
         });
}

}  // namespace

std::vector<std::string> WithOwnFlags(std::vector<std::string> names,
                                      const std::vector<std::string>& tensors) {
  names.insert(names.end(), {"bias", "residual", "activation", "alpha", "beta", "gamma", "tf32",
                             "deterministic", "epilogue"});
  for (const std::string& variable : VariableNames()) {
    names.push_back(IsQuantization(*FindVariable(variable)) ? variable : "epilogue_" + variable);
  }
  for (const std::string& tensor : tensors) {
    names.insert(names.end(), {tensor + "_strides", tensor + "_alignment"});
  }
  return names;
}

std::string CheckFlagName(std::string_view flag, const std::vector<std::string>& names,
                          bool is_strict) {
  std::string name = WithoutDashes(flag);
  if (std::ranges::find(names, name) != names.end()) return name;
  if (name.size() <= 2) Fail(Status::InvalidArgument, "there is no flag {}", flag);
  if (is_strict || IsMisspelling(name, names)) {
    Fail(Status::InvalidArgument, "there is no flag {}; the nearest is --{}", flag,
         NearestWord(name, names));
  }
  if (SpeaksOfData(name)) {
    Fail(Status::InvalidArgument,
         "there is no flag {}, and it could change the result; the nearest is --{}", flag,
         NearestWord(name, names));
  }
  WarnOnce("flag " + name, "ignoring the unknown flag {:.80}", flag);
  return name;
}

Activation ReadActivation(const Flags& flags, const std::string& prefix) {
  Activation activation{static_cast<ActivationMode>(flags.Choice("activation", kActivations))};
  for (std::size_t i = 0; const auto& [name, member] : kParameters) {
    const bool is_used = i++ < ParameterCount(activation.mode);
    activation.*member = is_used ? flags.Real(prefix + name) : flags.Real(prefix + name, 0);
  }
  return activation;
}

std::string SpellActivation(const Activation& activation, std::string_view prefix) {
  std::string text;
  if (activation.mode != ActivationMode::Identity) {
    text += fmt::format(" --activation {}", kActivations[static_cast<int>(activation.mode)]);
  }
  for (std::size_t i = 0; const auto& [name, member] : kParameters) {
    if (i++ < ParameterCount(activation.mode) || activation.*member != 0) {
      text += fmt::format(" --{}{} {}", prefix, name, activation.*member);
    }
  }
  return text;
}

void ReadEpilogue(const Flags& flags, Problem& problem) {
  if (flags.Has("epilogue")) {
    problem.expression = ReadExpression(flags);
    return;
  }
  for (const std::string& name : VariableNames()) {
    if (flags.Has("epilogue_" + name)) flags.Refuse("epilogue_" + name, "there is no --epilogue");
  }
  const bool has_bias = flags.Switch("bias");
  const bool has_residual = flags.Switch("residual");
  if (const std::string name = ToLower(flags.Text("activation", "identity"));
      IsOtherActivation(name)) {
    problem.expression = {fmt::format("{}(acc{}{})", name, has_bias ? " + bias" : "",
                                      has_residual ? " + residual" : "")};
  } else {
    problem.epilogue = {has_bias, has_residual, ReadActivation(flags)};
  }
}

std::string SpellExpression(std::string_view name, std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(line, [](char letter) { return letter < ' '; }, ' ');
  return fmt::format(" --{}{}'{}'", name, text.starts_with('-') ? '=' : ' ', line);
}

Problem ReadOptions(const Flags& flags, decltype(Problem::operation) operation) {
  Problem problem{.operation = std::move(operation),
                  .allows_tf32 = flags.Switch("tf32"),
                  .is_deterministic = flags.Switch("deterministic")};
  for (const bool is_gemm : {true, false}) {
    for (const Operand operand : QuantizationKeys::For(is_gemm).All()) {
      if (const std::string name = VariableName(operand); flags.Has(name))
        problem.quantization[operand] = ReadTensor(flags, name);
    }
  }
  return problem;
}

std::string SpellOptions(const Problem& problem) {
  const auto& [has_bias, has_residual, activation] = problem.epilogue;
  std::string text;
  if (has_bias) text += " --bias 1";
  if (has_residual) text += " --residual 1";
  text += SpellActivation(activation);
  const Expression& expression = problem.expression;
  if (!expression.text.empty()) text += SpellExpression("epilogue", expression.text);
  for (const auto& [operand, tensor] : expression.tensors)
    text += fmt::format(" --epilogue_{} {}", VariableName(operand), TensorText(tensor));
  for (const auto& [operand, value] : expression.scalars)
    text += fmt::format(" --epilogue_{} {}", VariableName(operand), value);
  for (const auto& [operand, tensor] : problem.quantization)
    text += fmt::format(" --{} {}", VariableName(operand), TensorText(tensor));
  if (problem.allows_tf32) text += " --tf32 1";
  if (problem.is_deterministic) text += " --deterministic 1";
  return text;
}

Tensor ReadView(const Flags& flags, const std::string& prefix, Tensor packed) {
  if (flags.Has(prefix + "_strides")) {
    packed.strides = flags.Integers(prefix + "_strides", packed.dims.size());
  }
  packed.alignment_bytes =
      static_cast<int>(flags.Integer(prefix + "_alignment", {1, 1 << 30}, packed.alignment_bytes));
  return packed;
}

std::string SpellView(std::string_view prefix, const Tensor& tensor, bool is_packed) {
  std::string text;
  if (!is_packed) text += fmt::format(" --{}_strides {}", prefix, fmt::join(tensor.strides, ","));
  if (tensor.alignment_bytes != Tensor().alignment_bytes) {
    text += fmt::format(" --{}_alignment {}", prefix, tensor.alignment_bytes);
  }
  return text;
}

std::optional<OperandTypes> FindOperandTypes(std::string_view name) {
  if (const auto type = FindDataType(name)) return OperandTypes{*type, *type};
  for (const DataType first : kFloat8Types) {
    for (const DataType second : kFloat8Types) {
      if (name == fmt::format("{}_{}", ToString(first), ToString(second)))
        return OperandTypes{first, second};
    }
  }
  return std::nullopt;
}

std::string SpellOperandTypes(const OperandTypes& types) {
  if (types[0] == types[1]) return std::string(ToString(types[0]));
  return fmt::format("{}_{}", ToString(types[0]), ToString(types[1]));
}

}  // namespace kiln
