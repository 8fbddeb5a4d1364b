#include "lowering/kernel/gatherer.hpp"

namespace kiln::lowering {

std::vector<Move> EveryDigit(const Contraction& contraction, Role role, std::vector<Move> moves) {
  for (std::size_t index = 0; index < contraction.dims.size(); ++index) {
    const Dim& dim = contraction.dims[index];
    if (dim.role != role) continue;
    for (const Move& move : std::exchange(moves, {})) {
      for (int digit = 0; digit < dim.extent.value.number; ++digit)
        moves.emplace_back(move)[index] = digit;
    }
  }
  return moves;
}

Gatherer::Gatherer(const Kernel& kernel, Form operand, Point point, Int is_wanted, int width)
    : kernel_(kernel),
      operand_(operand),
      point_(std::move(point)),
      is_wanted_(is_wanted),
      width_(width) {}

Value Gatherer::At(const Move& move) {
  const Contraction& contraction = kernel_.spec.contraction;
  // A pixel and a tap can trade steps and reach the same element, as the guards' steps show.
  std::vector<std::int64_t> place(kMaxGuards);
  std::int64_t near = 0;
  for (std::size_t index = 0; const Dim& dim : contraction.dims) {
    const int digit = move[index++];
    if (operand_ == contraction.guarded && dim.IsSpatial()) {
      for (int guard = 0; guard < kMaxGuards; ++guard)
        place[guard] += digit * dim.steps[FirstGuard + guard].number;
    } else if (dim.steps[operand_].varies) {
      place.push_back(digit);
    } else {
      near += digit * dim.steps[operand_].number;
    }
  }
  const auto within = static_cast<int>(near % width_);
  place.push_back(near - within);

  Value& loaded = loaded_[place];
  if (!loaded) {
    const Point point = point_ + kernel_.Moved(move, kernel_.FormsOf(operand_));
    const Value address = kernel_.AddressOrZeros(operand_, point.forms[0] - within,
                                                 kernel_.IsInside(operand_, point) & is_wanted_);
    const DataType type = kernel_.spec.operand_type;
    loaded = kernel_.ir.Bitcast(kernel_.ir.LoadBits(type, width_, address),
                                kernel_.ir.BitsOf(type, width_));
  }
  return kernel_.ir.Slice(loaded, within, 1);
}

}  // namespace kiln::lowering
