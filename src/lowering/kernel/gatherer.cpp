#include "lowering/kernel/gatherer.hpp"

#include "plan/task.hpp"

namespace kiln::lowering {
namespace {

constexpr std::int64_t kMostConstant = 1 << 21;
static_assert(kIndexLimit + kMostConstant <= INT32_MAX, "an offset less a constant has a sign");

}  // namespace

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
    const DataType type = kernel_.spec.operand_type;
    loaded = kernel_.ir.Bitcast(
        kernel_.machine.LoadOrZeros(kernel_.ir, type, width_, AddressOf(move, within),
                                    kernel_.IsInside(operand_, point) & is_wanted_),
        kernel_.ir.BitsOf(type, width_));
  }
  return kernel_.ir.Slice(loaded, within, 1);
}

// Loads that are a constant apart share an address, and have the constant in their instruction.
Value Gatherer::AddressOf(Move move, int before) const {
  std::int64_t constant = -before;
  for (std::size_t index = 0; const Dim& dim : kernel_.spec.contraction.dims) {
    const Scalar step = dim.steps[operand_];
    int& digit = move[index++];
    if (!step.varies && std::abs(constant + digit * step.number) < kMostConstant)
      constant += std::exchange(digit, 0) * step.number;
  }
  Ir& ir = kernel_.ir;
  const int bytes = BytesOf(kernel_.spec.operand_type);
  const Int shared = point_.forms[0] + kernel_.Moved(move, {operand_}).forms[0];
  return ir.Displace(ir.Displace(kernel_.Pointer(operand_), shared, bytes), ir.Constant(constant),
                     bytes);
}

}  // namespace kiln::lowering
