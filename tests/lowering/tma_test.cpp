// A warp-specialised plan's tensor maps and coordinates, run through a model of TMA, multiply
// the same pairs of elements as the problem's index maps do. This needs no GPU.

#include "random_case.hpp"

#include <map>
#include <numeric>

namespace kiln::test {
namespace {

using Numbers = std::vector<std::int64_t>;
using Indices = std::array<std::int64_t, Tap + 1>;
/// By the result's offset, a sum of products of the operands' hashed offsets.
using Sums = std::map<std::int64_t, std::uint64_t>;

std::uint64_t HashOf(std::optional<std::int64_t> offset) {
  if (!offset) return 0;
  const std::uint64_t spread = (*offset + 1) * 0x9E3779B97F4A7C15U;
  return spread ^ spread >> 29;
}

/// As PTX describes the two modes. Nothing for an element that is out of bounds.
std::optional<std::int64_t> OffsetInBox(const TensorMap& map, int element_bytes, Numbers at,
                                        const Numbers& taps, int line, int element) {
  EXPECT_EQ(at[0] * element_bytes % kChunkBytes, 0);
  EXPECT_LT(element * element_bytes, map.box[0] * TensorMap::kUnitBytes);
  const int in_unit = element * element_bytes % TensorMap::kUnitBytes;
  at[0] = (at[0] + element) * element_bytes / TensorMap::kUnitBytes;
  if (!map.is_im2col)
    at[std::ranges::max_element(map.box.begin() + 1, map.box.end()) - map.box.begin()] += line;
  for (int pixel = 0; map.is_im2col && pixel < line; ++pixel) {
    int dim = 1;
    for (; dim < map.rank - 1; ++dim) {
      at[dim] += map.steps[dim];
      if (at[dim] < static_cast<std::int64_t>(map.extents[dim]) + map.upper_corner[dim - 1]) break;
      at[dim] = map.lower_corner[dim - 1];
    }
    if (dim == map.rank - 1) ++at[dim];
  }
  for (std::size_t axis = 0; axis < taps.size(); ++axis) at[axis + 1] += taps[axis];
  std::int64_t bytes = map.offset_bytes;
  for (int dim = 0; dim < map.rank; ++dim) {
    if (at[dim] < 0 || std::cmp_greater_equal(at[dim], map.extents[dim])) return std::nullopt;
    bytes += at[dim] *
             static_cast<std::int64_t>(dim == 0 ? TensorMap::kUnitBytes : map.stride_bytes[dim]);
  }
  return (bytes + in_unit) / element_bytes;
}

class Model {
 public:
  explicit Model(const PlannedKernel& kernel)
      : kernel_(kernel), spec_(kernel.spec), part_(spec_.contraction) {}

  void AddTo(Sums& sums) const {
    for (std::int64_t batch = 0; batch < Number(part_.sizes[Batch]); ++batch) {
      const auto a = Rows(A, batch);
      const auto b = Rows(B, batch);
      for (std::int64_t m = 0; m < std::ssize(a); ++m) {
        for (std::int64_t n = 0; n < std::ssize(b); ++n) {
          const auto offset = ResultOffset({batch, m, n});
          if (spec_.tensor_map_count > Result) {
            ASSERT_EQ(StoredOffset({batch, m, n}), offset);
          }
          if (offset)
            sums[*offset] +=
                std::inner_product(a[m].begin(), a[m].end(), b[n].begin(), std::uint64_t{0});
        }
      }
    }
  }

 private:
  std::int64_t Number(Scalar scalar) const {
    return scalar.varies ? kernel_.scalars.at(scalar.number) : scalar.number;
  }

  Numbers Coordinates(Indices indices) const {
    Numbers coordinates(part_.dims.size());
    for (std::size_t dim = coordinates.size(); dim-- > 0;) {
      const Role role = part_.dims[dim].role;
      const bool is_outermost =
          &*std::ranges::find(part_.dims, role, &Dim::role) == &part_.dims[dim];
      const std::int64_t extent = Number(part_.dims[dim].extent.value);
      coordinates[dim] = is_outermost ? indices[role] : indices[role] % extent;
      indices[role] /= extent;
    }
    return coordinates;
  }

  std::optional<std::int64_t> Copied(IndexMap index_map, const BoxOrigin& origin,
                                     const Indices& start, int line, int element) const {
    const Numbers coordinates = Coordinates(start);
    const auto locate = [&](const std::vector<BoxCoordinate>& of_box) {
      Numbers values;
      for (const auto& [base, steps] : of_box) {
        values.push_back(Number(base));
        for (std::size_t dim = 0; dim < steps.size(); ++dim)
          values.back() += coordinates[dim] * Number(steps[dim]);
      }
      return values;
    };
    return OffsetInBox(kernel_.maps.at(index_map).map, BytesOf(spec_.TypeOf(index_map)),
                       locate(origin.coordinates), locate(origin.tap_offsets), line, element);
  }

  std::uint64_t Staged(IndexMap operand, std::int64_t batch, std::int64_t row, std::int64_t k,
                       int tap) const {
    const Ring& ring = pipeline_.rings[operand];
    const auto in_tile = static_cast<int>(row % (operand == A ? pipeline_.m : pipeline_.n));
    const auto in_step = static_cast<int>(k % pipeline_.k);
    const int shift = ring.has_halo ? pipeline_.first_tap_line + tap * pipeline_.lines_per_tap : 0;
    const int taps_on = ring.lines_to_next_tap == 0 ? 0 : in_tile / ring.line_elements;
    const int line = ring.is_along_k ? in_tile + shift : in_step + taps_on * ring.lines_to_next_tap;
    const int element = ring.is_along_k ? in_step : in_tile % ring.line_elements;
    EXPECT_LT(line, ring.lines);
    const int in_box = line % (ring.lines / ring.multicast);
    Indices start{batch, 0, 0, k - in_step + (ring.is_along_k ? 0 : line - in_box), tap};
    start[RowsOf(operand)] = ring.is_along_k
                                 ? row + shift - in_box
                                 : row - element - std::int64_t{taps_on} * ring.line_elements;
    return HashOf(Copied(operand, ring.origin, start, in_box, element));
  }

  std::vector<std::vector<std::uint64_t>> Rows(IndexMap operand, std::int64_t batch) const {
    std::vector<std::vector<std::uint64_t>> rows(Number(part_.sizes[RowsOf(operand)]));
    for (std::int64_t index = 0; index < std::ssize(rows); ++index) {
      for (std::int64_t k = 0; k < RoundUp(Number(part_.sizes[K]), pipeline_.k); ++k) {
        for (int tap = 0; tap < pipeline_.taps; ++tap)
          rows[index].push_back(Staged(operand, batch, index, k, tap));
      }
    }
    return rows;
  }

  std::optional<std::int64_t> ResultOffset(const Indices& cell) const {
    const Numbers coordinates = Coordinates(cell);
    std::int64_t offset = Number(part_.bases[Result]);
    for (std::size_t index = 0; const Dim& dim : part_.dims) {
      const std::int64_t coordinate = coordinates[index++];
      const bool is_padded = dim.role < K && &dim == part_.Innermost(dim.role) &&
                             !part_.coordinate_limits[dim.role].Is(0);
      if (is_padded && coordinate >= Number(part_.coordinate_limits[dim.role])) return std::nullopt;
      offset += coordinate * Number(dim.steps[Result]);
    }
    return offset;
  }

  std::optional<std::int64_t> StoredOffset(const Indices& cell) const {
    const auto line = static_cast<int>(cell[M] % pipeline_.PassExtent(M));
    const auto element = static_cast<int>(cell[N] % pipeline_.PassExtent(N));
    return Copied(Result, pipeline_.result_origin, {cell[Batch], cell[M] - line, cell[N] - element},
                  line, element);
  }

  const PlannedKernel& kernel_;
  const KernelSpec& spec_;
  const Contraction& part_;
  const WarpSpecializedPipeline& pipeline_ = spec_.As<WarpSpecializedPipeline>();
};

void AddByIndexMaps(const Contraction& part, std::size_t dim, IndexMapValues at, Sums& sums) {
  if (dim == part.dims.size()) {
    bool is_inside = true;
    for (int bound = 0; bound < kMaxBounds; ++bound) {
      const std::int64_t position = at[FirstBound + bound].number;
      const std::int64_t limit = part.bounds[bound].number;
      is_inside = is_inside && (limit == 0 || (position >= 0 && position < limit));
    }
    sums[at[Result].number] += is_inside ? HashOf(at[A].number) * HashOf(at[B].number) : 0;
    return;
  }
  for (std::int64_t coordinate = 0; coordinate < part.dims[dim].extent.value.number; ++coordinate) {
    AddByIndexMaps(part, dim + 1, at, sums);
    std::ranges::transform(at, part.dims[dim].steps, at.begin(), std::plus());
  }
}

void ExpectOwnElements(const Problem& problem, const PlanOptions& options) {
  SCOPED_TRACE(ToLine(problem) + " " + options.tuning->ToString());
  Sums modelled;
  for (const PlannedKernel& kernel : MakePlan(problem, options).kernels) {
    if (kernel.spec.Is<WarpSpecializedPipeline>()) Model(kernel).AddTo(modelled);
  }
  Sums expected;
  for (const Contraction& part : Decompose(problem, {}, true).parts)
    AddByIndexMaps(part, 0, part.bases, expected);
  EXPECT_TRUE(modelled == expected);
}

TEST(Tma, BringsTheProblemsOwnElements) {
  std::mt19937 random = SeededRandom(5);
  for (int round = 0; round < Rounds(40);) {
    PlanOptions options{Target::Parse("sm_90a")};
    const Trait& trait = kWarpSpecializedTraits.at(round % 8);
    const Problem problem = RandomCase(trait, 1e5, options, random);
    options.tuning = options.tuning->WithSplitK(1);
    options.tuning->repack = Repack::None;
    if (Planner(problem, options).WhyInvalid(*options.tuning)) continue;
    ExpectOwnElements(problem, options);
    ++round;
  }
}

TEST(Tma, BringsTheImagesOfBackwardWeightsWithTheBatchLast) {
  for (const char* sizes : {"-n 4 -H 5 -W 6 -p 1 -q 1", "-n 36 -H 7 -W 4 -y 2 -u 2 -j 2 -q 2"}) {
    const Problem problem =
        ParseLine(fmt::format("conv --tf32 1 -F 4 -c 9 -k 5 -I CHWN -O CHWN {}", sizes)).at(0);
    PlanOptions options{Target::Parse("sm_90a")};
    options.tuning = Tuning::Parse("wgmma,tile=64x32x32,cluster=2x1");
    ExpectOwnElements(problem, options);
  }
}

}  // namespace
}  // namespace kiln::test
