#include "ops/reduction/slots.hpp"

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln {

using kiln_kernels::kTotals;

kiln_kernels::Source FusedTensor::SourceOf(const std::vector<int>& reduced) const {
  if (std::ranges::all_of(reduced, [&](int dim) { return view.strides[dim] == 0; }))
    return kiln_kernels::kPerRow;
  return is_parameter ? kiln_kernels::kCached : kiln_kernels::kStreamed;
}

void Slots::AddScalar(std::string name, const ScalarOperand& scalar) {
  scalar_names_.push_back(std::move(name));
  scalars_.push_back(scalar);
}

void Slots::SetTerms(std::string_view first, std::string_view second) {
  terms_ = {Parse(first), Parse(second)};
}

void Slots::SetTotals(std::string_view first, std::string_view second) {
  totals_ = {Parse(first), Parse(second)};
}

void Slots::AddResult(FusedTensor result, kiln_kernels::Use use, std::string_view formula,
                      const FusedEpilogue* epilogue) {
  results_.push_back(
      {std::move(result), use,
       epilogue != nullptr ? WithEpilogue(Parse(formula), *epilogue) : Parse(formula)});
}

bool Slots::Writes(kiln_kernels::Use use) const {
  return std::ranges::count(results_, use, &Result::use) != 0;
}

std::vector<FusedTensor> Slots::Tensors() const {
  std::vector<FusedTensor> tensors = inputs_;
  std::ranges::transform(results_, std::back_inserter(tensors), &Result::tensor);
  return tensors;
}

SlotArguments Slots::Arguments() const {
  std::vector<Operand> operands;
  std::ranges::transform(Tensors(), std::back_inserter(operands), &FusedTensor::operand);
  if (operands.size() > SlotArguments::kMostTensors ||
      scalars_.size() > SlotArguments::kMostScalars)
    Fail(Status::Internal, "a fused kernel has too many arguments");
  return {std::move(operands), scalars_};
}

kiln_kernels::Access Slots::AccessOf(const FusedTensor& tensor, std::optional<int> dim) const {
  if (tensor.is_grouped) return kiln_kernels::kGrouped;
  const Tensor& view = tensor.view;
  if (!dim) return kiln_kernels::kStrided;
  if (view.strides[*dim] == 0) return kiln_kernels::kRepeated;
  const int bytes = std::min(kiln_kernels::kVectorBytes, Width() * BytesOf(view.type));
  return view.strides[*dim] == 1 && view.alignment_bytes >= bytes ? kiln_kernels::kContiguous
                                                                  : kiln_kernels::kStrided;
}

int Slots::CountStreams(const std::vector<int>& reduced) const {
  // The first always counts, or a row of one element would have another program.
  return 1 + static_cast<int>(
                 std::count_if(inputs_.begin() + 1, inputs_.end(), [&](const FusedTensor& input) {
                   return input.SourceOf(reduced) == kiln_kernels::kStreamed;
                 }));
}

std::string Slots::Preamble(std::optional<int> vector_dim, const std::vector<int>& reduced) const {
  constexpr std::string_view kAccessNames[] = {"kContiguous", "kRepeated", "kStrided", "kGrouped"};
  std::string text = "#include \"slots.h\"\n\nusing namespace kiln_kernels;\n\n";
  std::map<std::string_view, std::vector<std::string>> lists;
  const std::vector<FusedTensor> tensors = Tensors();
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    const Tensor& view = tensors[index].view;
    const Result* result = index < inputs_.size() ? nullptr : &results_[index - inputs_.size()];
    const std::string name = fmt::format("Slot{}", index);
    text += fmt::format(
        "struct {} : Slot<{}, {}, {}, Source({}), {}> {{\n{}}};\n", name, index,
        ToString(view.type), kAccessNames[AccessOf(tensors[index], vector_dim)],
        static_cast<int>(tensors[index].SourceOf(reduced)), result != nullptr ? 0 : UsesOf(index),
        result != nullptr ? "static " + FunctionInHip("Compute", result->formula) : "");
    lists["AllSlots"].push_back(name);
    lists[result == nullptr                            ? "Inputs"
          : result->use == kiln_kernels::kInRowResults ? "RowResults"
                                                       : "ElementResults"]
        .push_back(name);
  }
  for (const std::string_view list : {"Inputs", "RowResults", "ElementResults", "AllSlots"})
    text += fmt::format("using {} = SlotList<{}>;\n", list, Join(lists[list], ", "));
  text += fmt::format(
      "constexpr int kTensors = {};\nconstexpr int kWide = {};\n"
      "using Addresses = ArrayOf<void*, kTensors>;\nusing Scalars = ArrayOf<float, {}>;\n\n",
      tensors.size(), Width(), scalars_.size() + 1);
  return text + FunctionInHip("First", terms_[0]) + FunctionInHip("Second", terms_[1]) +
         FunctionInHip("Total0", totals_[0]) + FunctionInHip("Total1", totals_[1]);
}

Formula Slots::Parse(std::string_view text) const {
  const auto variable = [&](std::string_view name) -> Term {
    if (name == "total0" || name == "total1") return {Term::Kind::Tensor, name.back() - '0'};
    if (const auto scalar = std::ranges::find(scalar_names_, name); scalar != scalar_names_.end())
      return {Term::Kind::Scalar, static_cast<int>(scalar - scalar_names_.begin())};
    const auto input = std::ranges::find(
        inputs_, name, [](const FusedTensor& each) { return VariableName(each.operand); });
    if (input == inputs_.end()) Fail(Status::Internal, "a fused kernel has no input {}", name);
    return {Term::Kind::Tensor, kTotals + static_cast<int>(input - inputs_.begin())};
  };
  return Formula::Parse(
      text, {variable, [](float value) { return Term{Term::Kind::Constant, 0, value}; }});
}

Formula Slots::WithEpilogue(Formula formula, const FusedEpilogue& epilogue) {
  const ParsedExpression& expression = epilogue.expression;
  const auto accumulator = static_cast<int>(formula.terms.size()) - 1;
  const auto first_scalar = static_cast<int>(scalars_.size());
  for (const ScalarOperand& scalar : expression.scalars) AddScalar("", scalar);
  const int result = expression.formula.Evaluate<int>([&](Term term, std::vector<int> arguments) {
    if (term.kind == Term::Kind::Accumulator) return accumulator;
    if (term.kind == Term::Kind::Scalar) term.index += first_scalar;
    if (term.kind == Term::Kind::Tensor) {
      const auto& [operand, tensor] = expression.tensors[term.index];
      term = TermOf({operand, epilogue.view_of(tensor)});
    }
    term.arguments = std::move(arguments);
    return formula.Add(std::move(term));
  });
  return formula.Below(result);
}

Term Slots::TermOf(const FusedTensor& input) {
  const auto known = std::ranges::find_if(inputs_, [&](const FusedTensor& each) {
    return each.operand == input.operand && each.view == input.view;
  });
  const auto index = static_cast<int>(known - inputs_.begin());
  if (known == inputs_.end()) inputs_.push_back(input);
  return {Term::Kind::Tensor, kTotals + index};
}

int Slots::UsesOf(std::size_t input) const {
  const Term term{Term::Kind::Tensor, kTotals + static_cast<int>(input)};
  const auto reads = [&](const Formula& formula) {
    return std::ranges::count(formula.terms, term) != 0;
  };
  int uses = std::ranges::any_of(terms_, reads) ? kiln_kernels::kInTerms : 0;
  for (const Result& result : results_) {
    if (reads(result.formula)) uses |= result.use;
  }
  return uses;
}

int InnermostDim(const Tensor& tensor) {
  auto innermost = static_cast<int>(tensor.dims.size()) - 1;
  for (const int dim : MemoryOrder(tensor)) {
    if (tensor.dims[dim] > 1) innermost = dim;
  }
  return innermost;
}

}  // namespace kiln
