#pragma once

#include "lowering/kernel/kernel.hpp"

#include <map>
#include <optional>

namespace kiln::lowering {

/// Compiled-in steps along each Dim, from where a thread is.
using Move = std::vector<int>;

/// Each of `moves` with every coordinate of every Dim that has the role, the innermost changing
/// fastest.
std::vector<Move> EveryCoordinate(const Contraction& contraction, Role role,
                                  std::vector<Move> moves);

/// Reads elements of an operand around one point, and loads none twice. Borrows the kernel.
class Gatherer {
 public:
  /// `point` has the index maps of Kernel::IndexMapsOf. Loads are `width` elements wide, to which
  /// it and all steps that move a bound or vary must be aligned. Unless `is_wanted`, all read as
  /// zero.
  Gatherer(const Kernel& kernel, IndexMap operand, Point point, Int is_wanted, int width);

  /// As the bits of one element, in a vector. It is zero unless it `exists`, which may depend
  /// only on the move's Taps. With that, no load serves two of those.
  Value At(const Move& move, std::optional<Int> exists = {});
  /// The same, as a number of the type that is summed.
  Value WidenedAt(const Move& move, std::optional<Int> exists = {});

 private:
  /// Loads that are a constant apart share the rest of their address.
  struct Offset {
    Int shared;
    std::int64_t constant;
  };

  /// The load that has the element, and its position there.
  std::pair<Value, int> LoadOf(const Move& move, std::optional<Int> exists);
  /// Of the element that lies `before` elements before the move's.
  Offset OffsetOf(Move move, int before) const;
  Value AddressOf(Offset offset) const;
  Value BufferLoad(Offset offset, const Point& point, Int is_wanted) const;

  const Kernel& kernel_;
  IndexMap operand_;
  Point point_;
  Int is_wanted_;
  int width_;
  std::map<std::vector<std::int64_t>, Value> loaded_;
};

}  // namespace kiln::lowering
