#include "lowering/kernel/multiplier.hpp"

namespace kiln::lowering {
namespace {

/// Each lane has one sum, and lanes that share a row or a column read the same chunk.
class Fma : public Multiplier {
 public:
  explicit Fma(const Kernel& kernel)
      : ir_(kernel.ir), spec_(kernel.spec), columns_(kernel.spec.instruction().n) {}

  Staging::Position<Int> OperandPosition(IndexMap operand, Int lane) const override {
    const auto [row, column] = CellOfAccumulator(lane, 0);
    return {operand == A ? row : column, lane.Like(0)};
  }

  Values Prepare(IndexMap operand, const Values& chunks) const override {
    const DataType type = spec_.TypeOf(operand);
    const int count = kChunkBytes / BytesOf(type);
    return ir_.Elements(ir_.Widen(ir_.Bitcast(chunks.front(), ir_.BitsOf(type, count)), type));
  }

  Value Multiply(const Values& a, const Values& b, Value accumulators) const override {
    Value sum = ir_.Element(accumulators, 0);
    for (std::size_t k = 0; k < a.size(); ++k) sum = ir_.MultiplyAdd(a[k], b[k], sum);
    return ir_.FromElements({sum});
  }

  Cell CellOfAccumulator(Int lane, int /*index*/) const override {
    return {lane / columns_, lane % columns_};
  }

 private:
  Ir& ir_;
  const KernelSpec& spec_;
  int columns_;
};

/// The same, with two f16 or four i8 in each instruction.
class Dot final : public Fma {
 public:
  explicit Dot(const Kernel& kernel) : Fma(kernel), kernel_(kernel) {}

  Values Prepare(IndexMap /*operand*/, const Values& chunks) const override {
    return kernel_.ir.Elements(chunks.front());
  }

  Value Multiply(const Values& a, const Values& b, Value accumulators) const override {
    Value sum = kernel_.ir.Element(accumulators, 0);
    for (std::size_t word = 0; word < a.size(); ++word)
      sum =
          kernel_.machine.AddDotProduct(kernel_.ir, kernel_.spec.TypeOf(A), a[word], b[word], sum);
    return kernel_.ir.FromElements({sum});
  }

 private:
  const Kernel& kernel_;
};

/// Each lane has a block of sums. The factors of one k are then in neighbouring registers, and so
/// in different banks of the register file.
class BlockFma final : public Multiplier {
 public:
  explicit BlockFma(const Kernel& kernel) : ir_(kernel.ir) {}

  Staging::Position<Int> OperandPosition(IndexMap operand, Int lane) const override {
    const auto [row, column] = CellOfAccumulator(lane, 0);
    return {operand == A ? row : column, lane.Like(0)};
  }

  Values Prepare(IndexMap /*operand*/, const Values& chunks) const override {
    return ir_.Elements(ir_.Bitcast(chunks.front(), ir_.VectorOf(DataType::F32, kSide)));
  }

  Value Multiply(const Values& a, const Values& b, Value accumulators) const override {
    Values sums = ir_.Elements(accumulators);
    for (std::size_t index = 0; index < sums.size(); ++index)
      sums[index] = ir_.MultiplyAdd(a[index / kSide], b[index % kSide], sums[index]);
    return ir_.FromElements(sums);
  }

  // The 8 by 4 lanes go in squares of four, whose reads NVIDIA's LDS serves in half the cycles.
  Cell CellOfAccumulator(Int lane, int index) const override {
    const Int row = lane / 8 * 2 + lane / 2 % 2;
    const Int column = lane / 4 % 2 * 2 + lane % 2;
    return {row * kSide + index / kSide, column * kSide + index % kSide};
  }

 private:
  static constexpr int kSide = Instruction::kBlockSide;

  Ir& ir_;
};

/// Lanes go down the rows of an operand, then on to the next chunk.
class MatrixUnit : public Multiplier {
 public:
  explicit MatrixUnit(const Kernel& kernel)
      : instruction_(kernel.spec.instruction()), kernel_(kernel) {}

  Staging::Position<Int> OperandPosition(IndexMap /*operand*/, Int lane) const override {
    const int depth = instruction_.Depth(kernel_.spec.TypeOf(A)) / instruction_.k_groups;
    return {lane % instruction_.m, lane / instruction_.m % instruction_.k_groups * depth};
  }

  /// One operand for each instruction.
  Values Prepare(IndexMap /*operand*/, const Values& chunks) const override {
    Ir& ir = kernel_.ir;
    const DataType type = kernel_.spec.TypeOf(A);
    const int elements = instruction_.k / instruction_.k_groups;
    Values words;
    Values operands;
    for (const Value chunk : chunks) {
      for (int index = 0; index < Ir::CountOf(chunk); ++index) {
        words.push_back(ir.Element(chunk, index));
        if (4 * std::ssize(words) < elements * BytesOf(type)) continue;
        operands.push_back(
            ir.Bitcast(ir.FromElements(std::exchange(words, {})), ir.VectorOf(type, elements)));
      }
    }
    return operands;
  }

  Value Multiply(const Values& a, const Values& b, Value accumulators) const override {
    for (std::size_t issue = 0; issue < a.size(); ++issue)
      accumulators = kernel_.machine.IssueMatrixInstruction(a[issue], b[issue], accumulators);
    return accumulators;
  }

 protected:
  const Instruction& instruction_;

 private:
  const Kernel& kernel_;
};

/// A lane's accumulators come in runs of rows, and the sets of lanes take turns at the runs.
class AmdMatrixUnit final : public MatrixUnit {
 public:
  using MatrixUnit::MatrixUnit;

  Cell CellOfAccumulator(Int lane, int index) const override {
    const int run = instruction_.family == Family::Mfma ? 4 : instruction_.k_groups == 1 ? 1 : 8;
    const int lane_sets = instruction_.wave_size / instruction_.n;
    return {lane / instruction_.n * run + (index / run * run * lane_sets + index % run),
            lane % instruction_.n};
  }
};

class NvidiaMatrixUnit final : public MatrixUnit {
 public:
  using MatrixUnit::MatrixUnit;

  Cell CellOfAccumulator(Int lane, int index) const override {
    return {lane / 4 + index / 2 % 2 * 8, lane % 4 * 2 + (index / 4 * 8 + index % 2)};
  }
  int AccumulatorRun() const override { return 2; }
};

}  // namespace

std::unique_ptr<Multiplier> Multiplier::For(const Kernel& kernel) {
  const Family family = kernel.spec.instruction().family;
  if (kernel.spec.instruction().HasBlocks()) return std::make_unique<BlockFma>(kernel);
  if (family == Family::Fma) return std::make_unique<Fma>(kernel);
  if (family == Family::Dot) return std::make_unique<Dot>(kernel);
  if (family == Family::Mma) return std::make_unique<NvidiaMatrixUnit>(kernel);
  return std::make_unique<AmdMatrixUnit>(kernel);
}

}  // namespace kiln::lowering
