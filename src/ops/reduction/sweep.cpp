#include "ops/reduction/sweep.hpp"

#include "plan/scalar.hpp"
#include "problem/dims.hpp"
#include "support/fail.hpp"

#include <bit>
#include <utility>

namespace kiln {
namespace {

using kiln_kernels::kGroupSize;
using kiln_kernels::kSweepDims;
using kiln_kernels::SweepLaunch;

/// So that an index past the end of a row is still below 2^31.
constexpr std::int64_t kLongestRow = (std::int64_t{1} << 31) - (1 << 20);
/// The work-items that keep a compute unit's memory busy. Where rows are side by side and only
/// read, half as many with twice the work are quicker.
constexpr std::int64_t kItemsToFill = 1024;
/// Up to this many chunks, a row takes less time than two more launches.
constexpr std::int64_t kMostUnsplitChunks = 4;
constexpr std::int64_t kWidestWave = 64;
/// A longer run of additions would lose digits.
constexpr std::int64_t kMostChunksInSplit = 256;

/// log2 of the least power of two that is at least `count`, but at most `most`.
unsigned BitsToCover(std::int64_t count, std::int64_t most) {
  return static_cast<unsigned>(
      std::bit_width(static_cast<std::uint64_t>(std::clamp<std::int64_t>(count, 1, most) - 1)));
}

/// Gives their product.
std::int64_t SetDims(const std::vector<JoinedDim>& joined, std::string_view kind,
                     kiln_kernels::SweepDims& dims) {
  if (joined.size() > kSweepDims) {
    Fail(Status::Unsupported,
         "the tensors' strides leave {} {} dims that cannot be joined, and the limit is {}",
         joined.size(), kind, kSweepDims);
  }
  dims.rank = static_cast<int>(joined.size());
  std::int64_t count = 1;
  for (int dim = 0; dim < kSweepDims; ++dim) {
    const std::int64_t extent = dim < dims.rank ? joined[dim].extent : 1;
    dims.extents[dim] = extent;
    dims.divisors[dim] = DivisorOf(std::max<std::int64_t>(extent, 1));
    count *= extent;
  }
  return count;
}

/// How the tensors are gone through, on any device.
struct SweepLayout {
  explicit SweepLayout(const Sweep& sweep)
      : vector_dim(InnermostDim(sweep.slots.Lead())),
        innermost_is_kept(std::ranges::count(sweep.reduced_dims, vector_dim) == 0),
        maps(sweep.slots.Writes(kiln_kernels::kInElementResults)),
        is_lean(!innermost_is_kept && sweep.slots.CountStreams(sweep.reduced_dims) == 1) {
    const std::vector<FusedTensor> tensors = sweep.slots.Tensors();
    std::vector<const Tensor*> views;
    views.reserve(tensors.size());
    for (const FusedTensor& tensor : tensors) views.push_back(&tensor.view);
    const Tensor& lead = sweep.slots.Lead();

    // Groups need the channel first, and by itself.
    const bool has_groups = sweep.group_size > 1;
    std::vector<int> kept_dims = DimsBesides(sweep.reduced_dims, lead.dims.size());
    if (has_groups) std::erase(kept_dims, 1);
    std::vector<JoinedDim> kept = JoinDims(views, lead, kept_dims);
    if (has_groups) kept.insert(kept.begin(), JoinDims(views, lead, {1}).front());
    const std::vector<JoinedDim> reduced = JoinDims(views, lead, sweep.reduced_dims);

    shape.rows = SetDims(kept, "kept", shape.kept);
    const std::int64_t length = SetDims(reduced, "reduced", shape.reduced);
    if (length > kLongestRow)
      Fail(Status::Unsupported, "it reduces {} elements, and the limit is {}", length, kLongestRow);
    shape.length = static_cast<unsigned>(length);
    shape.group = DivisorOf(sweep.group_size);
    shape.merged_rows = static_cast<unsigned>(sweep.merges_groups ? sweep.group_size : 1);
    for (std::size_t position = 0; position < tensors.size(); ++position)
      strides.push_back(StridesOf(tensors[position].operand, position, kept, reduced));
    if (AllowsVectors(sweep.slots, kept, reduced)) width = sweep.slots.Width();
    is_ragged = width == 1 && is_lean && AllowsRaggedVectors(sweep, kept, reduced);
    if (is_ragged) width = sweep.slots.Width();
  }

  static kiln_kernels::SweepStrides StridesOf(Operand operand, std::size_t position,
                                              const std::vector<JoinedDim>& kept,
                                              const std::vector<JoinedDim>& reduced) {
    kiln_kernels::SweepStrides its{};
    for (std::size_t dim = 0; dim < kept.size(); ++dim) its.kept[dim] = kept[dim].strides[position];
    for (std::size_t dim = 0; dim < reduced.size(); ++dim) {
      const std::int64_t stride = reduced[dim].strides[position];
      if (!std::in_range<unsigned>(stride)) {
        Fail(Status::Unsupported,
             "{} has the stride {} in a reduced dim, and the limit is 2^32 - 1", ToString(operand),
             stride);
      }
      its.reduced[dim] = static_cast<unsigned>(stride);
    }
    return its;
  }

  bool AllowsVectors(const Slots& slots, const std::vector<JoinedDim>& kept,
                     const std::vector<JoinedDim>& reduced) const {
    std::vector<JoinedDim> dims = innermost_is_kept ? kept : reduced;
    if (dims.empty() || dims.front().extent % slots.Width() != 0) return false;
    std::ranges::copy(innermost_is_kept ? reduced : kept, std::back_inserter(dims));
    const std::vector<FusedTensor> tensors = slots.Tensors();
    for (std::size_t position = 0; position < tensors.size(); ++position) {
      const kiln_kernels::Access access = slots.AccessOf(tensors[position], vector_dim);
      if (access == kiln_kernels::kRepeated && dims.front().strides[position] != 0) return false;
      if (access != kiln_kernels::kContiguous) {
        if (position == 0) return false;
        continue;
      }
      const auto keeps_alignment = [&](const JoinedDim& dim) {
        return dim.strides[position] % slots.Width() == 0;
      };
      if (dims.front().strides[position] != 1 ||
          !std::all_of(dims.begin() + 1, dims.end(), keeps_alignment))
        return false;
    }
    return true;
  }

  /// Each row must lie alike in the vectors of every tensor, and the last end with a whole one.
  bool AllowsRaggedVectors(const Sweep& sweep, const std::vector<JoinedDim>& kept,
                           const std::vector<JoinedDim>& reduced) const {
    const Slots& slots = sweep.slots;
    if (reduced.size() != 1 || reduced[0].extent < 2 * slots.Width() ||
        slots.Lead().Span() % slots.Width() != 0)
      return false;
    const std::vector<FusedTensor> tensors = slots.Tensors();
    for (std::size_t position = 0; position < tensors.size(); ++position) {
      const kiln_kernels::Access access = slots.AccessOf(tensors[position], vector_dim);
      if (access == kiln_kernels::kRepeated && reduced[0].strides[position] != 0) return false;
      if (access != kiln_kernels::kContiguous && position == 0) return false;
      if (access != kiln_kernels::kContiguous ||
          tensors[position].SourceOf(sweep.reduced_dims) == kiln_kernels::kCached)
        continue;
      const auto is_as_lead = [&](const JoinedDim& dim) {
        return (dim.strides[position] - dim.strides[0]) % slots.Width() == 0;
      };
      if (reduced[0].strides[position] != 1 || !std::ranges::all_of(kept, is_as_lead)) return false;
    }
    return true;
  }

  int vector_dim;
  bool innermost_is_kept;
  bool maps;
  bool is_lean;
  bool is_ragged = false;
  int width = 1;
  kiln_kernels::SweepShape shape{};
  std::vector<kiln_kernels::SweepStrides> strides;
};

struct SweepStep {
  std::string_view kernel;
  std::int64_t groups;
  SweepLaunch launch;
};

/// The launches for one device.
class SweepSchedule {
 public:
  SweepSchedule(const SweepLayout& layout, std::int64_t compute_units, std::int64_t wave_size)
      : shape(layout.shape),
        layout_(layout),
        step_(layout.innermost_is_kept ? 1 : layout.width),
        loads_(std::max<std::int64_t>(
            CeilDiv(shape.length + (layout.is_ragged ? step_ - 1 : 0), step_), 1)),
        teams_(shape.rows * step_ / layout.width),
        turns_(layout.width == 1 ? kiln_kernels::kNarrowTurns : kiln_kernels::kWideTurns),
        full_(compute_units * kItemsToFill / (layout.innermost_is_kept && !layout.maps ? 2 : 1)) {
    const SweepLaunch usual = UsualTeams();
    const SweepLaunch whole = FittedToRow(usual, std::max<std::int64_t>(wave_size, 32));
    const bool fills = teams_ * whole.team_size >= full_ / 2;
    if (shape.merged_rows == 1 &&
        ChunksOf(whole) <= (fills ? kMostChunksInSplit : kMostUnsplitChunks)) {
      Add(whole, kiln_kernels::kWhole, ChunksOf(whole));
      return;
    }
    const std::int64_t splits = CeilDiv(full_, teams_ * usual.team_size);
    shape.splits = Add(usual, kiln_kernels::kPartial,
                       std::min(CeilDiv(ChunksOf(usual), splits), kMostChunksInSplit));
    AddMerge();
    // Side by side, a work-item first reads the totals of several rows, so it takes on more if
    // there is plenty.
    if (layout.maps)
      Add(usual, kiln_kernels::kMap,
          layout.innermost_is_kept && ChunksOf(usual) > 2 * splits ? 2 : 1);
    workspace_bytes =
        shape.rows * (shape.splits * sizeof(kiln_kernels::Partial) + sizeof(kiln_kernels::Pair));
  }

  kiln_kernels::SweepShape shape;
  std::vector<SweepStep> steps;
  std::size_t workspace_bytes = 0;

 private:
  static SweepLaunch TeamsOf(std::int64_t least_size, std::int64_t most_size) {
    const unsigned bits = BitsToCover(least_size, most_size);
    return {.teams = unsigned{kGroupSize} >> bits, .team_size = 1U << bits, .team_bits = bits};
  }

  /// The smallest that serve, since a merger costs each member the same whatever it has read.
  SweepLaunch UsualTeams() const {
    const bool is_wide = layout_.width > 1;
    const std::int64_t filling = std::min(CeilDiv(full_, teams_), CeilDiv(loads_, 2));
    const std::int64_t holding = CeilDiv(loads_, turns_);
    if (!layout_.innermost_is_kept) {
      // Neighbours move at least a sector together. The cache joins up vectors that are only read.
      constexpr std::int64_t kElementsTogether = 16;
      const std::int64_t vectors_together = layout_.maps ? 4 : 1;
      const std::int64_t together =
          std::min(loads_, is_wide ? vectors_together : kElementsTogether);
      return TeamsOf(std::max({filling, holding, together}), kGroupSize);
    }
    // A workgroup takes enough rows to fill a cache line.
    const std::int64_t most = kGroupSize >> BitsToCover(teams_, is_wide ? 8 : 32);
    const bool keeps_row = layout_.maps && shape.merged_rows == 1;
    SweepLaunch launch = TeamsOf(std::max(filling, keeps_row ? holding : 1), most);
    launch.gap_bits = BitsToCover(launch.teams, kGroupSize);
    return launch;
  }

  /// A team of several waves may as well be a workgroup, of just the size that its row needs.
  SweepLaunch FittedToRow(const SweepLaunch& usual, std::int64_t wave_size) const {
    const std::int64_t needed = CeilDiv(loads_, turns_);
    if (layout_.innermost_is_kept || std::cmp_less_equal(usual.team_size, wave_size) ||
        std::cmp_less_equal(needed, usual.team_size / 2))
      return usual;
    const std::int64_t chunks = CeilDiv(
        needed, layout_.is_lean && layout_.width > 1 ? kiln_kernels::kLargeGroupSize : kGroupSize);
    const std::int64_t size = RoundUp(CeilDiv(needed, chunks), wave_size);
    return {
        .teams = 1, .team_size = static_cast<unsigned>(size), .team_bits = BitsToCover(size, size)};
  }

  std::int64_t ChunksOf(const SweepLaunch& launch) const {
    return CeilDiv(loads_, turns_ * launch.team_size);
  }

  /// Gives the splits.
  unsigned Add(SweepLaunch launch, kiln_kernels::SweepStage stage, std::int64_t chunks_in_split) {
    const std::int64_t splits = CeilDiv(ChunksOf(launch), chunks_in_split);
    const std::int64_t tiles = CeilDiv(teams_, launch.teams);
    launch.stage = stage;
    launch.tiles = static_cast<unsigned>(tiles);
    launch.split_length =
        static_cast<unsigned>(chunks_in_split * turns_ * launch.team_size * step_);
    Push(layout_.is_ragged   ? "kiln_sweep_ragged"
         : layout_.width > 1 ? "kiln_sweep_wide"
                             : "kiln_sweep_narrow",
         tiles * splits, launch);
    return static_cast<unsigned>(splits);
  }

  void AddMerge() {
    const SweepLaunch launch = TeamsOf(std::int64_t{shape.splits} * shape.merged_rows, kGroupSize);
    Push("kiln_merge", CeilDiv(shape.rows / shape.merged_rows, launch.teams), launch);
  }

  void Push(std::string_view kernel, std::int64_t groups, const SweepLaunch& launch) {
    // HIP counts work-items in 32 bits.
    const std::int64_t most = UINT32_MAX / (launch.teams * launch.team_size);
    if (groups > most) Fail(Status::Unsupported, "it would take more than {} workgroups", most);
    steps.push_back({kernel, groups, launch});
  }

  const SweepLayout& layout_;
  std::int64_t step_;   // The elements of a row in one load.
  std::int64_t loads_;  // In a row.
  std::int64_t teams_;
  std::int64_t turns_;
  std::int64_t full_;  // The work-items that fill the device.
};

Kernels LoadSweep(const Handle& handle, const Program& program, const SweepLayout& layout,
                  const SlotArguments& arguments) {
  const SweepSchedule schedule(layout, static_cast<std::int64_t>(handle.GetMaxComputeUnits()),
                               static_cast<std::int64_t>(handle.GetWavefrontWidth()));
  std::vector<std::pair<KernelInvoke, SweepLaunch>> launches;
  launches.reserve(schedule.steps.size());
  for (const auto& [kernel, groups, launch] : schedule.steps)
    launches.emplace_back(
        Bind(handle, program, kernel, groups, static_cast<int>(launch.teams * launch.team_size)),
        launch);
  return {[launches, arguments, strides = layout.strides, shape = schedule.shape](
              const Addresses& addresses, Launcher& launcher) {
            for (const auto& [invoke, launch] : launches) {
              arguments.Launch(launcher, invoke, addresses, strides, shape, launch,
                               addresses[Operand::Workspace]);
            }
          },
          schedule.workspace_bytes};
}

}  // namespace

void AddPass(const Sweep& sweep, std::vector<Pass>& passes) {
  constexpr std::string_view kReducerNames[] = {"Sums", "Moments", "Maximum", "Exponentials"};
  const SweepLayout layout(sweep);
  if (layout.shape.rows == 0 || (layout.maps && layout.shape.length == 0)) return;
  const SweepSchedule within_limits(layout, 1, kWidestWave);
  // A reduction counts a batch of 1 among its dims, which should not give it another program.
  const bool has_one_dim = layout.maps && sweep.reduced_dims.size() == 1;
  const int reduced_dims = has_one_dim ? 1 : layout.shape.reduced.rank <= 2 ? 2 : kSweepDims;
  const std::string preamble =
      sweep.slots.Preamble(layout.vector_dim, sweep.reduced_dims) +
      fmt::format(
          "#define REDUCER {}\nconstexpr int kReducedDims = {};\n"
          "constexpr bool kInnermostIsKept = {};\n{}",
          kReducerNames[static_cast<int>(sweep.reducer)], reduced_dims, layout.innermost_is_kept,
          layout.is_lean ? "#define IS_LEAN\n" : "");
  passes.push_back(
      {OperationProgram("sweep", preamble),
       [layout, arguments = sweep.slots.Arguments()](const Handle& handle, const Program& program) {
         return LoadSweep(handle, program, layout, arguments);
       }});
}

}  // namespace kiln
