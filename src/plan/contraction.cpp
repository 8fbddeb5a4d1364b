#include "plan/contraction.hpp"

#include <algorithm>
#include <ranges>

namespace kiln {

const Dim* Contraction::Innermost(Role role) const {
  const auto found = std::ranges::find(dims.rbegin(), dims.rend(), role, &Dim::role);
  return found == dims.rend() ? nullptr : &*found;
}

int Contraction::GuardCount(Form form) const {
  if (form != guarded) return 0;
  return static_cast<int>(
      std::ranges::count_if(guard_limits, [](Scalar limit) { return !limit.Is(0); }));
}

void Contraction::CountSizes() {
  sizes.fill(1);
  for (const Dim& dim : dims) {
    if (dim.role != Tap) sizes[dim.role] = sizes[dim.role] * dim.extent.value;
  }
}

void Contraction::Pad(Role role, Scalar extent) {
  Scalar& innermost = Innermost(role)->extent.value;
  if (extent.varies || extent != innermost) digit_limits[role] = std::exchange(innermost, extent);
  CountSizes();
}

void Contraction::Clear(std::initializer_list<int> forms) {
  for (const int form : forms) {
    bases[form] = 0;
    for (Dim& dim : dims) dim.steps[form] = 0;
  }
}

void Contraction::ClearOperands() {
  Clear({A, B, FirstGuard, FirstGuard + 1, FirstGuard + 2});
  guard_limits = {};
}

const Contraction& LongestOf(const std::vector<Contraction>& parts) {
  return *std::ranges::max_element(parts, {},
                                   [](const Contraction& part) { return part.sizes[K].number; });
}

int Contraction::VectorWidth(Form form, Role role, int most) const {
  const Dim* innermost = Innermost(role);
  if (innermost == nullptr || !innermost->steps[form].Is(1)) return 1;
  const auto continues_run = [&](const Dim& dim, std::int64_t run) {
    const bool moves_a_guard = form == guarded && dim.IsSpatial();
    const bool breaks_bias =
        form == Result && dim.steps[Bias].number != run * innermost->steps[Bias].number;
    return dim.steps[form].number == run && !moves_a_guard && !breaks_bias;
  };

  AlignedWidth width(most);
  Scalar run = 1;
  bool is_in_run = true;
  for (const Dim& dim : std::views::reverse(dims)) {
    if (dim.role == role) is_in_run = is_in_run && continues_run(dim, run.number);
    if (dim.role == role && is_in_run) {
      run = run * dim.extent.value;
      is_in_run = digit_limits[role].Is(0);
    } else if (dim.extent.value.number > 1) {
      width.MustDivide(dim.steps[form]);
    }
  }
  width.MustDivide(run);
  width.MustDivide(digit_limits[role]);
  width.MustDivide(bases[form]);
  return width.Widest();
}

}  // namespace kiln
