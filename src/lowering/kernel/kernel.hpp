#pragma once

#include "lowering/kernel/amax_tracker.hpp"
#include "lowering/machine/machine.hpp"

#include <array>
#include <vector>

namespace kiln::lowering {

/// Some of a Contraction's index maps at some point, in the order in which they were asked for.
struct Point {
  friend Point operator+(Point a, const Point& b) {
    for (std::size_t index = 0; index < a.values.size(); ++index)
      a.values[index] = a.values[index] + b.values[index];
    return a;
  }

  std::vector<Int> values;
};

/// A KernelSpec's numbers and index maps, as values of the function that is being built. Borrows
/// its members.
struct Kernel {
  /// What the grid says of a workgroup.
  struct Tile {
    Int slice, batch, first_m, first_n;
  };

  unsigned IndexBits() const { return spec.has_wide_indices ? 64 : 32; }
  unsigned OffsetBits() const { return spec.has_wide_offsets ? 64 : 32; }
  unsigned BitsOfIndexMap(int index_map) const {
    return index_map >= FirstBound && index_map < FirstOfEpilogue ? IndexBits() : OffsetBits();
  }

  Int Number(Scalar scalar, unsigned bits) const;
  Int Index(Scalar scalar) const { return Number(scalar, IndexBits()); }
  Int Size(Role role) const { return Index(spec.contraction.sizes[role]); }
  Value Argument(int position) const { return machine.arguments().at(position); }
  Value Pointer(IndexMap operand) const { return Argument(spec.operands[operand].pointer); }
  Value Map(IndexMap index_map) const {
    return machine.arguments().at(spec.pointer_count + spec.scalar_count + index_map);
  }

  /// The coordinates of `index`, outermost first. The first takes whatever is left.
  std::vector<Int> Coordinates(Int index, const std::vector<Divisor>& radices) const;
  /// Sets those of `coordinates`, which are by Dim, that make up the role's index.
  void SetCoordinates(Role role, Int index, std::vector<Int>& coordinates) const;
  /// `index` counts clusters in the grid's order.
  Tile TileAt(Int index, Int rank_in_cluster) const;
  Tile TileOfWorkgroup() const;

  /// An operand's offset, then its bounds.
  std::vector<int> IndexMapsOf(IndexMap operand) const;
  /// What the Dims of one role add to the index maps. For Batch, that includes their bases.
  Point At(Role role, Int index, const std::vector<int>& index_maps) const;
  /// What so many steps along each Dim add to them.
  Point Moved(const std::vector<int>& steps, const std::vector<int>& index_maps) const;
  /// Whether a point of IndexMapsOf(operand) is clear of the padding: of each axis, and of all.
  std::vector<Int> BoundsPredicates(IndexMap operand, const Point& point) const;
  Int IsInside(IndexMap operand, const Point& point) const;
  Value AddressOrZeros(IndexMap operand, Int offset, Int is_valid) const;

  Ir& ir;
  Machine& machine;
  const KernelSpec& spec;
  const AmaxTracker* amax = nullptr;  ///< If the spec has an amax_pointer.
};

/// Each fills in the body of the machine's function.
void EmitGpuTile(const Kernel& kernel);
void EmitHostTile(const Kernel& kernel);
void EmitWarpSpecialized(const Kernel& kernel);
void EmitInterleaved(const Kernel& kernel);
void EmitDirect(const Kernel& kernel);
void EmitRepack(const Kernel& kernel);
void EmitSplitKReduction(const Kernel& kernel);

}  // namespace kiln::lowering
