#include "lowering/kernel/zero_points.hpp"

namespace kiln::lowering {

ZeroPoints::ZeroPoints(const Kernel& kernel, const Multiplier& multiplier, const Kernel::Tile& tile)
    : kernel_(kernel),
      ir_(kernel.ir),
      multiplier_(multiplier),
      tile_(tile),
      reader_(kernel, *kernel.spec.zero_points, tile.batch) {}

Value ZeroPoints::Padding(IndexMap operand) const {
  if (!reader_.Has(operand) || kernel_.spec.contraction.BoundCount(operand) == 0) return {};
  const Int zero = kernel_.Index(0);
  return ir_.Element(reader_.LoadBits(operand, reader_.OfRow(operand, zero), zero), 0);
}

Value ZeroPoints::AddToSums(IndexMap operand, const Values& fragment, Value sums) const {
  const IndexMap other = operand == A ? B : A;
  if (!reader_.Has(other)) return sums;
  const Value chunk = ir_.Broadcast(ir_.Constant(0x01010101).value(), kChunkBytes / 4);
  const Values ones = multiplier_.Prepare(
      other, Values(kernel_.spec.instruction().ChunksPerLane(DataType::I8), chunk));
  return operand == A ? multiplier_.Multiply(fragment, ones, sums)
                      : multiplier_.Multiply(ones, fragment, sums);
}

Value ZeroPoints::PointsOf(IndexMap operand, Multiplier::Cell origin) const {
  const Instruction& instruction = kernel_.spec.instruction();
  const int count = instruction.AccumulatorsPerLane();
  if (!reader_.Has(operand)) return ir_.Zero(ir_.VectorOf(DataType::I32, count));
  const Int lane = kernel_.machine.ThreadIndex() % instruction.wave_size;
  Values points;
  for (int index = 0; index < count; ++index) {
    const auto [row, column] = multiplier_.CellOfAccumulator(lane, index);
    const Int own =
        operand == A ? tile_.first_m + origin.row + row : tile_.first_n + origin.column + column;
    const Point place = reader_.OfRow(operand, own);
    points.push_back(reader_.Load(operand, place, own.Like(0)));
  }
  return ir_.FromElements(points);
}

Value ZeroPoints::Correct(Value accumulators, const std::array<Value, 2>& sums,
                          Multiplier::Cell origin) const {
  const Int depth = kernel_.Index(kernel_.spec.steps) * kernel_.spec.Tile().k;
  const Int size = kernel_.Size(K);
  const Int before = Min(tile_.slice * depth, size);
  const Value terms =
      ir_.Broadcast(Min(size - before, depth).As(32).value(), Ir::CountOf(accumulators));
  const Value of_a = PointsOf(A, origin);
  const Value of_b = PointsOf(B, origin);
  accumulators = ir_.Subtract(accumulators, ir_.Multiply(of_a, sums[B]));
  return ir_.Subtract(accumulators,
                      ir_.Multiply(of_b, ir_.Subtract(sums[A], ir_.Multiply(terms, of_a))));
}

}  // namespace kiln::lowering
