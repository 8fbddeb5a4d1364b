#include "lowering/kernel/epilogue.hpp"

#include "lowering/kernel/plain_sum.hpp"
#include "lowering/kernel/pointwise.hpp"
#include "problem/pointwise/functions.hpp"

namespace kiln::lowering {

EpilogueEmitter::EpilogueEmitter(const Kernel& kernel, IndexMap result, const Formula& formula)
    : kernel_(kernel),
      ir_(kernel.ir),
      result_type_(kernel.spec.TypeOf(result)),
      expanded_(Expand(formula)),
      amax_argument_(AmaxArgument(formula)),
      index_maps_{result} {
  for (const KernelOperand& operand :
       std::span(kernel.spec.operands).subspan(KernelSpec::kFirstEpilogueOperand)) {
    if (operand.index_map != result) index_maps_.push_back(operand.index_map);
  }
}

Value EpilogueEmitter::ToResultsKind(Value values) const {
  return result_type_ == DataType::I32 ? values : ir_.ToFloats(values);
}

Value EpilogueEmitter::Load(const Term& tensor, const Point& place, int count) const {
  const KernelOperand& operand =
      kernel_.spec.operands[KernelSpec::kFirstEpilogueOperand + tensor.index];
  const int bytes = BytesOf(operand.type);
  const Int first =
      place.values[std::ranges::find(index_maps_, operand.index_map) - index_maps_.begin()];
  const auto load = [&](Int offset, int width) {
    const Value address = ir_.Advance(kernel_.Argument(operand.pointer), offset, bytes);
    const Value bits = ir_.Load(ir_.BitsOf(operand.type, width), address,
                                std::min(width, operand.aligned_elements) * bytes);
    return ToResultsKind(ir_.Widen(bits, operand.type));
  };
  const Scalar step =
      count == 1 ? 1 : kernel_.spec.contraction.Innermost(N)->steps[operand.index_map];
  if (step.Is(1)) return load(first, count);
  if (step.Is(0)) return ir_.Broadcast(ir_.Element(load(first, 1), 0), count);
  Values elements;
  for (int index = 0; index < count; ++index)
    elements.push_back(ir_.Element(load(first + kernel_.Number(step, first.bits()) * index, 1), 0));
  return ir_.FromElements(elements);
}

Value EpilogueEmitter::Apply(const Point& place, Value accumulators, Condition has_results) const {
  const KernelSpec& spec = kernel_.spec;
  const int count = Ir::CountOf(accumulators);
  accumulators = ToResultsKind(accumulators);
  const int first_scalar = spec.pointer_count + spec.scalar_count - spec.epilogue_scalar_count;
  const auto value_of = [&](const Term& leaf) {
    if (leaf.kind == Term::Kind::Accumulator) return accumulators;
    if (leaf.kind == Term::Kind::Tensor) return Load(leaf, place, count);
    const Value bits = kernel_.Argument(first_scalar + leaf.index);
    return ir_.Broadcast(ir_.Bitcast(bits, ir_.builder().getF32Type()), count);
  };
  // LLVM finds what the two formulas share.
  if (amax_argument_) {
    const Value values = EmitFormula(ir_, kernel_.machine, Expand(*amax_argument_),
                                     accumulators.getType(), value_of);
    kernel_.amax->Note(values, has_results ? has_results() : ir_.Constant(1, 1));
  }
  return EmitFormula(ir_, kernel_.machine, expanded_, accumulators.getType(), value_of);
}

Value EpilogueEmitter::Finish(const Point& place, Value accumulators, Condition has_results) const {
  if (kernel_.spec.recheck) {
    accumulators =
        ir_.FromElements(RecheckNans(kernel_, ir_.Elements(accumulators), [&](Int index) {
          return PlainSum(kernel_, place.values[0] + index);
        }));
  }
  return kernel_.machine.Narrow(ir_, Apply(place, accumulators, has_results), result_type_);
}

}  // namespace kiln::lowering
