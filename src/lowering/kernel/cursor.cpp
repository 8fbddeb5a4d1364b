#include "lowering/kernel/cursor.hpp"

namespace kiln::lowering {
namespace {

std::vector<std::size_t> DimsOfK(const Contraction& contraction) {
  std::vector<std::size_t> found;
  for (std::size_t dim = 0; dim < contraction.dims.size(); ++dim) {
    if (contraction.dims[dim].role == K) found.push_back(dim);
  }
  return found;
}

}  // namespace

Cursor Cursor::At(const Kernel& kernel, Int index, const std::vector<int>& forms) {
  Cursor cursor{index.As(kernel.IndexBits()), {}, kernel.At(K, index, forms)};
  std::vector<Int> by_dim(kernel.spec.contraction.dims.size());
  kernel.SetDigits(K, index, by_dim);
  const std::vector<std::size_t> dims = DimsOfK(kernel.spec.contraction);
  for (std::size_t place = 1; place < dims.size(); ++place)
    cursor.digits.push_back(by_dim[dims[place]]);
  return cursor;
}

Cursor Cursor::Plus(const Kernel& kernel, const Cursor& move, const std::vector<int>& forms) const {
  Ir& ir = kernel.ir;
  const Contraction& contraction = kernel.spec.contraction;
  const std::vector<std::size_t> dims = DimsOfK(contraction);
  Cursor sum{index + move.index, digits, point + move.point};
  Int carries = ir.Constant(0, 1);
  for (std::size_t place = digits.size(); place-- > 0;) {
    const Dim& outer = contraction.dims[dims[place]];
    const Dim& inner = contraction.dims[dims[place + 1]];
    const Int extent = kernel.Index(inner.extent.value);
    const Int digit = digits[place] + move.digits[place] + carries;
    carries = extent - 1 < digit;
    sum.digits[place] = ir.Select(carries, digit - extent, digit);
    for (std::size_t each = 0; each < forms.size(); ++each) {
      Int& value = sum.point.forms[each];
      const auto step = [&](const Dim& dim) {
        return kernel.Number(dim.steps[forms[each]], value.bits());
      };
      value = value + ir.Select(carries, step(outer) - step(inner) * extent, value.Like(0));
    }
  }
  return sum;
}

void Cursor::ForEach(llvm::function_ref<void(Int&)> visit) {
  visit(index);
  for (Int& digit : digits) visit(digit);
  for (Int& form : point.forms) visit(form);
}

}  // namespace kiln::lowering
