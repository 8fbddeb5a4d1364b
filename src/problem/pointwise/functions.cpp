#include "problem/pointwise/functions.hpp"

#include "support/fail.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace kiln {
namespace {

// In the order of Primitive.
constexpr std::pair<std::string_view, std::size_t> kPrimitives[] = {
    {"add", 2},   {"subtract", 2},   {"multiply", 2}, {"divide", 2},     {"negate", 1},
    {"abs", 1},   {"copysign", 2},   {"floor", 1},    {"sqrt", 1},       {"exp2", 1},
    {"log2", 1},  {"reciprocal", 1}, {"less", 2},     {"less_equal", 2}, {"equal", 2},
    {"where", 3}, {"f16", 1},        {"bf16", 1}};

struct PointwiseFunction {
  std::string_view signature;
  std::string_view value;  ///< Empty for a primitive.
  /// Of NAME_backward, which has dy after the first argument. Empty if there is none.
  std::string_view gradient{};
};

// A NaN stays one in every value. Each needs its reference in ops/verify/functions.cpp.
// clang-format off
constexpr PointwiseFunction kFunctions[] = {
    {"greater(a, b)", "b < a"},
    {"greater_equal(a, b)", "b <= a"},
    {"not_equal(a, b)", "a == b ? 0 : 1"},
    {"min(a, b)", "a == a ? (a < b ? a : b) : a"},
    {"max(a, b)", "a == a ? (b < a ? a : b) : a"},
    {"f32(x)", "x"},
    {"rsqrt(x)", "reciprocal(sqrt(x))"},
    {"exp(x)", "exp2(1.44269504 * x)", "dy * exp(x)"},
    {"log(x)", "0.693147181 * log2(x)", "dy / x"},
    // Near zero, a series keeps the digits that adding or subtracting 1 would lose.
    {"expm1(x)", "abs(x) < 0.25 ? x * (1 + x * (0.5 + x * (0.166666667 + x * (0.0416666667 +"
                 " x * (0.00833333333 + x * 0.00138888889))))) : exp(x) - 1"},
    {"log1p(x)", "abs(x) < 0.0625 ? x * (1 + x * (-0.5 + x * (0.333333333 + x * (-0.25 +"
                 " x * (0.2 - x * 0.166666667))))) : log(1 + x)"},
    // The root is the NaN that a fractional power of a negative number should be, but of -infinity.
    {"pow(x, y)", "size = abs(x) == 1 ? 1 : exp2(y * log2(abs(x)));"
                  "of_whole = floor(0.5 * y) == 0.5 * y ? size : -size;"
                  "of_fraction = 0.5 * x == x ? size : sqrt(x);"
                  "y == 0 ? 1 : x < 0 ? (floor(y) == y ? of_whole : of_fraction) : size"},
    // The polynomial is a fit of log2 of the tail. It leaves an error of 4e-8, and keeps falling.
    {"normal_cdf(x)", "a = abs(x); tail = exp2(-1 + a * (-1.15110791 + a * (-0.459175885 +"
                      " a * (-0.0526176132 + a * (0.00726937735 + a * (-0.00031494358 +"
                      " a * (-0.000105509847 + a * (2.12842424e-5 + a * -1.26507905e-6))))))));"
                      "x < 0 ? tail : 1 - tail"},
    {"erf(x)", "s = x * x; s < 0.0625 ? x * (1.12837917 + s * (-0.376126389 + s * (0.112837917 -"
               " s * 0.0268661706))) : 2 * normal_cdf(1.41421356 * x) - 1"},

    // Activations
    {"identity(x)", "x", "dy"},
    {"abs(x)", "", "x > 0 ? dy : -dy"},
    {"relu(x)", "x < 0 ? 0 : x", "x > 0 ? dy : 0"},
    {"leakyrelu(x, slope)", "x > 0 ? x : slope * x", "x > 0 ? dy : slope * dy"},
    {"clamp(x, low, high)", "capped = x > high ? high : x; capped < low ? low : capped",
                            "x > low ? (x <= high ? dy : 0) : 0"},
    {"clippedrelu(x, high)", "y = relu(x); y > high ? high : y", "clamp_backward(x, dy, 0, high)"},
    {"elu(x, alpha)", "x > 0 ? x : alpha * expm1(x)", "x > 0 ? dy : dy * alpha * exp(x)"},
    // 1 - sigmoid(x) would cancel for a large x.
    {"sigmoid(x)", "reciprocal(1 + exp2(-1.44269504 * x))",
                   "lesser = sigmoid(-abs(x)); dy * lesser * (1 - lesser)"},
    {"logistic(x)", "sigmoid(x)", "sigmoid_backward(x, dy)"},
    {"tanh(x)", "e = expm1(-2 * abs(x)); copysign(e * reciprocal(e + 2), x)",
                "sigmoid_backward(2 * x, 4 * dy)"},
    {"scaled_tanh(x, alpha, beta)", "beta * tanh(alpha * x)",
                                    "tanh_backward(alpha * x, dy * alpha * beta)"},
    {"softplus(x)", "relu(x) + log1p(exp(-abs(x)))", "dy * sigmoid(x)"},
    {"softrelu(x)", "softplus(x)", "softplus_backward(x, dy)"},
    {"power(x, alpha, beta, gamma)",
     "base = beta * x + alpha; base <= 1.1920929e-7 ? 0 : exp2(gamma * log2(base))",
     "dy * beta * gamma * power(x, alpha, beta, gamma - 1)"},
    {"gelu(x)", "x * normal_cdf(x)",
                "dy * (normal_cdf(x) + 0.39894228 * x * exp2(-0.72134752 * x * x))"},
    // (1 + tanh(u)) / 2 is sigmoid(2u).
    {"gelutanh(x)", "x * reciprocal(1 + exp2(x * (x * x * -0.10294324 - 2.3022082)))",
                    "u = x * (x * x * 0.0713548163 + 1.59576912);"
                    "slope = x * x * 0.214064449 + 1.59576912;"
                    "dy * (sigmoid(u) + x * sigmoid_backward(u, slope))"},
    {"silu(x)", "x * sigmoid(x)", "dy * (sigmoid(x) + sigmoid_backward(x, x))"},
    {"hardswish(x)", "x * clamp(x + 3, 0, 6) * 0.166666667",
                     "x <= -3 ? 0 : x < 3 ? dy * (x * 0.333333333 + 0.5) : dy"},
};
// clang-format on

// In the order of ActivationMode.
constexpr std::string_view kModeFunctions[] = {
    "identity",    "logistic",  "scaled_tanh", "relu",  "softrelu", "abs",      "power",
    "clippedrelu", "leakyrelu", "elu",         "clamp", "gelu",     "gelutanh", "silu"};

struct FunctionText {
  std::vector<std::string_view> parameters;
  std::string_view body;
};

struct FunctionTable {
  FunctionTable() {
    for (const auto& [signature, value, gradient] : kFunctions) {
      std::vector<std::string_view> parameters = Identifiers(signature);
      const std::string name(parameters.front());
      parameters.erase(parameters.begin());
      if (!value.empty()) texts[name] = {parameters, value};
      parameters.insert(parameters.begin() + 1, "dy");
      if (!gradient.empty()) texts[name + std::string(kBackwardSuffix)] = {parameters, gradient};
    }
    for (const auto& [name, count] : kPrimitives) arities.emplace(name, count);
    for (const auto& [name, text] : texts) arities.emplace(name, text.parameters.size());
  }

  std::map<std::string, FunctionText> texts;
  std::map<std::string, std::size_t, std::less<>> arities;
};

/// Its parameters are its tensors.
Formula BodyOf(const FunctionText& function) {
  const auto parameter = [&](std::string_view name) {
    const auto found = std::ranges::find(function.parameters, name);
    if (found == function.parameters.end()) Fail(Status::Internal, "{} is no parameter", name);
    return Term{Term::Kind::Tensor, static_cast<int>(found - function.parameters.begin())};
  };
  return Formula::Parse(
      function.body, {parameter, [](float value) { return Term{Term::Kind::Constant, 0, value}; }});
}

/// Adds `formula` to `expanded`, and gives its position. A function's body has `parameters`.
int Inline(const Formula& formula, const std::vector<int>* parameters, Formula& expanded) {
  const auto& texts = PerProcess<FunctionTable>().texts;
  return formula.Evaluate<int>([&](Term term, const std::vector<int>& arguments) {
    if (term.kind == Term::Kind::Tensor && parameters != nullptr) return parameters->at(term.index);
    if (term.function == kAmaxFunction) return arguments.front();
    if (const auto found = texts.find(term.function); found != texts.end())
      return Inline(BodyOf(found->second), &arguments, expanded);
    term.arguments = arguments;
    return expanded.Add(std::move(term));
  });
}

std::string CallText(std::string start, const Activation& activation) {
  const std::array parameters{activation.alpha, activation.beta, activation.gamma};
  for (std::size_t index = 0; index < ParameterCount(activation.mode); ++index)
    start += fmt::format(", {}", parameters[index]);
  return start + ")";
}

}  // namespace

Formula Expand(const Formula& formula) {
  Formula expanded{{}};
  const int result = Inline(formula, nullptr, expanded);
  return expanded.Below(result);
}

Primitive PrimitiveOf(const Term& call) {
  const auto* found =
      std::ranges::find(kPrimitives, call.function, [](const auto& each) { return each.first; });
  if (found == std::end(kPrimitives)) Fail(Status::Internal, "{} is no primitive", call.function);
  return static_cast<Primitive>(found - kPrimitives);
}

const std::map<std::string, std::size_t, std::less<>>& FunctionArities() {
  return PerProcess<FunctionTable>().arities;
}

void CheckCall(std::string_view function, std::size_t argument_count) {
  const auto found = FunctionArities().find(function);
  const bool is_amax = function == kAmaxFunction;
  if (!is_amax && found == FunctionArities().end()) {
    std::vector<std::string> names{std::string(kAmaxFunction)};
    for (const auto& [name, count] : FunctionArities()) names.push_back(name);
    Fail(Status::InvalidArgument, "there is no function '{:.80}'; the nearest is {}", function,
         NearestWord(function.substr(0, 80), names));
  }
  const std::size_t arity = is_amax ? 1 : found->second;
  if (arity != argument_count) {
    Fail(Status::InvalidArgument, "{} takes {} argument(s), but is given {}", function, arity,
         argument_count);
  }
}

std::optional<Formula> AmaxArgument(const Formula& formula) {
  const auto call = std::ranges::find(formula.terms, kAmaxFunction, &Term::function);
  if (call == formula.terms.end()) return std::nullopt;
  return formula.Below(call->arguments.front());
}

std::string_view FunctionOf(ActivationMode mode) { return kModeFunctions[static_cast<int>(mode)]; }

std::size_t ParameterCount(ActivationMode mode) {
  return FunctionArities().find(FunctionOf(mode))->second - 1;
}

std::string ActivationText(const Activation& activation, std::string_view x) {
  if (activation.mode == ActivationMode::Identity) return std::string(x);
  return CallText(fmt::format("{}({}", FunctionOf(activation.mode), x), activation);
}

std::string GradientText(const Activation& activation) {
  return CallText(fmt::format("{}{}(x, dy", FunctionOf(activation.mode), kBackwardSuffix),
                  activation);
}

}  // namespace kiln
