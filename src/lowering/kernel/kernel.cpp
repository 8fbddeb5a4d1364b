#include "lowering/kernel/kernel.hpp"

#include <algorithm>

namespace kiln::lowering {

Int Kernel::Number(Scalar scalar, unsigned bits) const {
  if (!scalar.varies) return ir.Constant(scalar.number, bits);
  const Int argument(ir, machine.arguments().at(spec.pointers.size() + scalar.number));
  if (bits == argument.bits()) return argument;
  constexpr std::int64_t kSignBit = std::int64_t{1} << 31;
  return (argument.As(bits) ^ kSignBit) - kSignBit;
}

Value Kernel::Pointer(Slot slot) const {
  return machine.arguments().at(std::ranges::find(spec.pointers, slot) - spec.pointers.begin());
}

std::vector<Int> Kernel::Digits(Int index, const std::vector<Divisor>& radices) const {
  std::vector<Int> digits(radices.size());
  for (std::size_t position = radices.size(); position-- > 1;) {
    const Divisor& radix = radices[position];
    const Int value = Index(radix.value);
    const Int quotient =
        radix.value.varies ? MultiplyHigh(index * 2, Index(radix.multiplier)) >> Index(radix.shift)
                           : index / value;
    digits[position] = index - quotient * value;
    index = quotient;
  }
  if (!digits.empty()) digits.front() = radices.front().value.Is(1) ? index.Like(0) : index;
  return digits;
}

Kernel::Tile Kernel::TileOfGroup() const {
  std::vector<Divisor> radices(spec.grid.begin(), spec.grid.end());
  if (spec.is_m_fastest) std::swap(radices[KernelSpec::GridM], radices[KernelSpec::GridN]);
  const Int group = machine.GroupIndex().As(IndexBits()) + Index(spec.first_group);
  std::vector<Int> digits = Digits(group, radices);
  if (spec.is_m_fastest) std::swap(digits[KernelSpec::GridM], digits[KernelSpec::GridN]);
  return {digits[KernelSpec::Slice], digits[KernelSpec::GridBatch],
          digits[KernelSpec::GridM] * spec.tiling.m, digits[KernelSpec::GridN] * spec.tiling.n};
}

std::vector<int> Kernel::FormsOf(Form operand) const {
  std::vector<int> forms{operand};
  for (int guard = 0; guard < kMaxGuards && operand == spec.contraction.guarded; ++guard) {
    if (!spec.contraction.guard_limits[guard].Is(0)) forms.push_back(FirstGuard + guard);
  }
  return forms;
}

Point Kernel::At(Role role, Int index, const std::vector<int>& forms) const {
  std::vector<const Dim*> dims;
  std::vector<Divisor> radices;
  for (const Dim& dim : spec.contraction.dims) {
    if (dim.role != role) continue;
    dims.push_back(&dim);
    radices.push_back(dim.extent);
  }
  const std::vector<Int> digits = Digits(index.As(IndexBits()), radices);
  Point point;
  for (const int form : forms) {
    const unsigned bits = BitsOfForm(form);
    Int sum = Number(role == Batch ? spec.contraction.bases[form] : 0, bits);
    for (std::size_t position = 0; position < dims.size(); ++position) {
      const Scalar step = dims[position]->steps[form];
      if (!step.Is(0)) sum = sum + digits[position] * Number(step, bits);
    }
    point.forms.push_back(sum);
  }
  return point;
}

Int Kernel::IsInside(Form operand, const Point& point) const {
  const std::vector<int> forms = FormsOf(operand);
  Int is_inside = ir.Constant(1, 1);
  // The comparison is unsigned, so a negative position fails it too.
  for (std::size_t index = 1; index < forms.size(); ++index) {
    is_inside =
        (point.forms[index] < Index(spec.contraction.guard_limits[forms[index] - FirstGuard])) &
        is_inside;
  }
  return is_inside;
}

Value Kernel::AddressOrZeros(Form operand, Int offset, Int is_valid) const {
  return ir.Select(is_valid, ir.Advance(Pointer(operand), offset, BytesOf(spec.operand_type)),
                   machine.zeros());
}

}  // namespace kiln::lowering
