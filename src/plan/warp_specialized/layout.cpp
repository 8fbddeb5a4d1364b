#include "plan/kernels.hpp"
#include "plan/shape.hpp"
#include "plan/warp_specialized/strategy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

namespace kiln {
namespace {

constexpr int kMostHaloLines = 32;
// Three warps on a SIMD have 168 registers each. setmaxnreg could move some from the producers, but
// nvJitLink ignores it.
constexpr int kMostAccumulators = 128;
constexpr int kWellPastCacheBytes = 128 << 20;
// More hold up the kernel before. Backward weights gains nothing from any.
constexpr int kPrefetchedStages = 2;
constexpr int kMostBuffers = 4;
constexpr int kWidestPass = 64;
constexpr int kLinesInSwizzle = 8;

/// Whether some pixel's inputs are anywhere but in the same place as it is.
bool HasWindow(const Convolution& convolution) {
  for (std::size_t dim = 2; const ConvolutionAxis& axis : convolution.axes) {
    const bool skips = axis.stride > 1 && convolution.direction != Direction::BackwardData;
    if (convolution.w.dims[dim++] > 1 || axis.pad_before + axis.pad_after > 0 || skips) return true;
  }
  return false;
}

/// A box has two dims even where the problem has only one.
Contraction WithEveryRole(Contraction part) {
  for (const Role role : {M, N, K}) {
    if (part.Innermost(role) == nullptr) part.dims.push_back({role, Scalar(1)});
  }
  return part;
}

/// Backward weights as the outputs' gradient has it: each pixel is read where it is.
Contraction WithoutWindow(Contraction part) {
  for (int bound = FirstBound; bound < FirstBound + kMaxBounds; ++bound) {
    part.bases[bound] = 0;
    for (Dim& dim : part.dims) {
      if (dim.steps[bound].Is(0)) continue;
      dim.steps[bound] = 1;
      if (dim.role != K) dim = {Tap, Scalar(1), dim.steps};
    }
  }
  return part;
}

bool IsBatchLast(const Convolution& convolution) {
  return convolution.groups == 1 && convolution.x.dims[0] > 1 && convolution.x.strides[0] == 1 &&
         convolution.y.strides[0] == 1;
}

void MakeBatchInnermost(Contraction& part) {
  const auto batch = std::ranges::find(part.dims, K, &Dim::role);
  batch->steps[A] = batch->steps[B] = 1;
  std::rotate(batch, batch + 1, part.dims.end());
}

Tensor WithBatchAsChannels(const Tensor& image) { return WithDimsSwapped(image, 0, 1); }

int LastAxis(const Task& task) { return static_cast<int>(task.convolution()->axes.size()) - 1; }

}  // namespace

std::unique_ptr<Strategy> MakeWarpSpecialized(const Task& task) {
  if (!task.MayUseWgmma() || task.decomposition.parts.empty() || task.has_wide_offsets ||
      task.has_wide_indices) {
    return nullptr;
  }
  return std::make_unique<StrategyOf<WarpSpecializedStrategy, WarpSpecializedTuning>>(task);
}

WarpSpecializedStrategy::WarpSpecializedStrategy(const Task& task)
    : task_(task), has_window_(task.convolution() != nullptr && HasWindow(*task.convolution())) {
  if (has_window_) {
    parts_ = DecomposeByAxis(task.problem, task.epilogue, task.options.specializes);
    const Role image_rows = RowsOf(parts_.front().bounded);
    sums_images_ = task.SumsPixels() && ElementBytes() != 2 && IsBatchLast(*task.convolution());
    if (sums_images_) MakeBatchInnermost(parts_.front());
    pixel_role_ = image_rows;
    channel_role_ = K;
    if (task.SumsPixels() && !sums_images_) std::swap(pixel_role_, channel_role_);
    is_boxed_[channel_role_] = true;
    return;
  }
  parts_ = {WithEveryRole(task.MainPart())};
  for (const IndexMap operand : {A, B}) {
    for (const Role role : {RowsOf(operand), K})
      is_boxed_[role] |= CountMapDims(parts_.front(), operand, role) > 1;
  }
}

bool WarpSpecializedStrategy::IsAlongK(const Contraction& part, IndexMap operand) const {
  if (has_window_ && operand == part.bounded) return channel_role_ == K;
  // With a window, the outputs' gradient can follow the pixels only across its lines.
  if (pixel_role_ == K && IsChannelsLast(task_.TensorOf(part, operand))) return false;
  return part.Innermost(K)->steps[operand].Is(1);
}

int WarpSpecializedStrategy::LineAlong(const Contraction& part, Role role, int within) const {
  const Scalar extent = part.Innermost(role)->extent.value;
  const auto wastes = [&](int line) {
    return !extent.varies && (is_boxed_[role] || role == K) &&
           8 * RoundUp(extent.number, line) > 9 * RoundUp(extent.number, ShortestLine());
  };
  // Past its own channels, a line would bring another group's into the sum.
  const auto overruns = [&](int line) {
    return role == K && channel_role_ == K && part.sizes[Batch].number > 1 &&
           extent.number % line != 0;
  };
  int line = WidestLine();
  while (line > ShortestLine() && (within % line != 0 || wastes(line) || overruns(line))) line /= 2;
  return line;
}

int WarpSpecializedStrategy::LineOfAllChannels() const {
  const auto channels =
      static_cast<unsigned>(MainPart().Innermost(channel_role_)->extent.value.number);
  return std::max(ShortestLine(), static_cast<int>(std::bit_ceil(channels)));
}

int WarpSpecializedStrategy::SideForRowOfTaps() const {
  return LineOfAllChannels() * static_cast<int>(task_.convolution()->w.dims.back());
}

bool WarpSpecializedStrategy::CanHaveHalo() const {
  if (!has_window_ || sums_images_) return false;
  const Contraction& part = MainPart();
  if (pixel_role_ == K && part.Innermost(channel_role_)->extent.value.number > WidestLine())
    return false;
  const AxisDims axis(part, pixel_role_, LastAxis(task_));
  const Dim& taps = part.dims[axis.taps];
  const auto span = (taps.extent.value.number - 1) * std::abs(taps.steps[axis.bound].number);
  return !taps.extent.value.varies && span > 0 && span <= kMostHaloLines &&
         part.dims[axis.pixels].steps[axis.bound].Is(1);
}

bool WarpSpecializedStrategy::HidesNarrowStores() const {
  constexpr std::int64_t kLongBytesOfK = 4096;
  return has_window_ && BytesOfK() > kLongBytesOfK;
}

// Rows get the padding between them as pixels of their own, so that a tap is the same lines further
// on. One stretch of zeros can end a row and start the next.
void WarpSpecializedStrategy::AddHalo(KernelSpec& spec) const {
  Contraction& part = spec.contraction;
  const AxisDims axis(part, pixel_role_, LastAxis(task_));
  Dim& taps = part.dims[axis.taps];
  const std::int64_t step = taps.steps[axis.bound].number;
  const std::int64_t span = (taps.extent.value.number - 1) * std::abs(step);
  const Scalar pixels = part.dims[axis.pixels].extent.value;
  const std::int64_t lowest = axis.LowestPosition(part).number;
  const std::int64_t overhang =
      lowest + pixels.number + span - task_.TensorOf(part, part.bounded).dims.back();
  const std::int64_t shared = std::clamp<std::int64_t>(std::min(-lowest, overhang), 0, span);
  part.Pad(pixel_role_, pixels + (span - shared));

  auto& pipeline = spec.As<WarpSpecializedPipeline>();
  if (pixel_role_ == K) {
    pipeline.rings[part.bounded].lines_to_next_tap = static_cast<int>(step);
    return;
  }
  taps.role = Tap;
  part.CountSizes();
  pipeline.taps = static_cast<int>(taps.extent.value.number);
  pipeline.first_tap_line = static_cast<int>(step < 0 ? span : 0);
  pipeline.lines_per_tap = static_cast<int>(step);
  pipeline.rings[part.bounded].has_halo = true;
}

// With no padding, a row of the filter meets one stretch of memory, which makes a longer line.
bool WarpSpecializedStrategy::CanMergeTaps(const Contraction& part) const {
  if (!has_window_ || sums_images_ || !part.sizes[Batch].Is(1)) return false;
  const AxisDims axis(part, pixel_role_, LastAxis(task_));
  const Dim& taps = part.dims[axis.taps];
  const Dim& channels = *part.Innermost(channel_role_);
  const auto continues = [&](IndexMap index_map) {
    return taps.steps[index_map].Is(channels.extent.value.number *
                                    channels.steps[index_map].number);
  };
  return &taps != &channels && channels.extent.value.number < WidestLine() &&
         part.bounds[LastAxis(task_)].Is(0) && taps.steps[axis.bound].Is(1) &&
         std::ranges::all_of(std::array{A, B, Result}, continues) &&
         taps.ContinuesInEpilogue(channels, channels.extent.value.number);
}

void WarpSpecializedStrategy::MergeTaps(Contraction& part) const {
  Scalar& taps = part.dims[AxisDims(part, pixel_role_, LastAxis(task_)).taps].extent.value;
  Scalar& channels = part.Innermost(channel_role_)->extent.value;
  channels = channels * std::exchange(taps, 1);
}

KernelSpec WarpSpecializedStrategy::Arrange(const WarpSpecializedTuning& tuning,
                                            const Contraction& part) const {
  KernelSpec spec = task_.SpecFor(
      WarpSpecializedPipeline{{tuning.m, tuning.n, tuning.k}, tuning.waves_m, tuning.waves_n},
      part);
  Contraction& padded = spec.contraction;
  auto& pipeline = spec.As<WarpSpecializedPipeline>();
  spec.grid.cluster_m = tuning.cluster_m;
  spec.grid.cluster_n = tuning.cluster_n;
  pipeline.ping_pong_consumers = tuning.ping_pong_consumers;
  pipeline.warpgroups = tuning.ping_pong_consumers * tuning.waves_m * tuning.waves_n;
  pipeline.is_swapped = tuning.is_swapped;
  spec.threads = pipeline.warpgroups * WarpSpecializedPipeline::kWarpgroup +
                 WarpSpecializedPipeline::kProducerThreads;

  if (tuning.has_halo) {
    AddHalo(spec);
  } else if (CanMergeTaps(part)) {
    MergeTaps(padded);
  }
  const auto pad_to = [&](Role role, int line) {
    if (is_boxed_[role])
      padded.Pad(role, CeilDiv(padded.Innermost(role)->extent.value, Scalar(line)) * line);
  };
  pad_to(K, tuning.k);
  for (const auto& [operand, rows, waves, multicast] :
       {std::tuple(A, tuning.m, tuning.waves_m, tuning.cluster_n),
        std::tuple(B, tuning.n, tuning.waves_n, tuning.cluster_m)}) {
    Ring& ring = pipeline.rings[operand];
    ring.is_along_k = IsAlongK(part, operand);
    ring.multicast = multicast;
    ring.element_bytes = ElementBytes();
    if (ring.is_along_k) {
      const int halo = ring.has_halo ? (pipeline.taps - 1) * std::abs(pipeline.lines_per_tap) : 0;
      ring.line_elements = tuning.k;
      ring.lines =
          static_cast<int>(RoundUp(rows + halo, std::int64_t{kLinesInSwizzle} * multicast));
    } else if (ring.lines_to_next_tap != 0) {
      ring.line_elements = LineOfAllChannels();
      const int span = (rows / ring.line_elements - 1) * ring.lines_to_next_tap;
      ring.lines =
          static_cast<int>(RoundUp(tuning.k + span, std::int64_t{kLinesInSwizzle} * multicast));
      pad_to(RowsOf(operand), ring.line_elements);
    } else {
      ring.line_elements = LineAlong(padded, RowsOf(operand), rows / waves);
      ring.lines = tuning.k;
      ring.columns = rows / ring.line_elements;
      pad_to(RowsOf(operand), ring.line_elements);
    }
  }
  // Wide stores suit only some image sizes, so they would double the layer's kernels.
  const bool has_one_width = padded.sizes[N].varies && HidesNarrowStores();
  spec.result_vector = has_one_width ? 1 : task_.VectorWidth(padded, Result, N);
  SetGrid(task_, tuning.split_k, spec);
  ArrangeLds(tuning, spec);
  return spec;
}

void WarpSpecializedStrategy::ArrangeLds(const WarpSpecializedTuning& tuning,
                                         KernelSpec& spec) const {
  auto& pipeline = spec.As<WarpSpecializedPipeline>();
  Grid& grid = spec.grid;
  std::int64_t clusters =
      std::max<std::int64_t>(1, task_.options.compute_units / grid.ClusterSize());
  for (Ring& ring : pipeline.rings) {
    const bool serves_many_stages = ring.has_halo && !tuning.is_resident;
    ring.stages = serves_many_stages ? 1 + static_cast<int>(CeilDiv(tuning.stages, pipeline.taps))
                                     : tuning.stages;
  }
  if (tuning.is_resident) {
    constexpr std::int64_t kBeyondAnyLds = 1024;
    Ring& ring = pipeline.rings[grid.is_m_fastest ? A : B];
    ring.is_resident = true;
    ring.stages = static_cast<int>(std::min(spec.steps.number * pipeline.taps, kBeyondAnyLds));
    // Then a workgroup's tiles all have the same rows of it.
    grid.raster_width = 0;
    grid.extents[Grid::OfM] = grid.ClustersAlongM();
    grid.stacked_m = Scalar(1);
    clusters -= clusters % grid.extents[grid.is_m_fastest ? Grid::OfM : Grid::OfN].value.number;
  }
  grid.stride = {std::min(clusters, grid.count.number), !task_.options.specializes};

  pipeline.pass_width = std::gcd(RightRows(tuning), kWidestPass);
  pipeline.buffers = 0;
  if (!spec.is_partial && BytesOf(spec.TypeOf(Result)) == 2) {
    const auto room =
        static_cast<int>(task_.options.target.limits().lds_bytes) - pipeline.LdsBytes();
    pipeline.buffers =
        std::clamp(room / (pipeline.warpgroups * pipeline.PassBytes()), 2, kMostBuffers);
  }
  spec.lds_bytes = pipeline.LdsBytes();
  spec.has_dynamic_lds = true;
}

std::optional<Mapped> WarpSpecializedStrategy::MapOperand(const KernelSpec& spec,
                                                          IndexMap operand) const {
  const Contraction& part = spec.contraction;
  const Ring& ring = spec.As<WarpSpecializedPipeline>().rings[operand];
  const Role rows = RowsOf(operand);
  const Box box{ring.is_along_k ? K : rows, ring.line_elements, ring.is_along_k ? rows : K,
                ring.lines / ring.multicast};
  const Tensor& tensor = task_.TensorOf(part, operand);
  if (has_window_ && operand == part.bounded)
    return MapAsPixels(part, sums_images_ ? WithBatchAsChannels(tensor) : tensor, box);
  if (pixel_role_ == K && !part.coordinate_limits[K].Is(0))
    return MapAsPixels(WithoutWindow(part), tensor, box);
  // Only these two are padded to whole boxes.
  const bool crosses_dims = (box.across == pixel_role_ || box.across == rows) &&
                            CountMapDims(part, operand, box.across) > 1;
  if (crosses_dims || (box.along == pixel_role_ && CountMapDims(part, operand, box.along) > 1))
    return std::nullopt;
  return MapAsBoxes(part, operand, tensor, box);
}

std::optional<Mapped> WarpSpecializedStrategy::MapResult(const KernelSpec& spec) const {
  const Contraction& part = spec.contraction;
  const auto& pipeline = spec.As<WarpSpecializedPipeline>();
  if (pipeline.buffers == 0 || spec.result_vector * 2 < kChunkBytes) return std::nullopt;
  for (const Role role : {M, N}) {
    const Scalar extent = part.Innermost(role)->extent.value;
    const int line = pipeline.rings[role == M ? A : B].line_elements;
    const std::int64_t divisor = !extent.varies ? extent.number : is_boxed_[role] ? line : 1;
    const bool is_whole =
        CountMapDims(part, Result, role) == 1 && (role != pixel_role_ || pipeline.taps == 1);
    if (!is_whole && divisor % pipeline.PassExtent(role) != 0) return std::nullopt;
  }
  return MapAsBoxes(part, Result, task_.problem.Result(),
                    {N, pipeline.PassExtent(N), M, pipeline.PassExtent(M)});
}

std::optional<std::string> WarpSpecializedStrategy::WhyMisshapen(
    const WarpSpecializedTuning& tuning) const {
  for (const int count : {tuning.waves_m, tuning.waves_n, tuning.ping_pong_consumers,
                          tuning.cluster_m, tuning.cluster_n}) {
    if (count < 1 || count > 2) return "waves, teams and cluster take 1 or 2";
  }
  if (tuning.waves_m * tuning.waves_n * tuning.ping_pong_consumers > 2 ||
      tuning.cluster_m * tuning.cluster_n > 2)
    return "there can be two warpgroups in all, and two groups in a cluster";
  if (std::max(tuning.m, tuning.n) > Tuning::kMaxTile)
    return fmt::format("a tile's side can be up to {}", Tuning::kMaxTile);
  const int unit_m = tuning.waves_m * (tuning.is_swapped ? WarpSpecializedPipeline::kRightRows
                                                         : WarpSpecializedPipeline::kLeftRows);
  const int unit_n = tuning.waves_n * (tuning.is_swapped ? WarpSpecializedPipeline::kLeftRows
                                                         : WarpSpecializedPipeline::kRightRows);
  if (tuning.m < 1 || tuning.n < 1 || tuning.m % unit_m != 0 || tuning.n % unit_n != 0)
    return fmt::format("the tile must be a multiple of {}x{}", unit_m, unit_n);
  const int threads = WarpSpecializedPipeline::kWarpgroup * tuning.waves_m * tuning.waves_n;
  if (tuning.m * tuning.n / threads + (Promotes() ? RightRows(tuning) / 2 : 0) > kMostAccumulators)
    return fmt::format("a thread has registers for {} sums{}", kMostAccumulators,
                       Promotes() ? ", with one instruction's that are yet to be promoted" : "");
  const int lines_of_k = (IsAlongK(MainPart(), A) ? 1 : 0) + (IsAlongK(MainPart(), B) ? 1 : 0);
  if (ElementBytes() != 2 && lines_of_k != 2)
    return "WGMMA transposes only 16-bit operands, so both must be contiguous along k";
  if (tuning.k < ShortestLine() || !std::has_single_bit(static_cast<unsigned>(tuning.k)) ||
      tuning.k > WidestLine() * (lines_of_k == 0 ? 2 : 1)) {
    return fmt::format(
        "k must be {}, {} or {}{}", ShortestLine(), WidestLine() / 2, WidestLine(),
        ElementBytes() == 2 ? ", or 128 if neither operand is contiguous along it" : "");
  }
  if (tuning.stages < 2 || tuning.stages > kMaxStages)
    return fmt::format("stages must be from 2 to {}", kMaxStages);
  if (tuning.split_k > 1 && (tuning.ping_pong_consumers > 1 || tuning.is_resident))
    return "a split goes with neither teams nor resident";
  if (tuning.has_halo && !CanHaveHalo())
    return "halo needs taps that read neighbouring pixels along the last axis, and for backward "
           "weights at most 64 channels";
  if (tuning.has_halo && pixel_role_ == K) {
    const auto [side, waves] = channel_role_ == M ? std::pair(tuning.m, tuning.waves_m)
                                                  : std::pair(tuning.n, tuning.waves_n);
    if (side != SideForRowOfTaps() || waves > 1 || tuning.is_resident)
      return fmt::format(
          "halo needs one warpgroup to have {} rows of the image, and goes without resident",
          SideForRowOfTaps());
  }
  return std::nullopt;
}

std::optional<std::string> WarpSpecializedStrategy::WhyUnfit(const WarpSpecializedTuning& tuning,
                                                             const KernelSpec& spec) const {
  const Contraction& part = spec.contraction;
  const Grid& grid = spec.grid;
  if (const auto limit = task_.options.target.limits().lds_bytes;
      std::cmp_greater(spec.lds_bytes, limit))
    return fmt::format("it needs {} bytes of LDS, and the limit is {}", spec.lds_bytes, limit);
  if (grid.count.number >= kIndexLimit / 2 ||
      std::ranges::any_of(part.sizes, [](Scalar size) { return size.number >= kIndexLimit; })) {
    return "it has too many tiles";
  }
  if (tuning.is_resident) {
    const IndexMap operand = grid.is_m_fastest ? A : B;
    if (!part.sizes[Batch].Is(1) || spec.steps.varies || part.sizes[RowsOf(operand)].varies ||
        grid.stride.number == 0 || spec.As<WarpSpecializedPipeline>().rings[operand].has_halo ||
        spec.As<WarpSpecializedPipeline>().rings[operand].multicast > 1) {
      return "resident needs a small operand of fixed size, with no batch, groups or sharing";
    }
  }
  if (channel_role_ == K && part.sizes[Batch].number > 1 && !part.coordinate_limits[K].Is(0))
    return "k must divide a group's channels";
  return std::nullopt;
}

std::optional<std::string> WarpSpecializedStrategy::WhyInvalid(
    const WarpSpecializedTuning& tuning) const {
  if (auto reason = WhyMisshapen(tuning)) return reason;
  for (const Contraction& part : parts_) {
    const KernelSpec spec = Arrange(tuning, part);
    if (auto reason = WhyUnfit(tuning, spec)) return reason;
    if (!MapOperand(spec, A) || !MapOperand(spec, B))
      return "the copy engine cannot read an operand with this layout, alignment or padding";
  }
  return std::nullopt;
}

std::vector<PlannedKernel> WarpSpecializedStrategy::Kernels(
    const WarpSpecializedTuning& tuning) const {
  std::vector<PlannedKernel> kernels;
  for (const Contraction& part : parts_) {
    KernelSpec spec = Arrange(tuning, part);
    auto& pipeline = spec.As<WarpSpecializedPipeline>();
    std::vector<PlannedTensorMap> maps;
    for (const IndexMap index_map : {A, B, Result}) {
      auto mapped = index_map == Result ? MapResult(spec) : MapOperand(spec, index_map);
      if (!mapped) continue;
      maps.push_back({part.tensors[index_map], mapped->map});
      (index_map == Result ? pipeline.result_origin : pipeline.rings[index_map].origin) =
          std::move(mapped->origin);
    }
    pipeline.outgrows_cache = {task_.problem.Result().SpanBytes() > kWellPastCacheBytes ? 1 : 0,
                               !task_.options.specializes};
    pipeline.prefetched_stages = task_.SumsPixels() ? 0 : kPrefetchedStages;
    spec.contraction.ClearOperands();
    AddPart(task_, std::move(spec), kernels, std::move(maps));
  }
  return kernels;
}

}  // namespace kiln
