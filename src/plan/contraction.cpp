#include "plan/contraction.hpp"

#include <algorithm>
#include <numeric>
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

int Contraction::VectorWidth(Form form, Role role, int most) const {
  const Dim* innermost = Innermost(role);
  if (innermost == nullptr || !innermost->steps[form].Is(1)) return 1;
  const auto continues_run = [&](const Dim& dim, std::int64_t run) {
    const bool moves_a_guard =
        form == guarded && !std::all_of(dim.steps.begin() + FirstGuard, dim.steps.end(),
                                        [](Scalar step) { return step.Is(0); });
    const bool breaks_bias =
        form == Result && dim.steps[Bias].number != run * innermost->steps[Bias].number;
    return dim.steps[form].number == run && !moves_a_guard && !breaks_bias;
  };

  std::int64_t fixed_width = most;
  std::int64_t width = most;
  const auto must_divide = [&](Scalar scalar) {
    width = std::gcd(width, scalar.number);
    if (!scalar.varies) fixed_width = std::gcd(fixed_width, scalar.number);
  };
  Scalar run = 1;
  bool is_in_run = true;
  for (const Dim& dim : std::views::reverse(dims)) {
    if (dim.role == role) is_in_run = is_in_run && continues_run(dim, run.number);
    if (dim.role == role && is_in_run) {
      run = run * dim.extent.value;
    } else if (dim.extent.value.number > 1) {
      must_divide(dim.steps[form]);
    }
  }
  must_divide(run);
  must_divide(bases[form]);
  // A width for every divisor of the image size would mean too many kernels.
  return width == fixed_width ? static_cast<int>(width) : 1;
}

}  // namespace kiln
