#include "plan/plan.hpp"

#include "plan/kernels.hpp"
#include "plan/repack.hpp"
#include "plan/strategy.hpp"
#include "problem/operands.hpp"
#include "problem/pointwise/functions.hpp"
#include "problem/quantization.hpp"
#include "support/fail.hpp"
#include "support/sort.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <span>

namespace kiln {
namespace {

/// TMA is quickest from whole cache lines.
constexpr std::int64_t kCopyAlignment = 256;
constexpr std::int64_t kMostPartialSums = std::int64_t{1} << 40;

Plan::Pointer PointerTo(Operand operand, const Tensor& tensor) {
  return {operand, tensor.Span() == 0 ? 0 : WidestAccess(tensor) * BytesOf(tensor.type)};
}

int PositionOf(Operand operand, const Plan& plan) {
  return static_cast<int>(std::ranges::find(plan.pointers, operand, &Plan::Pointer::operand) -
                          plan.pointers.begin());
}

void AssignQuantizationPointers(const Task& task, const Plan& plan, KernelSpec& spec) {
  const auto keys = QuantizationKeys::For(task.convolution() == nullptr);
  for (const auto& [blocks, names] :
       {std::pair(&spec.scales, keys.scales), {&spec.zero_points, keys.zero_points}}) {
    for (const IndexMap operand : {A, B}) {
      if (!*blocks || !(*blocks)->operands[operand]) continue;
      (*blocks)->operands[operand]->pointer =
          PositionOf(names[spec.contraction.tensors[operand]], plan);
    }
  }
  if (AmaxArgument(spec.epilogue)) spec.amax_pointer = PositionOf(Operand::Amax, plan);
}

/// Lists the plan's pointers, lays the copies out in its workspace, and tells each kernel which
/// pointers are its operands.
void AssignPointers(const Task& task, const std::vector<Copy>& copies, Plan& plan) {
  std::int64_t bytes = 0;
  for (const PlannedKernel& kernel : plan.kernels) bytes = std::max(bytes, 4 * kernel.partial_sums);
  std::vector<Plan::Pointer>& pointers = plan.pointers;
  for (const Operand operand : OperandsOf(task.problem))
    pointers.push_back(PointerTo(operand, *task.problem.Tensors()[pointers.size()]));
  // General kernels always take one, so that sizes with split-K and without can share them.
  const bool has_workspace = bytes > 0 || !copies.empty();
  if (has_workspace || !task.options.specializes)
    pointers.push_back({Operand::Workspace, has_workspace ? kChunkBytes : 0});
  const auto first_of_epilogue = static_cast<int>(pointers.size());
  for (const auto& [operand, tensor] : task.epilogue.tensors)
    pointers.push_back(PointerTo(operand, tensor));
  for (const auto& [operand, tensor] : task.problem.quantization)
    pointers.push_back(PointerTo(operand, tensor));
  if (AmaxArgument(task.epilogue.formula)) pointers.push_back({Operand::Amax, sizeof(float)});

  std::array stand_ins{0, 1, 2};
  for (const Copy& copy : copies) {
    bytes = RoundUp(bytes, kCopyAlignment);
    stand_ins[copy.tensor] = static_cast<int>(pointers.size());
    pointers.push_back({Operand::Workspace, 0, bytes});
    bytes += copy.bytes;
  }
  plan.workspace_bytes = static_cast<std::size_t>(bytes);

  for (PlannedKernel& kernel : plan.kernels) {
    KernelSpec& spec = kernel.spec;
    spec.pointer_count = static_cast<int>(pointers.size());
    for (const IndexMap operand : {A, B, Result}) {
      const int tensor = spec.contraction.tensors[operand];
      const bool is_original = spec.Is<Repacking>() && operand != Result;
      spec.operands[operand].pointer = is_original ? tensor : stand_ins[tensor];
    }
    for (int index = KernelSpec::kFirstEpilogueOperand; index < std::ssize(spec.operands); ++index)
      spec.operands[index].pointer = first_of_epilogue + index - KernelSpec::kFirstEpilogueOperand;
    for (PlannedTensorMap& map : kernel.maps) map.pointer = stand_ins[map.pointer];
    AssignQuantizationPointers(task, plan, spec);
  }
}

/// Zeroes Amax, which the other kernels only raise. It is a GEMM of one element with no terms.
PlannedKernel AmaxClearingKernel(PlanOptions options, const Plan& plan) {
  const auto matrix = [](std::int64_t rows, std::int64_t columns) {
    return Tensor::Packed(DataType::F32, {1, rows, columns});
  };
  options.specializes = true;
  PlannedKernel kernel =
      FillKernel({Problem{Gemm{matrix(1, 0), matrix(0, 1), matrix(1, 1)}}, {}, std::move(options)});
  kernel.spec.pointer_count = static_cast<int>(plan.pointers.size());
  kernel.spec.operands[Result].pointer = PositionOf(Operand::Amax, plan);
  return kernel;
}

/// A halo, or a direct kernel's last rows, give backward weights pixels whose gradients are zero.
/// Space-to-depth fills the filter's last blocks with zeros. Either zero then meets a real input.
bool MultipliesByAddedZeros(const Task& task, const Tuning& tuning) {
  if (task.SumsPixels()) {
    if (const auto* direct = std::get_if<DirectTuning>(&tuning.pipeline)) return direct->rows > 1;
    const auto* wgmma = std::get_if<WarpSpecializedTuning>(&tuning.pipeline);
    return wgmma != nullptr && wgmma->has_halo;
  }
  if (tuning.repack != Repack::SpaceToDepth) return false;
  const Convolution& convolution = *task.convolution();
  return !std::ranges::equal(
      std::span(convolution.w.dims).subspan(2), convolution.axes,
      [](std::int64_t filter, const ConvolutionAxis& axis) { return filter % axis.stride == 0; });
}

}  // namespace

/// The problem as it is, or repacked, and the strategies for that, in order of preference.
struct Planner::View {
  View(Repack how, Repacked repacked, const PlanOptions& options)
      : task(std::move(repacked.problem), std::move(repacked.epilogue), options),
        copies(std::move(repacked.copies)) {
    task.repack = how;
    if (PutsFiltersLast(task, how)) {
      strategies.push_back(MakeDirect(task));
    } else if (options.is_tiled_only) {
      strategies.push_back(MakeTiled(task));
    } else {
      if (how == Repack::None && task.problem.quantization.empty())
        strategies.push_back(MakeDirect(task));
      strategies.push_back(MakeWarpSpecialized(task));
      strategies.push_back(MakeInterleaved(task));
      strategies.push_back(MakeTiled(task));
    }
    std::erase(strategies, nullptr);
  }

  const Strategy* Find(const Tuning& tuning) const {
    for (const auto& strategy : strategies) {
      if (strategy->Takes(tuning)) return strategy.get();
    }
    return nullptr;
  }

  Task task;
  std::vector<Copy> copies;
  std::vector<std::unique_ptr<Strategy>> strategies;
};

Planner::Planner(Problem problem, const PlanOptions& options) {
  problem.Validate();
  ParsedExpression epilogue = ParsedExpression::Of(problem);
  views_.push_back(std::make_shared<View>(
      Repack::None, Repacked{std::move(problem), std::move(epilogue)}, options));
  const Task& task = views_.front()->task;
  for (const Repack repack : {Repack::SpaceToDepth, Repack::Channels, Repack::Widen}) {
    if (auto repacked = TryToRepack(task, repack))
      views_.push_back(std::make_shared<View>(repack, std::move(*repacked), task.options));
  }
}

const Contraction& Planner::MainPart() const { return views_.front()->task.MainPart(); }

const Planner::View* Planner::FindView(Repack repack) const {
  const auto found =
      std::ranges::find(views_, repack, [](const auto& view) { return view->task.repack; });
  return found == views_.end() ? nullptr : found->get();
}

std::vector<Planner::Way> Planner::Ways() const {
  std::vector<Way> ways;
  for (const auto& view : views_) {
    for (const auto& strategy : view->strategies)
      ways.push_back({view->task.repack, strategy.get()});
  }
  // Tiles of the problem as it is are the last resort.
  const auto tiled = ways.begin() + std::ssize(views_.front()->strategies) - 1;
  std::rotate(tiled, tiled + 1, ways.end());
  StableSortBy(ways,
               [&](const Way& way) { return !PutsFiltersLast(views_.front()->task, way.repack); });
  return ways;
}

std::vector<Tuning> Planner::Way::Defaults() const {
  std::vector<Tuning> defaults = strategy->Defaults();
  for (Tuning& tuning : defaults) tuning.repack = repack;
  return defaults;
}

std::pair<Planner::Way, std::vector<Tuning>> Planner::DefaultWay() const {
  for (const Way& way : Ways()) {
    if (!RepaysCopies(views_.front()->task, way.repack, FindView(way.repack)->copies)) continue;
    std::vector<Tuning> defaults = way.Defaults();
    if (!defaults.empty()) return {way, std::move(defaults)};
  }
  Fail(Status::Internal, "no strategy takes the problem");
}

std::vector<Tuning> Planner::DefaultTunings() const {
  auto [chosen, tunings] = DefaultWay();
  for (const Way& way : Ways()) {
    if (way.strategy == chosen.strategy) break;
    if (MayRepayCopiesAtAnotherSize(views_.front()->task, way.repack, FindView(way.repack)->copies))
      std::ranges::move(way.Defaults(), std::back_inserter(tunings));
  }
  return tunings;
}

Tuning Planner::DefaultTuning() const {
  const auto [way, defaults] = DefaultWay();
  return way.strategy->Choose(defaults);
}

// The strategies' estimates cannot be compared, so they take turns, the default's most often.
std::vector<Tuning> Planner::Space() const {
  constexpr double kTurnsOfDefault = 16;
  const auto [favourite, defaults] = DefaultWay();
  std::multimap<double, Tuning> by_turn;
  for (const Way& way : Ways()) {
    const double pace = way.strategy == favourite.strategy ? 1 : kTurnsOfDefault;
    for (double turn = 0.5; Tuning& tuning : way.strategy->Space()) {
      tuning.repack = way.repack;
      by_turn.emplace(pace * turn++, std::move(tuning));
    }
  }
  std::vector<Tuning> space{favourite.strategy->Choose(defaults)};
  for (const auto& [turn, tuning] : by_turn) {
    if (tuning != space.front()) space.push_back(tuning);
  }
  return space;
}

std::optional<std::string> Planner::WhyInvalid(const Tuning& tuning) const {
  const View* view = FindView(tuning.repack);
  if (view == nullptr) return "the problem has nothing to gain from that repacking";
  const Task& task = view->task;
  const Strategy* strategy = view->Find(tuning);
  if (strategy == nullptr) {
    if (std::holds_alternative<InterleavedTuning>(tuning.pipeline))
      return "the interleaved pipeline takes only the target's best MFMA or WMMA";
    std::vector<std::string> names;
    for (const auto& each : view->strategies) {
      for (std::string& name : each->InstructionNames()) {
        if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
      }
    }
    return fmt::format("the instructions for {} on {} are {}", ToString(task.problem.OperandType()),
                       task.options.target.processor(), Join(names, ", "));
  }
  if (tuning.SplitK() < 1 || tuning.SplitK() > Tuning::kMaxSplitK)
    return fmt::format("split must be from 1 to {}", Tuning::kMaxSplitK);
  if (tuning.SplitK() > 1 &&
      task.problem.Result().ElementCount() > kMostPartialSums / tuning.SplitK())
    return "its workspace would pass 4 TiB";
  return strategy->WhyInvalid(tuning);
}

Plan Planner::MakePlan(const Tuning& tuning) const {
  if (const auto reason = WhyInvalid(tuning)) {
    Fail(Status::Unsupported, "the tuning {} cannot be used: {}", tuning.ToString(), *reason);
  }
  const View& view = *FindView(tuning.repack);
  const Task& task = views_.front()->task;
  Plan plan{.tuning = tuning,
            .kernels = view.Find(tuning)->Kernels(tuning),
            .tuning_text = tuning.ToString()};
  std::vector<PlannedKernel>& kernels = plan.kernels;
  if (view.task.decomposition.has_gaps) kernels.insert(kernels.begin(), FillKernel(view.task));
  for (const Copy& copy : view.copies) {
    const bool fills = copy.kernel.spec.As<Repacking>().fills_copy;
    kernels.insert(fills ? kernels.begin() : kernels.end(), copy.kernel);
  }
  if (task.problem.OperandType() != DataType::I8 && MultipliesByAddedZeros(task, tuning))
    AddRecheck(task, kernels.back());
  AssignPointers(task, view.copies, plan);
  if (AmaxArgument(task.epilogue.formula))
    kernels.insert(kernels.begin(), AmaxClearingKernel(task.options, plan));
  plan.epilogue_scalars = task.epilogue.scalars;
  const bool has_dependent_launch = task.Has("HasDependentLaunch") && !task.options.is_tiled_only;
  for (PlannedKernel& kernel : kernels) kernel.spec.has_dependent_launch = has_dependent_launch;
  return plan;
}

Plan MakePlan(const Problem& problem, const PlanOptions& options) {
  const Planner planner(problem, options);
  return planner.MakePlan(options.tuning ? *options.tuning : planner.DefaultTuning());
}

}  // namespace kiln
