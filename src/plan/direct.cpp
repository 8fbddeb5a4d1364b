// Groups of a few channels would leave tiles almost empty, and have too little reuse to need them.

#include "plan/kernels.hpp"
#include "plan/shape.hpp"
#include "plan/strategy.hpp"
#include "support/sort.hpp"

#include <fmt/format.h>

#include <bit>
#include <numeric>
#include <ranges>
#include <span>

namespace kiln {
namespace {

constexpr int kMostRows = 16;
constexpr int kFewTaps = 9;
constexpr int kMostHeldAccumulators = 72;
/// Backward weights with several rows, which holds taps: a 7x7 filter of two channels.
constexpr int kMostHeldTaps = 100;
constexpr int kMostHeldFilters = 8;
// With more of either, the inputs outgrow the registers. Rows share a tap's, but no channel's.
constexpr int kMostUnrolledProducts = 400;
constexpr int kMostUnsharedLoads = 64;
constexpr int kMostLaneBytes = 40 * 1024;

/// Of a spatial Dim.
int AxisOf(const Dim& dim) {
  int axis = 0;
  while (dim.steps[FirstBound + axis].Is(0)) ++axis;
  return axis;
}

class DirectStrategy {
 public:
  explicit DirectStrategy(const Task& task)
      : task_(task),
        buffer_format_(task.FormatOfBuffers()),
        parts_(DecomposeByAxis(task.problem, task.epilogue, task.options.specializes)) {
    for (Contraction& part : parts_) {
      if (!task.SumsPixels()) CompileTapsIn(part);
      SpreadResults(part);
    }
  }

  std::vector<std::string> InstructionNames() const { return {DirectTuning::kInstruction}; }

  std::optional<std::string> WhyInvalid(const DirectTuning& tuning) const {
    const auto is_power = [](int number, int most) {
      return number >= 1 && number <= most && std::has_single_bit(static_cast<unsigned>(number));
    };
    if (tuning.rows < 1 || tuning.rows > kMostRows || !is_power(tuning.vector, WidestVector()) ||
        !is_power(tuning.lanes, kPlainThreads)) {
      return fmt::format("the tile can be up to {}x{}x{}, the last two in powers of two", kMostRows,
                         WidestVector(), kPlainThreads);
    }
    if (tuning.rows > 1) {
      const bool shares_sums = task_.SumsPixels();
      if (!RowDim(parts_.front()) || (tuning.lanes > 1) != shares_sums ||
          (tuning.split_k > 1) != shares_sums) {
        return fmt::format("several rows need an axis to lie along, {0}lanes and {0}split-K",
                           shares_sums ? "" : "no ");
      }
    }
    if (tuning.rows * tuning.vector > kMostHeldAccumulators)
      return "a thread would have too many sums";
    return std::nullopt;
  }

  std::vector<PlannedKernel> Kernels(const DirectTuning& tuning) const {
    std::vector<PlannedKernel> kernels;
    for (const Contraction& part : parts_) AddPart(task_, Arrange(tuning, part), kernels);
    return kernels;
  }

  std::vector<DirectTuning> Defaults() const {
    constexpr int kNarrow = 4;
    constexpr int kFewProducts = 600;
    const Convolution& convolution = *task_.convolution();
    const std::int64_t pairs = convolution.w.dims[0] / convolution.groups * convolution.w.dims[1];
    const bool has_small_groups =
        convolution.groups > 1 && convolution.w.ElementCount() / convolution.groups <= kFewProducts;
    const bool has_few_terms =
        !task_.SumsPixels() && LongestOf(parts_).sizes[K].number <= kNarrow && WidestVector() > 1;
    if (pairs > kNarrow && !has_small_groups && !has_few_terms) return {};
    return task_.SumsPixels() ? DefaultsForWeights() : DefaultsForPixels();
  }

  DirectTuning Choose(const std::vector<DirectTuning>& defaults) const {
    // Backward weights has an unsplit one first, for where there is too little to split.
    const bool splits = defaults.back().split_k > 1;
    DirectTuning tuning = std::ranges::min(std::span(defaults).subspan(splits ? 1 : 0), {},
                                           [&](const auto& each) { return PaddedRows(each); });
    if (!splits) return tuning;
    // Rows take so many registers that few workgroups fit a compute unit, and they need two slices.
    tuning.split_k = tuning.rows > 1 ? SplitKFor(tuning, 4, 2) : SplitKFor(tuning, 8);
    return tuning.split_k > 1 ? tuning : defaults.front();
  }

  std::vector<DirectTuning> Space() const {
    std::vector<DirectTuning> space;
    const auto add = [&](const DirectTuning& tuning) {
      if (!WhyInvalid(tuning) && std::ranges::count(space, tuning) == 0) space.push_back(tuning);
    };
    for (int vector = WidestVector(); vector >= 1; vector /= 2) {
      if (!task_.SumsPixels()) {
        for (const int rows : {7, 4, 8, 14, 2, 1, 16}) add({rows, vector, 1});
        continue;
      }
      const auto add_splits = [&](DirectTuning tuning, std::initializer_list<int> per_unit) {
        for (const int workgroups : per_unit) {
          if (task_.options.allows_workspace) tuning.split_k = SplitKFor(tuning, workgroups);
          add(tuning);
        }
      };
      for (const int lanes : {256, 32, 128, 64, 16, 8}) {
        add_splits({1, vector, lanes}, {8, 4, 16, 0});
        if (!RowDim(parts_.front())) continue;
        for (const int rows : {7, 4, 8}) add_splits({rows, vector, lanes}, {4, 2});
      }
    }
    return space;
  }

 private:
  std::vector<DirectTuning> DefaultsForPixels() const {
    const int widest = WidestVector();
    const bool has_copy = task_.repack != Repack::None;
    if (has_copy && task_.Taps() <= kFewTaps) return {};
    if (!RowDim(parts_.front())) return {{1, widest}};
    if (has_copy) return {{8, std::min(widest, 4)}, {14, std::min(widest, 2)}};
    // The parts of backward data have few taps for rows to share.
    if (widest == 1 && parts_.size() > 1) return {{2}};
    if (widest == 1) return {{8}, {7}};
    if (task_.convolution()->groups == 1) return {{4, widest}};
    // Neighbouring threads' weights are far apart, so each load of them must serve many rows.
    if (task_.IsDepthwise() && task_.Taps() > kFewTaps) return {{14}};
    return {{8, std::min(widest, BytesOf(task_.problem.OperandType()) == 1 ? 4 : 2)}};
  }

  std::vector<DirectTuning> DefaultsForWeights() const {
    const bool runs_along_k = RunsAlongK(parts_.front());
    const DirectTuning unsplit{1, std::min(WidestVector(), 4), runs_along_k ? 128 : 16};
    if (!task_.options.allows_workspace) return {unsplit};
    DirectTuning split_k = unsplit;
    split_k.split_k = 2;
    if (!RowsShareInputs()) return {unsplit, split_k};

    // With one pixel in a step, there is a load for each product.
    const auto with_rows = [&](int rows, int vector) {
      constexpr int kChannelsInWorkgroup = 32;
      const int lanes = std::max(8, kPlainThreads * vector / kChannelsInWorkgroup);
      return DirectTuning{rows, vector, runs_along_k ? 32 : lanes, 2};
    };
    constexpr int kFewHeldTaps = 50;
    if (task_.IsDepthwise() && unsplit.vector > 2 && task_.Taps() * unsplit.vector <= kFewHeldTaps)
      return {unsplit, with_rows(4, unsplit.vector)};
    const bool fits_only_one_channel =
        task_.Taps() <= kMostHeldTaps && 2 * task_.Taps() > kMostHeldTaps;
    return {unsplit, with_rows(8, std::min(unsplit.vector, fits_only_one_channel ? 1 : 2)),
            with_rows(7, std::min(unsplit.vector, task_.IsDepthwise() ? 4 : 2))};
  }

  /// Rows that share few would also outgrow the registers.
  bool RowsShareInputs() const {
    const auto row_dim = RowDim(parts_.front());
    if (!row_dim) return false;
    const int axis = AxisOf(parts_.front().dims[*row_dim]);
    const ConvolutionAxis& along = task_.convolution()->axes[axis];
    return along.dilation == 1 && along.stride <= 2 &&
           task_.convolution()->w.dims[2 + axis] > along.stride;
  }

  std::int64_t PaddedRows(const DirectTuning& tuning) const {
    const Contraction& part = LongestOf(parts_);
    const auto row_dim = RowDim(part);
    return row_dim ? RoundUp(part.dims[*row_dim].extent.value.number, tuning.rows) : 0;
  }

  /// The parts of backward data would share a kernel if their taps varied, but not unroll them.
  static void CompileTapsIn(Contraction& part) {
    for (Dim& dim : part.dims) {
      if (dim.role == K) dim.extent.value.varies = false;
    }
  }

  /// Gives the role N to every Dim of the result but a filter's taps, in the order of memory.
  void SpreadResults(Contraction& part) const {
    std::erase_if(part.dims, [](const Dim& dim) { return dim.extent.value.Is(1); });
    for (Dim& dim : part.dims) {
      if (dim.role != K) dim.role = N;
    }
    StableSortBy(part.dims, [&](const Dim& dim) {
      const auto [varies, step] = task_.SumsPixels()
                                      ? std::max(dim.steps[A].Rank(), dim.steps[B].Rank())
                                      : dim.steps[Result].Rank();
      const bool is_tap = task_.SumsPixels() && dim.IsSpatial();
      return dim.role == K ? std::tuple(2, false, std::int64_t{0})
                           : std::tuple(is_tap ? 0 : 1, !varies, -step);
    });
  }

  int WidestVector() const {
    return std::ranges::min(std::views::transform(
        parts_, [&](const Contraction& part) { return WidestVectorOf(part); }));
  }

  int WidestVectorOf(const Contraction& part) const {
    const Dim* dim = part.Innermost(N);
    if (dim == nullptr || dim->IsSpatial() || dim->extent.value.varies) return 1;
    const auto is_short = [](Scalar step) { return step.Is(0) || step.Is(1); };
    if (!is_short(dim->steps[part.bounded]) && !dim->steps[Result].Is(1)) return 1;
    return static_cast<int>(std::gcd<std::int64_t>(
        dim->extent.value.number, kChunkBytes / BytesOf(task_.problem.OperandType())));
  }

  /// The innermost axis of pixels, other than the one that neighbouring threads lie along.
  std::optional<int> RowDim(const Contraction& part) const {
    const Role role = task_.SumsPixels() ? K : N;
    const Dim* across = part.Innermost(role == K && RunsAlongK(part) ? K : N);
    for (int index = static_cast<int>(part.dims.size()); index-- > 0;) {
      const Dim& dim = part.dims[index];
      if (dim.role == role && dim.IsSpatial() && &dim != across) return index;
    }
    return std::nullopt;
  }

  static bool RunsAlongK(const Contraction& part) {
    const Dim* k = part.Innermost(K);
    const Dim* n = part.Innermost(N);
    return k != nullptr &&
           (n == nullptr || n->IsSpatial() ||
            k->steps[part.bounded].Rank() <= std::max(n->steps[A].Rank(), n->steps[B].Rank()));
  }

  /// A thread's rows share most of their inputs.
  void HoldRows(int rows, KernelSpec& spec) const {
    Contraction& part = spec.contraction;
    const auto index = RowDim(part);
    if (rows == 1 || !index) return;
    Dim& outer = part.dims[*index];
    const Dim inner{outer.role == K ? Tap : M, Scalar(rows), outer.steps};
    const Scalar extent =
        std::exchange(outer.extent.value, CeilDiv(outer.extent.value, Scalar(rows)));
    for (Scalar& step : outer.steps) step = step * rows;
    part.dims.insert(part.dims.begin() + *index + 1, inner);
    if (inner.role == Tap) {
      // The taps along the same axis share most, so they go innermost, and are held first.
      const auto is_tap = [](const Dim& dim) { return dim.role == N && dim.IsSpatial(); };
      StableSortBy(part.dims, [&](const Dim& dim) {
        return !is_tap(dim) ? 2 : AxisOf(dim) == AxisOf(inner) ? 1 : 0;
      });
    }
    if (!extent.varies && extent.number % rows == 0) return;
    spec.As<DirectPipeline>().row_dim = *index;
    spec.As<DirectPipeline>().row_limit = extent;
    const Shape image = ImageShape(task_.TensorOf(part, part.bounded), task_.options.specializes);
    part.bounds[AxisOf(inner)] = image.dims[2 + AxisOf(inner)];
  }

  /// The widest loads that are aligned wherever the thread is, and never partly in the padding.
  int LoadWidth(const KernelSpec& spec, IndexMap operand) const {
    const Contraction& part = spec.contraction;
    const auto& direct = spec.As<DirectPipeline>();
    const Tensor& tensor = task_.TensorOf(part, operand);
    AlignedWidth width(WidestAccess(tensor));
    width.MustDivide(part.bases[operand]);
    width.MustDivide({tensor.Span(), operand == part.bounded || task_.SumsPixels()});
    for (const Dim& dim : part.dims) {
      const Scalar step = dim.steps[operand];
      const bool may_be_absent =
          dim.role == Tap && !direct.row_limit.Is(0) && &dim == &part.dims[direct.row_dim + 1];
      const bool is_near = (dim.role == M || dim.role == Tap) && !step.varies && !may_be_absent &&
                           (operand != part.bounded || !dim.IsSpatial());
      // With a step that varies, each element of the vector has a load of its own.
      const bool moves_by_vectors = &dim == part.Innermost(N) && !step.varies;
      if (!is_near) width.MustDivide(moves_by_vectors ? step * direct.vector : step);
    }
    return width.Widest();
  }

  /// Taps of a result, and filters, read the same pixels. Returns a thread's accumulators.
  std::int64_t HoldResults(const DirectTuning& tuning, Contraction& part) const {
    const bool sums_rows = task_.SumsPixels() && tuning.rows > 1;
    const int most = sums_rows           ? kMostHeldTaps
                     : tuning.lanes == 1 ? kMostHeldAccumulators
                                         : kMostLaneBytes / 4 / kPlainThreads;
    const Dim* innermost = part.Innermost(N);
    std::int64_t accumulators = std::int64_t{sums_rows ? 1 : tuning.rows} * tuning.vector;
    for (Dim& dim : std::views::reverse(part.dims)) {
      const Scalar extent = dim.extent.value;
      const bool is_tap = task_.SumsPixels() && dim.IsSpatial();
      const bool is_filters =
          &dim != innermost && dim.steps[part.bounded].Is(0) && extent.number <= kMostHeldFilters;
      if (dim.role != N || extent.varies || !(is_tap || is_filters) ||
          accumulators * extent.number > most)
        continue;
      dim.role = M;
      accumulators *= extent.number;
    }
    return accumulators;
  }

  KernelSpec Arrange(const DirectTuning& tuning, const Contraction& whole) const {
    KernelSpec spec = task_.SpecFor(DirectPipeline{{}, tuning.vector}, whole);
    Contraction& part = spec.contraction;
    spec.threads = kPlainThreads;
    const auto fits_buffer = [&](IndexMap operand) {
      return std::cmp_less(task_.TensorOf(part, operand).SpanBytes(), kBufferBytes - kChunkBytes);
    };
    if (fits_buffer(A) && fits_buffer(B)) spec.buffer_format = buffer_format_;
    auto& direct = spec.As<DirectPipeline>();
    direct.lanes = {tuning.lanes, tuning.lanes > 1 && RunsAlongK(part)};
    HoldRows(tuning.rows, spec);

    const std::int64_t accumulators = HoldResults(tuning, part);
    // Taps of k read the same pixels too.
    std::int64_t products = accumulators;
    for (Dim& dim : std::views::reverse(part.dims)) {
      const Scalar extent = dim.extent.value;
      if (dim.role != K || tuning.lanes > 1 || extent.varies ||
          products * extent.number > kMostUnrolledProducts)
        continue;
      const int loading_rows = dim.IsSpatial() ? 1 : tuning.rows;
      if (products / accumulators * extent.number * loading_rows > kMostUnsharedLoads) continue;
      dim.role = Tap;
      products *= extent.number;
    }
    part.CountSizes();

    for (const IndexMap operand : {A, B}) direct.load_widths[operand] = LoadWidth(spec, operand);
    spec.result_vector = std::min(tuning.vector, task_.VectorWidth(part, Result, N));
    direct.m = static_cast<int>(part.sizes[M].number);
    direct.n = kPlainThreads / tuning.lanes * tuning.vector;
    direct.k = tuning.lanes;
    if (tuning.lanes > 1)
      spec.lds_bytes = std::min(static_cast<int>(accumulators) * kPlainThreads * 4, kMostLaneBytes);
    SetGrid(task_, tuning.split_k, spec);
    spec.grid.raster_width = 0;
    spec.grid.is_m_fastest = false;
    return spec;
  }

  int SplitKFor(const DirectTuning& tuning, int workgroups_per_unit, int fewest = 1) const {
    constexpr int kLeastPixels = 8;
    const KernelSpec spec = Arrange(tuning, parts_.front());
    const std::int64_t wanted =
        std::int64_t{workgroups_per_unit} * task_.options.compute_units / spec.grid.count.number;
    return Tuning::NearestSplitK(std::min(std::max<std::int64_t>(wanted, fewest),
                                          spec.steps.number * tuning.rows / kLeastPixels));
  }

  const Task& task_;
  BufferFormat buffer_format_;
  std::vector<Contraction> parts_;
};

}  // namespace

std::unique_ptr<Strategy> MakeDirect(const Task& task) {
  constexpr std::int64_t kMostPairs = 64;
  const Convolution* convolution = task.convolution();
  if (convolution == nullptr || task.IsOnHost() || task.decomposition.parts.empty() ||
      task.has_wide_offsets || task.has_wide_indices ||
      convolution->w.dims[0] / convolution->groups * convolution->w.dims[1] > kMostPairs) {
    return nullptr;
  }
  return std::make_unique<StrategyOf<DirectStrategy, DirectTuning>>(task);
}

}  // namespace kiln
