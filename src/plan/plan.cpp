#include "plan/plan.hpp"

#include "support/fail.hpp"

#include <algorithm>
#include <bit>

namespace kiln {
namespace {

constexpr std::int64_t kOffsetLimit = std::int64_t{1} << 31;
// Leaves room for a ragged tile, padding and the slices' overrun.
constexpr std::int64_t kIndexLimit = kOffsetLimit - (std::int64_t{1} << 23);

/// Turns each Scalar that varies into an argument.
class Binder {
 public:
  explicit Binder(std::vector<std::int32_t>& arguments) : arguments_(arguments) {}

  void operator()(Scalar& scalar) const {
    if (!scalar.varies) return;
    arguments_.push_back(static_cast<std::int32_t>(scalar.number));
    scalar.number = std::ssize(arguments_) - 1;
  }

  void operator()(Divisor& divisor) const {
    if (!divisor.value.varies) return;
    const auto value = static_cast<std::uint64_t>(std::max<std::int64_t>(divisor.value.number, 1));
    const auto shift = static_cast<std::int64_t>(std::bit_width(value - 1));
    divisor.multiplier = {
        static_cast<std::int64_t>(((std::uint64_t{1} << (31 + shift)) + value - 1) / value), true};
    divisor.shift = {shift, true};
    for (Scalar* scalar : {&divisor.value, &divisor.multiplier, &divisor.shift}) (*this)(*scalar);
  }

 private:
  std::vector<std::int32_t>& arguments_;
};

PlannedKernel Bind(KernelSpec spec, std::int64_t group_count) {
  PlannedKernel kernel{.group_count = static_cast<std::size_t>(group_count)};
  const Binder bind(kernel.scalars);
  Contraction& contraction = spec.contraction;
  for (Dim& dim : contraction.dims) {
    bind(dim.extent);
    std::ranges::for_each(dim.steps, bind);
  }
  std::ranges::for_each(contraction.sizes, bind);
  std::ranges::for_each(contraction.bases, bind);
  std::ranges::for_each(contraction.guard_limits, bind);
  std::ranges::for_each(spec.grid, bind);
  bind(spec.steps);
  spec.scalar_count = static_cast<int>(kernel.scalars.size());
  if (spec.tiling.has_dynamic_lds) kernel.dynamic_lds_bytes = spec.tiling.LdsBytes();
  kernel.spec = std::move(spec);
  return kernel;
}

/// So that kernels which differ only in what they do not use are one.
void ClearForms(Contraction& contraction, std::initializer_list<int> forms) {
  for (const int form : forms) {
    contraction.bases[form] = 0;
    for (Dim& dim : contraction.dims) dim.steps[form] = 0;
  }
}

PlannedKernel TiledKernel(KernelSpec spec, Scalar slices) {
  const auto& sizes = spec.contraction.sizes;
  const Tiling& tiling = spec.tiling;
  spec.name = "kiln_tiled";
  spec.threads = tiling.Threads();
  if (!slices.Is(1)) {
    spec.name = "kiln_partial";
    spec.kind = KernelSpec::Kind::Partial;
    spec.epilogue = {};
    ClearForms(spec.contraction, {Result, Bias});
  }
  const Scalar tiles_m = CeilDiv(sizes[M], Scalar(tiling.m));
  const Scalar tiles_n = CeilDiv(sizes[N], Scalar(tiling.n));
  spec.grid = {slices, sizes[Batch], tiles_m, tiles_n};
  // Groups that run together then share a tile of the larger operand.
  spec.is_m_fastest =
      std::pair(tiles_m.varies, tiles_m.number) < std::pair(tiles_n.varies, tiles_n.number);
  spec.steps = CeilDiv(CeilDiv(sizes[K], Scalar(tiling.k)), slices);
  const Scalar reach = spec.steps * slices * tiling.k;
  spec.has_ragged_k = reach.varies || reach.number != sizes[K].number;
  const Scalar groups = slices * sizes[Batch] * tiles_m * tiles_n;
  return Bind(std::move(spec), groups.number);
}

void AddInLaunches(PlannedKernel kernel, std::int64_t max_work_items,
                   std::vector<PlannedKernel>& kernels) {
  constexpr std::int64_t kMostLaunches = 4096;
  const auto total = static_cast<std::int64_t>(kernel.group_count);
  const std::int64_t most = std::min(max_work_items / kernel.spec.threads, kOffsetLimit - 1);
  if (total > kMostLaunches * most) {
    Fail(Status::Unsupported, "its {} groups would take over {} launches", total, kMostLaunches);
  }
  kernel.spec.has_wide_indices |= total >= kOffsetLimit;
  for (std::int64_t first = 0; first < total; first += most) {
    kernel.spec.first_group = first;
    kernel.group_count = std::min(most, total - first);
    kernels.push_back(kernel);
  }
}

PlannedKernel SumKernel(KernelSpec spec, Scalar slices, bool is_host) {
  Contraction& contraction = spec.contraction;
  ClearForms(contraction, {A, B, FirstGuard, FirstGuard + 1, FirstGuard + 2});
  std::erase_if(contraction.dims, [](const Dim& dim) { return dim.role == K; });
  contraction.sizes[K] = 0;
  contraction.guard_limits = {};
  spec.name = "kiln_sum";
  spec.kind = KernelSpec::Kind::Sum;
  spec.tiling = {};
  spec.threads = is_host ? 1 : 256;
  spec.steps = is_host ? 4096 : spec.has_wide_offsets ? 64 : 1;
  const Scalar vectors = CeilDiv(contraction.sizes[N], Scalar(spec.result_vector));
  spec.grid = {slices, contraction.sizes[Batch], contraction.sizes[M], vectors};
  const Scalar total = contraction.sizes[Batch] * contraction.sizes[M] * vectors;
  const std::int64_t groups = CeilDiv(total.number, spec.threads * spec.steps.number);
  return Bind(std::move(spec), groups);
}

std::vector<Plan::Pointer> PointersOf(const Problem& problem, bool has_workspace,
                                      bool specializes) {
  const auto alignment = [](const Tensor& tensor) {
    return tensor.Span() == 0
               ? 0
               : std::clamp(tensor.alignment_bytes, BytesOf(tensor.type), kChunkBytes);
  };
  std::vector<Plan::Pointer> pointers;
  for (const Tensor* tensor : problem.Tensors())
    pointers.push_back({static_cast<Slot>(pointers.size()), alignment(*tensor)});
  // General kernels always take one, so that sizes with a split and without can share them.
  if (has_workspace || !specializes)
    pointers.push_back({Slot::Workspace, has_workspace ? kChunkBytes : 0});
  if (problem.epilogue.has_bias) pointers.push_back({Slot::Bias, BytesOf(problem.Result().type)});
  if (problem.epilogue.has_residual)
    pointers.push_back({Slot::Residual, alignment(problem.Result())});
  return pointers;
}

}  // namespace

Planner::Planner(Problem problem, PlanOptions options)
    : problem_(std::move(problem)), options_(std::move(options)) {
  problem_.Validate();
  for (const Tensor* tensor : problem_.Tensors()) {
    has_wide_offsets_ |= std::max(tensor->Span(), tensor->ElementCount()) >= kIndexLimit;
  }
  options_.specializes |= has_wide_offsets_;
  options_.compute_units = std::max(1U, options_.compute_units);
  instructions_ = InstructionsFor(options_.target, problem_.OperandType(), problem_.allows_tf32);
  if (!options_.allows_matrix_instructions) instructions_ = {instructions_.back()};
  decomposition_.whole_result.sizes.fill(1);
  if (problem_.Result().ElementCount() > 0)
    decomposition_ = Decompose(problem_, options_.specializes);
  for (const Contraction& part : decomposition_.parts) {
    has_wide_indices_ |=
        std::ranges::any_of(part.sizes, [](Scalar size) { return size.number >= kIndexLimit; }) ||
        std::ranges::any_of(part.guard_limits,
                            [](Scalar limit) { return limit.number >= kIndexLimit; });
  }
}

const Contraction& Planner::MainPart() const {
  const auto& parts = decomposition_.parts;
  if (parts.empty()) return decomposition_.whole_result;
  return *std::ranges::max_element(parts, {},
                                   [](const Contraction& part) { return part.sizes[K].number; });
}

std::int64_t Planner::WorkspaceElements(const Tuning& tuning) const {
  std::int64_t most = 0;
  for (const Contraction& part : decomposition_.parts) {
    most = std::max(most, (part.sizes[Batch] * part.sizes[M] * part.sizes[N]).number);
  }
  return tuning.split > 1 ? most * tuning.split : 0;
}

Plan Planner::MakePlan(const Tuning& tuning) const {
  if (const auto reason = WhyInvalid(tuning)) {
    Fail(Status::Unsupported, "the tuning {} cannot be used: {}", tuning.ToString(), *reason);
  }
  const std::int64_t workspace_elements = WorkspaceElements(tuning);
  Plan plan{.tuning = tuning,
            .pointers = PointersOf(problem_, workspace_elements > 0, options_.specializes),
            .workspace_bytes = static_cast<std::size_t>(workspace_elements) * 4};

  KernelSpec common{.operand_type = problem_.OperandType(),
                    .result_type = problem_.Result().type,
                    .epilogue = problem_.epilogue,
                    .has_wide_offsets = has_wide_offsets_ || workspace_elements >= kIndexLimit,
                    .has_wide_indices = has_wide_indices_};
  std::ranges::transform(plan.pointers, std::back_inserter(common.pointers), &Plan::Pointer::slot);
  const auto spec_for = [&](const Contraction& part) {
    KernelSpec spec = common;
    spec.contraction = part;
    spec.result_vector = VectorWidth(part, Result, N);
    return spec;
  };
  const bool is_host = options_.target.backend() == Backend::Host;
  const auto add_sum = [&](const Contraction& part, Scalar slices) {
    KernelSpec spec = spec_for(part);
    spec.has_wide_indices = has_wide_offsets_;  // It counts every element in one index.
    plan.kernels.push_back(SumKernel(std::move(spec), slices, is_host));
  };

  if (decomposition_.has_gaps) add_sum(decomposition_.whole_result, 0);
  const Scalar slices(tuning.split, tuning.split > 1 && !options_.specializes);
  for (const Contraction& part : decomposition_.parts) {
    KernelSpec spec = spec_for(part);
    spec.tiling = MakeTiling(tuning, part);
    spec.result_vector = std::min(spec.result_vector, tuning.n);
    AddInLaunches(TiledKernel(std::move(spec), slices), options_.max_work_items, plan.kernels);
    if (tuning.split > 1) add_sum(part, slices);
  }
  return plan;
}

Plan MakePlan(const Problem& problem, const PlanOptions& options) {
  const Planner planner(problem, options);
  return planner.MakePlan(options.tuning ? *options.tuning : planner.DefaultTuning());
}

}  // namespace kiln
