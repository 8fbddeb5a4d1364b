#include "lowering/kernel/kernel.hpp"

#include <algorithm>

namespace kiln::lowering {

Int Kernel::Number(Scalar scalar, unsigned bits) const {
  if (!scalar.varies) return ir.Constant(scalar.number, bits);
  const Int argument(ir, machine.arguments().at(spec.pointer_count + scalar.number));
  if (bits == argument.bits()) return argument;
  constexpr std::int64_t kSignBit = std::int64_t{1} << 31;
  return (argument.As(bits) ^ kSignBit) - kSignBit;
}

std::vector<Int> Kernel::Coordinates(Int index, const std::vector<Divisor>& radices) const {
  std::vector<Int> coordinates(radices.size());
  for (std::size_t position = radices.size(); position-- > 1;) {
    const Divisor& radix = radices[position];
    const Int value = Index(radix.value);
    const Int quotient =
        radix.value.varies ? MultiplyHigh(index * 2, Index(radix.multiplier)) >> Index(radix.shift)
                           : index / value;
    coordinates[position] = index - quotient * value;
    index = quotient;
  }
  if (!coordinates.empty()) coordinates.front() = index;
  return coordinates;
}

void Kernel::SetCoordinates(Role role, Int index, std::vector<Int>& coordinates) const {
  const std::vector<Dim>& dims = spec.contraction.dims;
  std::vector<Divisor> radices;
  for (const Dim& dim : dims) {
    if (dim.role == role) radices.push_back(dim.extent);
  }
  const std::vector<Int> found = Coordinates(index.As(IndexBits()), radices);
  for (std::size_t dim = 0, next = 0; dim < dims.size(); ++dim) {
    if (dims[dim].role == role) coordinates[dim] = found[next++];
  }
}

Kernel::Tile Kernel::TileAt(Int index, Int rank_in_cluster) const {
  const Grid& grid = spec.grid;
  const auto& [slices, batches, tiles_m, tiles_n] = grid.extents;
  const Divisor& fast = grid.is_m_fastest ? tiles_m : tiles_n;
  const Scalar raster_strips = grid.raster_width == 0 ? 1 : fast.value.number / grid.raster_width;
  const std::vector<Int> coordinates = Coordinates(
      index, {slices, batches, raster_strips, grid.is_m_fastest ? tiles_n : tiles_m,
              grid.raster_width == 0 ? fast : Divisor(grid.raster_width), grid.stacked_m});
  // Of these two coordinates, one is always zero.
  Int m = grid.stacked_m.value.varies ? coordinates[3] + coordinates[5] : coordinates[3];
  Int n = coordinates[2] * grid.raster_width + coordinates[4];
  if (grid.is_m_fastest) std::swap(m, n);
  return {slices.value.Is(1) ? index.Like(0) : coordinates[0], coordinates[1],
          (m * grid.cluster_m + rank_in_cluster % grid.cluster_m) * spec.Tile().m,
          (n * grid.cluster_n + rank_in_cluster % grid.cluster_n) * spec.Tile().n};
}

Kernel::Tile Kernel::TileOfWorkgroup() const {
  Int workgroup = machine.WorkgroupIndex().As(IndexBits()) + Index(spec.first_workgroup);
  // Each XCD gets one stretch of the order, so that its cache serves neighbouring tiles.
  if (const int xcds = spec.grid.xcds; xcds > 1) {
    const Int count = Index(spec.grid.count);
    const Int xcd = workgroup % xcds;
    workgroup = xcd * (count / xcds) + Min(xcd, count % xcds) + workgroup / xcds;
  }
  return TileAt(workgroup, workgroup.Like(0));
}

std::vector<int> Kernel::IndexMapsOf(IndexMap operand) const {
  std::vector<int> index_maps{operand};
  for (int bound = 0; bound < kMaxBounds && operand == spec.contraction.bounded; ++bound) {
    if (!spec.contraction.bounds[bound].Is(0)) index_maps.push_back(FirstBound + bound);
  }
  return index_maps;
}

Point Kernel::At(Role role, Int index, const std::vector<int>& index_maps) const {
  const std::vector<Dim>& dims = spec.contraction.dims;
  std::vector<Int> coordinates(dims.size());
  SetCoordinates(role, index, coordinates);
  Point point;
  for (const int index_map : index_maps) {
    const unsigned bits = BitsOfIndexMap(index_map);
    Int& sum = point.values.emplace_back(
        Number(role == Batch ? spec.contraction.bases[index_map] : 0, bits));
    for (std::size_t dim = 0; dim < dims.size(); ++dim) {
      const Scalar step = dims[dim].steps[index_map];
      if (dims[dim].role == role && !step.Is(0)) sum = sum + coordinates[dim] * Number(step, bits);
    }
  }
  return point;
}

Point Kernel::Moved(const std::vector<int>& steps, const std::vector<int>& index_maps) const {
  Point point;
  for (const int index_map : index_maps) {
    Int& sum = point.values.emplace_back(Number(0, BitsOfIndexMap(index_map)));
    for (std::size_t dim = 0; dim < steps.size(); ++dim) {
      if (steps[dim] != 0)
        sum = sum + Number(spec.contraction.dims[dim].steps[index_map], sum.bits()) * steps[dim];
    }
  }
  return point;
}

std::vector<Int> Kernel::BoundsPredicates(IndexMap operand, const Point& point) const {
  const std::vector<int> index_maps = IndexMapsOf(operand);
  std::vector<Int> predicates;
  // The comparison is unsigned, so a negative position fails it too.
  for (std::size_t index = 1; index < index_maps.size(); ++index) {
    predicates.push_back(point.values[index] <
                         Index(spec.contraction.bounds[index_maps[index] - FirstBound]));
  }
  return predicates;
}

Int Kernel::IsInside(IndexMap operand, const Point& point) const {
  Int is_inside = ir.Constant(1, 1);
  for (const Int predicate : BoundsPredicates(operand, point)) is_inside = predicate & is_inside;
  return is_inside;
}

Value Kernel::AddressOrZeros(IndexMap operand, Int offset, Int is_valid) const {
  return ir.Select(is_valid, ir.Advance(Pointer(operand), offset, BytesOf(spec.TypeOf(operand))),
                   machine.zeros());
}

}  // namespace kiln::lowering
