#include "lowering/kernel/gatherer.hpp"

#include "plan/task.hpp"

namespace kiln::lowering {
namespace {

constexpr std::int64_t kMostConstant = 1 << 21;
static_assert(kIndexLimit + kMostConstant <= INT32_MAX, "an offset less a constant has a sign");

}  // namespace

std::vector<Move> EveryCoordinate(const Contraction& contraction, Role role,
                                  std::vector<Move> moves) {
  for (std::size_t index = 0; index < contraction.dims.size(); ++index) {
    const Dim& dim = contraction.dims[index];
    if (dim.role != role) continue;
    for (const Move& move : std::exchange(moves, {})) {
      for (int coordinate = 0; coordinate < dim.extent.value.number; ++coordinate)
        moves.emplace_back(move)[index] = coordinate;
    }
  }
  return moves;
}

Gatherer::Gatherer(const Kernel& kernel, IndexMap operand, Point point, Int is_wanted, int width)
    : kernel_(kernel),
      operand_(operand),
      point_(std::move(point)),
      is_wanted_(is_wanted),
      width_(width) {}

Value Gatherer::At(const Move& move, std::optional<Int> exists) {
  const auto [loaded, position] = LoadOf(move, exists);
  return kernel_.ir.Slice(loaded, position, 1);
}

Value Gatherer::WidenedAt(const Move& move, std::optional<Int> exists) {
  Ir& ir = kernel_.ir;
  const DataType type = kernel_.spec.TypeOf(operand_);
  const auto [loaded, position] = LoadOf(move, exists);
  if (type != DataType::Bf16 || position % 2 == 0)
    return ir.Element(ir.Widen(ir.Slice(loaded, position, 1), type), 0);
  // For NVIDIA, LLVM would move the high half down and up again.
  const Value words = ir.Bitcast(loaded, ir.BitsOf(DataType::I32, width_ / 2));
  const Int high = Int(ir, ir.Element(words, position / 2)) & ir.Constant(-(1 << 16));
  return ir.Bitcast(high.value(), ir.builder().getF32Type());
}

std::pair<Value, int> Gatherer::LoadOf(const Move& move, std::optional<Int> exists) {
  const Contraction& contraction = kernel_.spec.contraction;
  // A pixel and a tap can trade steps and reach the same element, as the bounds' steps show.
  std::vector<std::int64_t> place(kMaxBounds);
  std::int64_t near = 0;
  for (std::size_t index = 0; const Dim& dim : contraction.dims) {
    const int coordinate = move[index++];
    if (operand_ == contraction.bounded && dim.IsSpatial()) {
      for (int bound = 0; bound < kMaxBounds; ++bound)
        place[bound] += coordinate * dim.steps[FirstBound + bound].number;
    } else if (dim.steps[operand_].varies || (exists && dim.role == Tap)) {
      place.push_back(coordinate);
    } else {
      near += coordinate * dim.steps[operand_].number;
    }
  }
  const auto within = static_cast<int>(near % width_);
  place.push_back(near - within);

  Value& loaded = loaded_[place];
  if (!loaded) {
    const Point point = point_ + kernel_.Moved(move, kernel_.IndexMapsOf(operand_));
    const DataType type = kernel_.spec.TypeOf(operand_);
    const Offset offset = OffsetOf(move, within);
    const Int is_wanted = exists ? is_wanted_ & *exists : is_wanted_;
    const Int is_valid = kernel_.IsInside(operand_, point) & is_wanted;
    loaded = kernel_.ir.Bitcast(
        kernel_.spec.buffer_format != BufferFormat::None && !is_valid.AsConstant()
            ? BufferLoad(offset, point, is_wanted)
            : kernel_.machine.LoadOrZeros(kernel_.ir, type, width_, AddressOf(offset), is_valid),
        kernel_.ir.BitsOf(type, width_));
  }
  return {loaded, within};
}

// The padding then costs one OR of 32 bits for each load. A mask for each would use up the SGPRs.
Value Gatherer::BufferLoad(Offset offset, const Point& point, Int is_wanted) const {
  Ir& ir = kernel_.ir;
  const DataType type = kernel_.spec.TypeOf(operand_);
  Int bytes = offset.shared.As(32) * BytesOf(type) + offset.constant * BytesOf(type);
  std::vector<Int> conditions = kernel_.BoundsPredicates(operand_, point);
  conditions.push_back(is_wanted);
  for (const Int holds : conditions) {
    const Int zero = ir.Constant(0);
    bytes = bytes | ir.Select(holds, zero, ir.Constant(kBufferBytes));
  }
  return kernel_.machine.amd_memory().BufferLoad(
      ir.BitsOf(type, width_), {kernel_.Pointer(operand_), ir.Constant(0), ir.Constant(1, 1)},
      bytes);
}

Gatherer::Offset Gatherer::OffsetOf(Move move, int before) const {
  std::int64_t constant = -before;
  for (std::size_t index = 0; const Dim& dim : kernel_.spec.contraction.dims) {
    const Scalar step = dim.steps[operand_];
    int& coordinate = move[index++];
    if (!step.varies && std::abs(constant + coordinate * step.number) < kMostConstant)
      constant += std::exchange(coordinate, 0) * step.number;
  }
  return {point_.values[0] + kernel_.Moved(move, {operand_}).values[0], constant};
}

Value Gatherer::AddressOf(Offset offset) const {
  Ir& ir = kernel_.ir;
  const int bytes = BytesOf(kernel_.spec.TypeOf(operand_));
  const Value shared = ir.Displace(kernel_.Pointer(operand_), offset.shared, bytes);
  return ir.Displace(shared, ir.Constant(offset.constant), bytes);
}

}  // namespace kiln::lowering
