#include "plan/attention/planner.hpp"

#include "plan/attention/wgmma.hpp"
#include "plan/kernels.hpp"
#include "problem/checks.hpp"
#include "support/fail.hpp"
#include "support/sort.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

constexpr int kMaxKeySplits = 256;
constexpr std::string_view kSplitField = ",split=";

// In the order of AttentionTensor. The rest are in the workspace.
constexpr std::array kAttentionOperands{
    Operand::Query, Operand::Key,    Operand::Value,        Operand::Y,         Operand::LogSumExp,
    Operand::Dy,    Operand::Dquery, Operand::Dkey,         Operand::Dvalue,    Operand::Scale,
    Operand::Bias,  Operand::Mask,   Operand::QueryLengths, Operand::KeyLengths};

// In the order of AttentionPass.
constexpr std::array kAttentionKernelNames{"kiln_attention",    "kiln_attention_merge",
                                           "kiln_attention_dq", "kiln_attention_dk",
                                           "kiln_attention_dv", "kiln_attention_dk_dv"};

/// What the start of every row is a multiple of, up to a chunk.
int AlignedElements(const Tensor& tensor) {
  return static_cast<int>(std::gcd(std::gcd(WidestAccess(tensor), tensor.strides[0]),
                                   std::gcd(tensor.strides[1], tensor.strides[2])));
}

/// It may depend on the head size and the alignment, but on no length.
AttentionAccess AccessTo(AttentionTensor which, const Tensor& tensor, int pointer) {
  if (IsPerScore(which)) return {pointer, tensor.type, 0, 1, false};
  AttentionAccess access{pointer, tensor.type};
  access.width = static_cast<int>(tensor.dims[3]);
  access.is_row_major = (tensor.strides[3] == 1 && tensor.strides[2] != 1) || access.width == 1;
  if (access.is_row_major) access.vector = std::gcd(AlignedElements(tensor), access.width);
  return access;
}

void AddStrides(const Tensor& tensor, bool has_unaligned_loads, std::vector<std::int32_t>& words) {
  for (int dim = 0; dim < 4; ++dim) {
    const std::int64_t bytes = tensor.strides[dim] * BytesOf(tensor.type);
    words.push_back(static_cast<std::int32_t>(bytes));
    if (dim < 2) words.push_back(static_cast<std::int32_t>(bytes >> 32));
  }
  const bool is_aligned = AlignedElements(tensor) * BytesOf(tensor.type) == kChunkBytes;
  words.push_back(tensor.strides[3] == 1 && (is_aligned || has_unaligned_loads) ? 1 : 0);
}

}  // namespace

AttentionPlanner::AttentionPlanner(AttentionProblem problem, PlanOptions options)
    : problem_(std::move(problem)), options_(std::move(options)) {
  using enum AttentionPass;
  for (int pointer = 0; const auto& [which, tensor] : Tensors(1))
    start_.tensors[which] = AccessTo(which, tensor, pointer++);
  start_.group_size = static_cast<int>(problem_.GroupSize());
  const Architecture* architecture = options_.target.architecture();
  start_.has_unaligned_loads = options_.target.backend() != Backend::Cuda;
  start_.has_bf16_rounding =
      architecture != nullptr && architecture->HasCapability("HasMFMA_16x16x32_bf16");
  for (const AttentionPass pass :
       problem_.IsBackward() ? std::vector{Dq, Dk, Dv, DkAndDv} : std::vector{Forward}) {
    start_.pass = pass;
    tilings_[pass] = TilingsOf(start_, options_.target, options_.allows_matrix_instructions);
    if (tilings_[pass].empty() && pass != DkAndDv) {
      Fail(Status::Unsupported, "no attention kernel for heads of {} and {} fits {}",
           problem_.KeyWidth(), problem_.ValueWidth(), options_.target.Id());
    }
  }
}

std::map<AttentionTensor, Tensor> AttentionPlanner::Tensors(int splits) const {
  using enum AttentionTensor;
  std::map<AttentionTensor, Tensor> tensors;
  for (int index = 0; const Operand operand : kAttentionOperands) {
    const auto which = static_cast<AttentionTensor>(index++);
    if (!problem_.Has(operand)) continue;
    Tensor& tensor = tensors[which] = problem_.Broadcast(operand);
    // With one position, a tensor whose positions are innermost has neighbouring columns too.
    if (!IsPerScore(which) && tensor.dims[3] > 1 && problem_.tensors.at(operand).strides[2] == 1)
      tensor.strides[2] = 1;
  }
  if (problem_.IsBackward()) {
    const std::int64_t rows =
        RoundUp(problem_.Queries() * problem_.GroupSize(), kStatisticsGranule);
    tensors[RowShift] = tensors[RowDelta] =
        Tensor::Packed(DataType::F32, {problem_.Batches(), problem_.KeyHeads(), rows, 1});
    return tensors;
  }
  std::vector dims{splits == 1 ? 0 : splits * problem_.Batches(), problem_.QueryHeads(),
                   problem_.Queries(), RoundUp(problem_.ValueWidth(), kMergedColumns)};
  tensors[PartialY] = Tensor::Packed(DataType::F32, dims);
  dims.back() = 1;
  tensors[PartialShift] = tensors[PartialTotal] = Tensor::Packed(DataType::F32, dims);
  return tensors;
}

std::int64_t AttentionPlanner::OwnRowsOf(const AttentionKernel& kernel) const {
  return kernel.OwnsKeys() ? problem_.Keys() : problem_.Queries() * problem_.GroupSize();
}

int AttentionPlanner::DefaultSplits(const AttentionKernel& kernel) const {
  constexpr std::int64_t kFewestKeys = 256;
  const std::int64_t workgroups = problem_.Batches() * problem_.KeyHeads() * kernel.slices *
                                  CeilDiv(OwnRowsOf(kernel), kernel.OwnRows());
  if (!options_.allows_workspace || workgroups == 0) return 1;
  // With few rows a split costs next to nothing, and more of them even out the last round.
  const int rounds = kernel.IsWgmma()                            ? kernel.wgmma.workgroups_per_cu
                     : OwnRowsOf(kernel) <= kernel.instruction.n ? 4
                                                                 : 1;
  const std::int64_t keys =
      std::min(problem_.Keys(), problem_.Queries() + problem_.window_left + problem_.window_right);
  return static_cast<int>(std::clamp<std::int64_t>(
      std::min(std::int64_t{options_.compute_units} * rounds / workgroups, keys / kFewestKeys), 1,
      kMaxKeySplits));
}

AttentionPlanner::Choice AttentionPlanner::DefaultChoice() const {
  using enum AttentionPass;
  const auto best = [&](AttentionPass pass) { return &tilings_.at(pass).front(); };
  if (!problem_.IsBackward()) return {{best(Forward)}, DefaultSplits(best(Forward)->kernel)};
  if (!tilings_.at(DkAndDv).empty() && best(DkAndDv)->cost <= best(Dk)->cost + best(Dv)->cost)
    return {{best(Dq), best(DkAndDv)}};
  return {{best(Dq), best(Dk), best(Dv)}};
}

std::string AttentionPlanner::NameOf(const Choice& choice) const {
  std::vector<std::string> names;
  std::ranges::transform(choice.passes, std::back_inserter(names), &AttentionTiling::Name);
  return Join(names, "+") +
         (problem_.IsBackward() ? "" : fmt::format("{}{}", kSplitField, choice.splits));
}

std::string AttentionPlanner::DefaultTuning() const { return NameOf(DefaultChoice()); }

std::vector<std::string> AttentionPlanner::Space() const {
  const Choice usual = DefaultChoice();
  std::vector<Choice> choices{usual};
  for (const auto& [pass, tilings] : tilings_) {
    for (const AttentionTiling& tiling : tilings) {
      // One pass differs from the default at a time, since their times simply add up.
      Choice choice = usual;
      if (pass == AttentionPass::DkAndDv) choice.passes.resize(2);
      if (pass == AttentionPass::Dk || pass == AttentionPass::Dv) {
        choice.passes = {usual.passes[0], &tilings_.at(AttentionPass::Dk).front(),
                         &tilings_.at(AttentionPass::Dv).front()};
      }
      choice.passes[pass == AttentionPass::Dv ? 2 : tiling.kernel.OwnsKeys() ? 1 : 0] = &tiling;
      if (pass == AttentionPass::Forward) choice.splits = DefaultSplits(tiling.kernel);
      choices.push_back(choice);
      if (choice.splits == 1) continue;
      for (const int splits : {choice.splits / 2, std::min(2 * choice.splits, kMaxKeySplits), 1})
        choices.push_back({choice.passes, splits});
    }
  }
  StableSortBy(choices, [](const Choice& choice) {
    double cost = 0;
    for (const AttentionTiling* tiling : choice.passes) cost += tiling->cost;
    return cost;
  });
  std::vector<std::string> names;
  for (const Choice& choice : choices) {
    if (std::ranges::count(names, NameOf(choice)) == 0) names.push_back(NameOf(choice));
  }
  return names;
}

AttentionPlanner::Choice AttentionPlanner::Parse(std::string_view tuning) const {
  using enum AttentionPass;
  const auto require = [&](bool holds) {
    if (holds) return;
    Fail(Status::Unsupported, "the tuning {:.200} cannot be used; one that can is {}", tuning,
         DefaultTuning());
  };
  Choice choice;
  const std::size_t field = tuning.find(kSplitField);
  if (field != std::string_view::npos)
    choice.splits = ParseNumber<int>(tuning.substr(field + kSplitField.size())).value_or(0);
  require(choice.splits >= 1 && choice.splits <= (problem_.IsBackward() ? 1 : kMaxKeySplits));

  const std::vector<std::string_view> names = Split(tuning.substr(0, field), '+');
  const std::vector<AttentionPass> passes = !problem_.IsBackward() ? std::vector{Forward}
                                            : names.size() == 2    ? std::vector{Dq, DkAndDv}
                                                                   : std::vector{Dq, Dk, Dv};
  require(names.size() == passes.size());
  for (const AttentionPass pass : passes) {
    const std::vector<AttentionTiling>& tilings = tilings_.at(pass);
    const auto found =
        std::ranges::find(tilings, names[choice.passes.size()], &AttentionTiling::Name);
    require(found != tilings.end());
    choice.passes.push_back(&*found);
  }
  return choice;
}

PlannedKernel AttentionPlanner::Launch(const AttentionTiling& tiling, int splits) const {
  const AttentionKernel& kernel = tiling.kernel;
  const bool is_merge = kernel.pass == AttentionPass::Merge;
  PlannedKernel planned;
  KernelSpec& spec = planned.spec;
  spec.name = kAttentionKernelNames.at(static_cast<int>(kernel.pass));
  spec.body = kernel;
  spec.threads = is_merge ? kPlainThreads : ThreadsOf(kernel);

  const std::int64_t heads = problem_.Batches() * problem_.KeyHeads();
  const std::int64_t blocks =
      is_merge ? CeilDiv(OwnRowsOf(kernel), spec.threads / MergeThreadsInRow(problem_.ValueWidth()))
               : CeilDiv(OwnRowsOf(kernel), kernel.OwnRows());
  // The merge is loaded even when it has nothing to do, so that another length compiles nothing.
  const std::int64_t count =
      heads * blocks * (is_merge ? (splits > 1 ? 1 : 0) : splits * kernel.slices);
  if (count > std::min<std::int64_t>(options_.max_work_items / spec.threads, kIndexLimit)) {
    Fail(Status::Unsupported, "Query is {} and Key is {}, which takes more than 2^32 work-items",
         DimsText(problem_.tensors.at(Operand::Query).dims),
         DimsText(problem_.tensors.at(Operand::Key).dims));
  }
  planned.workgroup_count = count;

  // An XCD takes whole heads, so that its cache serves them, if that leaves the work even.
  const int xcds = XcdsOf(options_);
  const bool spreads_heads = heads % xcds == 0 || heads >= 8 * xcds;
  for (const std::int64_t size : {problem_.Batches(), problem_.KeyHeads(), problem_.Queries(),
                                  problem_.Keys(), problem_.window_left, problem_.window_right,
                                  std::int64_t{problem_.diagonal == Diagonal::BottomRight}, blocks,
                                  std::int64_t{splits}, std::int64_t{spreads_heads ? xcds : 1}})
    planned.scalars.push_back(static_cast<std::int32_t>(size));
  const std::map<AttentionTensor, Tensor> tensors = Tensors(splits);
  for (const auto& [which, tensor] : tensors)
    AddStrides(tensor, kernel.has_unaligned_loads, planned.scalars);
  if (kernel.IsWgmma()) {
    MakePersistent(planned, options_.compute_units,
                   std::min(problem_.window_left, problem_.window_right) <
                       std::max(problem_.Queries(), problem_.Keys()));
    AddTensorMaps(planned, tensors);
  }

  spec.pointer_count = static_cast<int>(kernel.tensors.size());
  spec.epilogue_scalar_count = 1;
  spec.scalar_count = static_cast<int>(planned.scalars.size()) + spec.epilogue_scalar_count;
  spec.operands = {{problem_.Type()}};
  const Architecture* architecture = options_.target.architecture();
  spec.has_dependent_launch =
      architecture != nullptr && architecture->HasCapability("HasDependentLaunch");
  spec.lds_bytes = tiling.lds_bytes;
  // Only dynamic LDS is aligned to TMA's swizzle.
  spec.has_dynamic_lds = kernel.IsWgmma() || NeedsDynamicLds(options_.target, spec.lds_bytes);
  if (spec.has_dynamic_lds) planned.dynamic_lds_bytes = spec.lds_bytes;
  return planned;
}

Plan AttentionPlanner::MakePlan(std::string_view tuning) const {
  constexpr std::int64_t kWorkspaceGranule = 256;
  const Choice choice = Parse(tuning);
  Plan plan{.epilogue_scalars = {{Operand::SoftmaxScale, problem_.scale}},
            .tuning_text = NameOf(choice)};
  for (const auto& [which, tensor] : Tensors(choice.splits)) {
    const auto index = static_cast<std::size_t>(which);
    const int alignment = tensor.Span() == 0 ? 0 : std::min(tensor.alignment_bytes, kChunkBytes);
    if (index < kAttentionOperands.size()) {
      plan.pointers.push_back({kAttentionOperands[index], alignment});
      continue;
    }
    plan.pointers.push_back(
        {Operand::Workspace, alignment, static_cast<std::int64_t>(plan.workspace_bytes)});
    plan.workspace_bytes += RoundUp(tensor.SpanBytes(), kWorkspaceGranule);
  }
  for (const AttentionTiling* tiling : choice.passes)
    plan.kernels.push_back(Launch(*tiling, choice.splits));
  if (!problem_.IsBackward()) {
    AttentionTiling merge{start_};
    merge.kernel.pass = AttentionPass::Merge;
    plan.kernels.push_back(Launch(merge, choice.splits));
  }
  return plan;
}

}  // namespace kiln
