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
  if (!digits.empty()) digits.front() = index;
  return digits;
}

void Kernel::SetDigits(Role role, Int index, std::vector<Int>& digits) const {
  const std::vector<Dim>& dims = spec.contraction.dims;
  std::vector<Divisor> radices;
  for (const Dim& dim : dims) {
    if (dim.role == role) radices.push_back(dim.extent);
  }
  const std::vector<Int> found = Digits(index.As(IndexBits()), radices);
  for (std::size_t dim = 0, next = 0; dim < dims.size(); ++dim) {
    if (dims[dim].role == role) digits[dim] = found[next++];
  }
}

Kernel::Tile Kernel::TileAt(Int index, Int rank_in_cluster) const {
  const Grid& grid = spec.grid;
  const auto& [slices, batches, tiles_m, tiles_n] = grid.digits;
  const Divisor& fast = grid.is_m_fastest ? tiles_m : tiles_n;
  const Scalar bands = grid.band == 0 ? 1 : fast.value.number / grid.band;
  const std::vector<Int> digits =
      Digits(index, {slices, batches, bands, grid.is_m_fastest ? tiles_n : tiles_m,
                     grid.band == 0 ? fast : Divisor(grid.band)});
  Int m = digits[3];
  Int n = digits[2] * grid.band + digits[4];
  if (grid.is_m_fastest) std::swap(m, n);
  return {slices.value.Is(1) ? index.Like(0) : digits[0], digits[1],
          (m * grid.cluster_m + rank_in_cluster % grid.cluster_m) * spec.tiling.m,
          (n * grid.cluster_n + rank_in_cluster % grid.cluster_n) * spec.tiling.n};
}

Kernel::Tile Kernel::TileOfGroup() const {
  Int group = machine.GroupIndex().As(IndexBits()) + Index(spec.first_group);
  // Each die gets one stretch of the order, so that its cache serves neighbouring tiles.
  if (const int dies = spec.grid.dies; dies > 1) {
    const Int count = Index(spec.grid.count);
    const Int die = group % dies;
    group = die * (count / dies) + Min(die, count % dies) + group / dies;
  }
  return TileAt(group, group.Like(0));
}

std::vector<int> Kernel::FormsOf(Form operand) const {
  std::vector<int> forms{operand};
  for (int guard = 0; guard < kMaxGuards && operand == spec.contraction.guarded; ++guard) {
    if (!spec.contraction.guard_limits[guard].Is(0)) forms.push_back(FirstGuard + guard);
  }
  return forms;
}

Point Kernel::At(Role role, Int index, const std::vector<int>& forms) const {
  const std::vector<Dim>& dims = spec.contraction.dims;
  std::vector<Int> digits(dims.size());
  SetDigits(role, index, digits);
  Point point;
  for (const int form : forms) {
    const unsigned bits = BitsOfForm(form);
    Int& sum =
        point.forms.emplace_back(Number(role == Batch ? spec.contraction.bases[form] : 0, bits));
    for (std::size_t dim = 0; dim < dims.size(); ++dim) {
      const Scalar step = dims[dim].steps[form];
      if (dims[dim].role == role && !step.Is(0)) sum = sum + digits[dim] * Number(step, bits);
    }
  }
  return point;
}

Point Kernel::Moved(const std::vector<int>& steps, const std::vector<int>& forms) const {
  Point point;
  for (const int form : forms) {
    Int& sum = point.forms.emplace_back(Number(0, BitsOfForm(form)));
    for (std::size_t dim = 0; dim < steps.size(); ++dim) {
      if (steps[dim] != 0)
        sum = sum + Number(spec.contraction.dims[dim].steps[form], sum.bits()) * steps[dim];
    }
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
