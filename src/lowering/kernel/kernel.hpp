#pragma once

#include "lowering/machine/machine.hpp"

#include <array>
#include <vector>

namespace kiln::lowering {

/// Some of a Contraction's forms at some point, in the order in which they were asked for.
struct Point {
  friend Point operator+(Point a, const Point& b) {
    for (std::size_t index = 0; index < a.forms.size(); ++index)
      a.forms[index] = a.forms[index] + b.forms[index];
    return a;
  }

  std::vector<Int> forms;
};

/// A KernelSpec's numbers and index maps, as values of the function that is being built. Borrows
/// its members.
struct Kernel {
  /// What the grid says of a group.
  struct Tile {
    Int slice, batch, first_m, first_n;
  };

  unsigned IndexBits() const { return spec.has_wide_indices ? 64 : 32; }
  unsigned OffsetBits() const { return spec.has_wide_offsets ? 64 : 32; }
  unsigned BitsOfForm(int form) const { return form < FirstGuard ? OffsetBits() : IndexBits(); }

  Int Number(Scalar scalar, unsigned bits) const;
  Int Index(Scalar scalar) const { return Number(scalar, IndexBits()); }
  Int Size(Role role) const { return Index(spec.contraction.sizes[role]); }
  Value Pointer(Slot slot) const;
  Value Pointer(Form form) const {
    return Pointer(static_cast<Slot>(spec.contraction.tensors[form]));
  }
  Value Map(Form form) const {
    return machine.arguments().at(spec.pointers.size() + spec.scalar_count + form);
  }

  /// The digits of `index`, outermost first. The first takes whatever is left.
  std::vector<Int> Digits(Int index, const std::vector<Divisor>& radices) const;
  /// Sets those of `digits`, which are by Dim, that make up the role's index.
  void SetDigits(Role role, Int index, std::vector<Int>& digits) const;
  /// `index` counts clusters in the grid's order.
  Tile TileAt(Int index, Int rank_in_cluster) const;
  Tile TileOfGroup() const;

  /// An operand's offset, then its guards.
  std::vector<int> FormsOf(Form operand) const;
  /// What the Dims of one role add to the forms. For Batch, that includes their bases.
  Point At(Role role, Int index, const std::vector<int>& forms) const;
  /// What so many steps along each Dim add to them.
  Point Moved(const std::vector<int>& steps, const std::vector<int>& forms) const;
  /// Whether a point of FormsOf(operand) is clear of the padding.
  Int IsInside(Form operand, const Point& point) const;
  Value AddressOrZeros(Form operand, Int offset, Int is_valid) const;

  Ir& ir;
  Machine& machine;
  const KernelSpec& spec;
};

/// Each fills in the body of the machine's function.
void EmitGpuTile(const Kernel& kernel);
void EmitHostTile(const Kernel& kernel);
void EmitStreamed(const Kernel& kernel);
void EmitDirect(const Kernel& kernel);
void EmitRepack(const Kernel& kernel);
void EmitSum(const Kernel& kernel);

}  // namespace kiln::lowering
