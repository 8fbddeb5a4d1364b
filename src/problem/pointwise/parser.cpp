// formula:    { name "=" choice ";" } choice
// choice:     comparison [ "?" choice ":" choice ]
// comparison: sum [ ("<" | "<=" | ">" | ">=" | "==" | "!=") sum ]
// sum:        product { ("+" | "-") product }
// product:    factor { ("*" | "/") factor }
// factor:     number | name | name "(" choice { "," choice } ")" | "(" choice ")" | "-" factor

#include "problem/pointwise/formula.hpp"
#include "problem/pointwise/functions.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace kiln {
namespace {

constexpr std::size_t kMaxExpressionBytes = 16 * 1024;
constexpr std::size_t kMaxTerms = 256;
constexpr int kMaxNesting = 64;

struct Operator {
  std::string_view sign;
  std::string_view function;
};

constexpr Operator kComparisons[] = {{"<=", "less_equal"}, {">=", "greater_equal"},
                                     {"<", "less"},        {">", "greater"},
                                     {"==", "equal"},      {"!=", "not_equal"}};
constexpr Operator kSums[] = {{"+", "add"}, {"-", "subtract"}};
constexpr Operator kProducts[] = {{"*", "multiply"}, {"/", "divide"}};

class FormulaParser {
 public:
  FormulaParser(std::string_view text, const Formula::Leaves& leaves)
      : text_(text), rest_(Trim(text)), leaves_(leaves) {}

  Formula Parse() {
    for (;;) {
      const std::string_view start = rest_;
      const std::string_view name = Name();
      if (name.empty() || rest_.starts_with("==") || !Take("=")) {
        rest_ = start;
        break;
      }
      const int value = Choice();
      named_[name] = value;
      Expect(";");
    }
    const int result = Choice();
    if (!rest_.empty()) Refuse("expected an operator");
    Formula used = formula_.Below(result);
    const auto amax_calls = [](const Formula& formula) {
      return std::ranges::count(formula.terms, kAmaxFunction, &Term::function);
    };
    if (amax_calls(used) != amax_calls(formula_))
      Fail(Status::InvalidArgument, "the result must use amax's value, as in relu(amax(acc))");
    return used;
  }

 private:
  [[noreturn]] void Refuse(std::string_view cause) const {
    Fail(Status::InvalidArgument, "cannot read the expression '{:.200}': {} {}", text_, cause,
         rest_.empty() ? "at its end" : fmt::format("before '{:.20}'", rest_));
  }

  void Skip(std::size_t count) { rest_ = Trim(rest_.substr(count)); }

  bool Take(std::string_view sign) {
    if (!rest_.starts_with(sign)) return false;
    Skip(sign.size());
    return true;
  }

  void Expect(std::string_view sign) {
    if (!Take(sign)) Refuse(fmt::format("expected '{}'", sign));
  }

  /// Empty if none comes next.
  std::string_view Name() {
    const auto is_in_name = [&](std::size_t at) {
      const char letter = at < rest_.size() ? rest_[at] : ' ';
      return letter == '_' || (letter >= 'a' && letter <= 'z') ||
             (letter >= 'A' && letter <= 'Z') || (at > 0 && letter >= '0' && letter <= '9');
    };
    std::size_t length = 0;
    while (is_in_name(length)) ++length;
    const std::string_view name = rest_.substr(0, length);
    Skip(length);
    return name;
  }

  /// With its sign, so that -0.5 has the kernel of 0.5.
  std::optional<float> Number() {
    const std::string_view start = rest_;
    const float sign = Take("-") ? -1 : 1;
    if (const std::string_view name = Name(); name == "inf") return sign * INFINITY;
    rest_ = sign < 0 ? Trim(start.substr(1)) : start;
    if (rest_.empty() || (rest_[0] != '.' && (rest_[0] < '0' || rest_[0] > '9'))) {
      rest_ = start;
      return std::nullopt;
    }
    float value = 0;
    const auto [end, error] =
        std::from_chars(std::to_address(rest_.begin()), std::to_address(rest_.end()), value);
    if (error != std::errc()) Refuse("expected a number that fits f32");
    Skip(end - rest_.data());
    return sign * value;
  }

  int Add(Term term) {
    if (formula_.terms.size() == kMaxTerms)
      Fail(Status::Unsupported, "the expression has more than {} terms", kMaxTerms);
    return formula_.Add(std::move(term));
  }

  int Call(std::string_view function, std::vector<int> arguments) {
    CheckCall(function, arguments.size());
    return Add({Term::Kind::Call, 0, 0, std::string(function), std::move(arguments)});
  }

  template <typename Part>
  int Nested(Part part) {
    if (++nesting_ > kMaxNesting)
      Fail(Status::Unsupported, "the expression is nested more than {} deep", kMaxNesting);
    const int term = (this->*part)();
    --nesting_;
    return term;
  }

  int Choice() {
    const int condition = Comparison();
    if (!Take("?")) return condition;
    const int when_true = Nested(&FormulaParser::Choice);
    Expect(":");
    return Call("where", {condition, when_true, Nested(&FormulaParser::Choice)});
  }

  /// Empty if none of them comes next.
  std::string_view TakeOneOf(std::span<const Operator> operators) {
    for (const auto& [sign, function] : operators) {
      if (Take(sign)) return function;
    }
    return {};
  }

  int Comparison() {
    const int left = Sum();
    const std::string_view function = TakeOneOf(kComparisons);
    return function.empty() ? left : Call(function, {left, Sum()});
  }

  int Chain(std::span<const Operator> operators, int (FormulaParser::*operand)()) {
    int left = (this->*operand)();
    for (auto function = TakeOneOf(operators); !function.empty(); function = TakeOneOf(operators))
      left = Call(function, {left, (this->*operand)()});
    return left;
  }

  int Sum() { return Chain(kSums, &FormulaParser::Product); }
  int Product() { return Chain(kProducts, &FormulaParser::Factor); }

  int Factor() {
    if (const auto number = Number()) return Add(leaves_.of_number(*number));
    if (Take("-")) return Call("negate", {Nested(&FormulaParser::Factor)});
    const std::string_view name = Name();
    if (!Take("(")) {
      if (name.empty()) Refuse("expected a number, a name or '('");
      const auto named = named_.find(name);
      return named != named_.end() ? named->second : Add(leaves_.of_variable(name));
    }
    std::vector<int> arguments{Nested(&FormulaParser::Choice)};
    while (!name.empty() && Take(",")) arguments.push_back(Nested(&FormulaParser::Choice));
    Expect(")");
    return name.empty() ? arguments.front() : Call(name, std::move(arguments));
  }

  std::string_view text_;
  std::string_view rest_;
  const Formula::Leaves& leaves_;
  Formula formula_{{}};
  std::map<std::string_view, int> named_;
  int nesting_ = 0;
};

}  // namespace

Formula Formula::Parse(std::string_view text, const Leaves& leaves) {
  if (text.size() > kMaxExpressionBytes) {
    Fail(Status::Unsupported, "the expression has {} bytes; the limit is {}", text.size(),
         kMaxExpressionBytes);
  }
  return FormulaParser(text, leaves).Parse();
}

}  // namespace kiln
