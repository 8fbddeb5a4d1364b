#include "plan/kernels.hpp"

#include "plan/epilogue.hpp"
#include "problem/operands.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <bit>

namespace kiln {
namespace {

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
    divisor = Divisor::Varying(divisor.value.number);
    for (Scalar* scalar : {&divisor.value, &divisor.multiplier, &divisor.shift}) (*this)(*scalar);
  }

  void operator()(Contraction& contraction) const {
    for (Dim& dim : contraction.dims) {
      (*this)(dim.extent);
      std::ranges::for_each(dim.steps, *this);
    }
    std::ranges::for_each(contraction.sizes, *this);
    std::ranges::for_each(contraction.coordinate_limits, *this);
    std::ranges::for_each(contraction.bases, *this);
    std::ranges::for_each(contraction.bounds, *this);
  }

  void operator()(BoxCoordinate& coordinate) const {
    (*this)(coordinate.base);
    std::ranges::for_each(coordinate.steps, *this);
  }

  void operator()(BoxOrigin& origin) const {
    std::ranges::for_each(origin.coordinates, *this);
    std::ranges::for_each(origin.tap_offsets, *this);
  }

 private:
  std::vector<std::int32_t>& arguments_;
};

std::string NameOf(const KernelSpec& spec) {
  if (spec.Is<Repacking>()) return spec.As<Repacking>().fills_copy ? "kiln_pack" : "kiln_unpack";
  constexpr std::array kNames{"tiled", "streamed", "direct", "sum", "", "interleaved"};
  return fmt::format("kiln_{}{}", kNames.at(spec.body.index()), spec.is_partial ? "_partial" : "");
}

constexpr int kStripExtent = 2048;

/// Workgroups that run together then cover a near square, whose operands stay in the cache.
int RasterWidthOf(Scalar tiles, int tile_extent) {
  const int most = kStripExtent / tile_extent;
  if (tiles.varies || tiles.number <= most) return 0;
  for (int raster_width = most; raster_width > most / 4; --raster_width) {
    if (tiles.number % raster_width == 0) return raster_width;
  }
  return 0;
}

/// A partition has a whole number of XCDs, each with the same number of CUs. Counting them so needs
/// no device, and a pack made with --num-cu has the kernels that the device will ask for.
std::optional<int> XcdsHolding(const Architecture& architecture, int compute_units, int most) {
  for (const char* capability : {"CUsPerXCD", "ReducedCUsPerXCD"}) {
    if (!architecture.HasCapability(capability)) continue;
    const int each = architecture.GetCapability(capability);
    if (each > 0 && compute_units % each == 0 && compute_units / each <= most)
      return compute_units / each;
  }
  return std::nullopt;
}

void AddInLaunches(PlannedKernel kernel, std::int64_t max_work_items,
                   std::vector<PlannedKernel>& kernels) {
  constexpr std::int64_t kMostLaunches = 4096;
  constexpr std::int64_t kMostWorkgroups = std::numeric_limits<std::int32_t>::max();
  const auto total = static_cast<std::int64_t>(kernel.workgroup_count);
  const std::int64_t most = std::min(max_work_items / kernel.spec.threads, kMostWorkgroups);
  if (total <= most) {
    kernels.push_back(std::move(kernel));
    return;
  }
  if (total > kMostLaunches * most) {
    Fail(Status::Unsupported, "its {} groups would take over {} launches", total, kMostLaunches);
  }
  kernel.spec.has_wide_indices |= total > kMostWorkgroups;
  kernel.spec.grid.xcds = 1;  // A part of a grid cannot be dealt out anew.
  for (std::int64_t first = 0; first < total; first += most) {
    kernel.spec.first_workgroup = first;
    kernel.workgroup_count = std::min(most, total - first);
    kernels.push_back(kernel);
  }
}

/// Few results leave threads to spare for their many slices.
int LanesOfReduction(Scalar vectors, Scalar slices) {
  constexpr std::int64_t kEnoughThreads = 1 << 17;
  constexpr std::int64_t kMostLanes = 16;
  if (vectors.varies) return 1;
  const std::int64_t wanted = std::min({kEnoughThreads / vectors.number, kMostLanes,
                                        slices.varies ? kMostLanes : slices.number / 2});
  return static_cast<int>(std::bit_floor<std::uint64_t>(std::max<std::int64_t>(wanted, 1)));
}

ReachedPositions ReachedBy(const ConvolutionAxis& axis, std::int64_t filter) {
  const std::int64_t common = std::gcd(axis.stride, axis.dilation);
  const std::int64_t period = axis.stride / common;
  std::int64_t inverse = 0;
  while (inverse * (axis.dilation / common) % period != 1 % period) ++inverse;
  return {axis.stride, common, inverse, common * std::min(filter, period)};
}

/// `spec` has its body and its contraction, less the operands' index maps.
PlannedKernel ReductionKernel(const Task& task, KernelSpec spec, Scalar slices) {
  Contraction& contraction = spec.contraction;
  std::erase_if(contraction.dims, [](const Dim& dim) { return dim.role >= K; });
  contraction.sizes[K] = contraction.coordinate_limits[K] = 0;
  // It counts every element in one index.
  spec.has_wide_indices = spec.has_wide_offsets;

  const Scalar vectors = CeilDiv(contraction.sizes[N], Scalar(spec.result_vector));
  const Scalar total = contraction.sizes[Batch] * contraction.sizes[M] * vectors;
  spec.grid.extents = {slices, contraction.sizes[Batch], contraction.sizes[M], vectors};
  spec.threads = task.IsOnHost() ? 1 : kPlainThreads;
  int& lanes = spec.As<SplitKReduction>().lanes.count;
  if (!task.IsOnHost()) lanes = LanesOfReduction(total, slices);
  const bool has_lanes = lanes > 1;
  if (has_lanes) spec.lds_bytes = spec.threads * spec.result_vector * 4;
  // Steps keep a huge grid within one launch. Lanes use their LDS once, and have a small grid.
  spec.steps = task.IsOnHost() ? 4096 : spec.has_wide_offsets && !has_lanes ? 64 : 1;
  const std::int64_t per_workgroup = spec.threads / lanes * spec.steps.number;
  SetEpilogue(task.epilogue, task.problem.Result(), Result, spec);
  return Bind(std::move(spec), CeilDiv(total.number, per_workgroup));
}

}  // namespace

int XcdsOf(const PlanOptions& options) {
  constexpr std::string_view kOfWholeGpu = "DefaultRemapXCCValue";
  const Architecture* architecture = options.target.architecture();
  if (architecture == nullptr || !architecture->HasCapability("HasXCC") ||
      !architecture->HasCapability(kOfWholeGpu))
    return 1;
  const int most = std::max(1, architecture->GetCapability(kOfWholeGpu));
  const int compute_units = static_cast<int>(options.compute_units);
  auto xcds = XcdsHolding(*architecture, compute_units, most);
  for (const std::string& name : architecture->covers) {
    const Architecture* covered = FindArchitecture(name);
    if (!xcds && covered != nullptr) xcds = XcdsHolding(*covered, compute_units, most);
  }
  return xcds.value_or(most);
}

bool NeedsDynamicLds(const Target& target, int lds_bytes) {
  const Architecture* architecture = target.architecture();
  const unsigned static_limit = architecture != nullptr ? architecture->limits.static_lds_bytes : 0;
  return static_limit != 0 && std::cmp_greater(lds_bytes, static_limit);
}

void SetGrid(const Task& task, int split_k, KernelSpec& spec) {
  const auto& sizes = spec.contraction.sizes;
  const TileShape& tile = spec.Tile();
  Grid& grid = spec.grid;
  const Scalar slices(split_k, split_k > 1 && !task.options.specializes);
  const int extent_m = tile.m * grid.cluster_m;
  const int extent_n = tile.n * grid.cluster_n;
  const Scalar tiles_m = CeilDiv(sizes[M], Scalar(extent_m));
  const Scalar tiles_n = CeilDiv(sizes[N], Scalar(extent_n));
  grid.extents = {slices, sizes[Batch], tiles_m, tiles_n};
  grid.count = slices * sizes[Batch] * tiles_m * tiles_n;
  // Workgroups that run together then share a tile of the larger operand.
  grid.is_m_fastest = sizes[M].Rank() < sizes[N].Rank();
  grid.raster_width =
      grid.is_m_fastest ? RasterWidthOf(tiles_m, extent_m) : RasterWidthOf(tiles_n, extent_n);
  if (sizes[M].varies && !sizes[N].varies && tiles_n.number > 1) {
    const bool has_few_rows = sizes[M].number < sizes[N].number && sizes[M].number <= kStripExtent;
    grid.stacked_m = Scalar(1, true);
    if (has_few_rows) std::swap(grid.stacked_m, grid.extents[Grid::OfM]);
  }
  grid.xcds = XcdsOf(task.options);

  spec.is_partial = split_k > 1;
  spec.steps = CeilDiv(CeilDiv(sizes[K], Scalar(tile.k)), slices);
  const Scalar reach = spec.steps * slices * tile.k;
  spec.has_ragged_k = reach.varies || reach.number != sizes[K].number;
}

PlannedKernel Bind(KernelSpec spec, std::int64_t workgroup_count) {
  PlannedKernel kernel{.workgroup_count = static_cast<std::size_t>(workgroup_count)};
  const Binder bind(kernel.scalars);
  bind(spec.contraction);
  if (spec.scales) bind(spec.scales->contraction);
  if (spec.zero_points) bind(spec.zero_points->contraction);
  std::ranges::for_each(spec.grid.extents, bind);
  bind(spec.grid.stacked_m);
  for (Scalar* scalar : {&spec.grid.count, &spec.grid.stride, &spec.steps}) bind(*scalar);
  if (auto* direct = std::get_if<DirectPipeline>(&spec.body)) bind(direct->row_limit);
  if (auto* pipeline = std::get_if<WarpSpecializedPipeline>(&spec.body)) {
    for (Ring& ring : pipeline->rings) bind(ring.origin);
    bind(pipeline->result_origin);
    bind(pipeline->outgrows_cache);
  }
  if (auto* pipeline = std::get_if<InterleavedPipeline>(&spec.body)) {
    for (OperandTile& tile : pipeline->operands) bind(tile.lowest_k_offset);
  }
  spec.name = NameOf(spec);
  spec.scalar_count = static_cast<int>(kernel.scalars.size()) + spec.epilogue_scalar_count;
  if (spec.has_dynamic_lds) kernel.dynamic_lds_bytes = spec.lds_bytes;
  kernel.spec = std::move(spec);
  return kernel;
}

void AddPart(const Task& task, KernelSpec spec, std::vector<PlannedKernel>& kernels,
             std::vector<PlannedTensorMap> maps) {
  std::optional<PlannedKernel> sum;
  if (spec.is_partial) {
    const auto& sizes = spec.contraction.sizes;
    const Scalar slices = spec.grid.extents[Grid::Slice].value;
    const std::int64_t elements = (slices * sizes[Batch] * sizes[M] * sizes[N]).number;
    spec.has_wide_offsets |= elements >= kIndexLimit;
    KernelSpec reduction = task.SpecFor(SplitKReduction(), spec.contraction);
    reduction.contraction.ClearOperands();
    reduction.has_wide_offsets = spec.has_wide_offsets;
    // That pipeline may narrow its stores to save kernels, which the sum must not add again.
    if (spec.Is<WarpSpecializedPipeline>()) reduction.result_vector = spec.result_vector;
    sum = ReductionKernel(task, std::move(reduction), slices);
    sum->partial_sums = elements;
    spec.contraction.ClearResultAndEpilogue();
  } else {
    SetEpilogue(task.epilogue, task.problem.Result(), Result, spec);
  }
  const Grid& grid = spec.grid;
  const bool is_persistent = !grid.stride.Is(0);
  const std::int64_t workgroups =
      (is_persistent ? grid.stride : grid.count).number * grid.ClusterSize();
  spec.tensor_map_count = static_cast<int>(maps.size());
  PlannedKernel kernel = Bind(std::move(spec), workgroups);
  kernel.maps = std::move(maps);
  if (is_persistent) {
    kernels.push_back(std::move(kernel));
  } else {
    AddInLaunches(std::move(kernel), task.options.max_work_items, kernels);
  }
  if (sum) kernels.push_back(std::move(*sum));
}

PlannedKernel FillKernel(const Task& task) {
  KernelSpec spec = task.SpecFor(SplitKReduction(), task.decomposition.whole_result);
  if (!task.decomposition.parts.empty() && MayReadResult(task.epilogue, task.problem.Result())) {
    const Convolution& convolution = *task.convolution();
    for (std::size_t dim = 2; const ConvolutionAxis& axis : convolution.axes)
      spec.As<SplitKReduction>().skipped.push_back(ReachedBy(axis, convolution.w.dims[dim++]));
    // All of a vector must be at one position.
    const Dim* innermost = spec.contraction.Innermost(N);
    const bool has_vectors = innermost != nullptr && !innermost->IsSpatial() &&
                             !innermost->extent.value.varies &&
                             innermost->extent.value.number % spec.result_vector == 0;
    if (!has_vectors) spec.result_vector = 1;
  }
  return ReductionKernel(task, std::move(spec), 0);
}

void AddRecheck(const Task& task, PlannedKernel& kernel) {
  const Convolution& convolution = *task.convolution();
  const bool specializes = task.options.specializes;
  PlainConvolution plain{convolution.direction,
                         task.problem.OperandType(),
                         {Shape(convolution.w), ImageShape(convolution.x, specializes),
                          ImageShape(convolution.y, specializes)},
                         {},
                         convolution.groups,
                         MemoryOrder(task.problem.Result())};
  for (const ConvolutionAxis& axis : convolution.axes)
    plain.axes.push_back({axis.stride, axis.dilation, axis.pad_before});
  const Binder bind(kernel.scalars);
  for (Shape& shape : plain.shapes) {
    std::ranges::for_each(shape.dims, bind);
    std::ranges::for_each(shape.strides, bind);
  }
  KernelSpec& spec = kernel.spec;
  spec.recheck = std::move(plain);
  spec.scalar_count = static_cast<int>(kernel.scalars.size()) + spec.epilogue_scalar_count;
}

}  // namespace kiln
