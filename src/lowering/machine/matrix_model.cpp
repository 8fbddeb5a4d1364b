#include "lowering/machine/matrix_model.hpp"

#include "lowering/ir/float8.hpp"
#include "problem/quantization.hpp"

namespace kiln::lowering {
namespace {

enum class Layout { Mfma16, Mfma32, Rdna3, Rdna4, Mma };

Layout LayoutOf(const Instruction& instruction) {
  if (instruction.family == Family::Mfma)
    return instruction.m == 16 ? Layout::Mfma16 : Layout::Mfma32;
  if (instruction.family == Family::Mma) return Layout::Mma;
  return instruction.k_groups == 1 ? Layout::Rdna3 : Layout::Rdna4;
}

// NVIDIA's is m16n8k16, twice over.
Int RowOfElement(Layout layout, int m, Int lane, int element) {
  return layout == Layout::Mma ? lane / 4 + element / 2 % 2 * 8 : lane % m;
}

Int ColumnOfAccumulator(Layout layout, int n, Int lane, int index) {
  return layout == Layout::Mma ? lane % 4 * 2 + (index / 4 * 8 + index % 2) : lane % n;
}

Int DepthOfElement(Layout layout, int k, Int lane, int element) {
  switch (layout) {
    case Layout::Mfma16:
      if (k == 128) return lane / 16 * 16 + (element / 16 * 64 + element % 16);
      return lane / 16 * (k / 4) + element;
    case Layout::Mfma32:
      return lane / 32 * (k / 2) + element;
    case Layout::Rdna3:
      return lane.Like(element);
    case Layout::Mma:
      return lane % 4 * 2 + (element / 4 * 8 + element % 2);
    default:
      return lane / 16 * 4 + (8 * (element / 4) + element % 4);
  }
}

Int RowOfAccumulator(Layout layout, Int lane, int index) {
  switch (layout) {
    case Layout::Mfma16:
      return lane / 16 * 4 + index;
    case Layout::Mfma32:
      return lane / 32 * 4 + (8 * (index / 4) + index % 4);
    case Layout::Rdna3:
      return lane / 16 + 2 * index;
    case Layout::Mma:
      return lane / 4 + index / 2 % 2 * 8;
    default:
      return lane / 16 * 8 + index;
  }
}

}  // namespace

// Both operands for each wave; on RDNA 3, for each half of a wave.
int MatrixModel::ScratchBytes(const KernelSpec& spec) {
  const Instruction& instruction = spec.instruction();
  return spec.threads / 16 * 2 * instruction.m * instruction.k * 4;
}

Value MatrixModel::Issue(Value a, Value b, Value accumulators, const Values& scales) const {
  const Instruction& instruction = spec.instruction();
  const Layout layout = LayoutOf(instruction);
  const Int lane = thread % instruction.wave_size;
  const Int copy = thread / (layout == Layout::Rdna3 ? 16 : instruction.wave_size);
  const auto cell = [&](IndexMap operand, Int row, Int k) {
    return ir.Advance(scratch, ((copy * 2 + operand) * instruction.m + row) * instruction.k + k, 4);
  };

  for (const auto& [operand, fragment] : {std::pair(A, a), std::pair(B, b)}) {
    const DataType type = spec.InstructionTypes()[operand];
    const int count = Ir::CountOf(fragment);
    const Value wide = ir.Widen(ir.Bitcast(fragment, ir.BitsOf(type, count)), type);
    for (int element = 0; element < count; ++element) {
      const Int row = RowOfElement(layout, instruction.m, lane, element);
      ir.Store(ir.Element(wide, element),
               cell(operand, row, DepthOfElement(layout, instruction.k, lane, element)), 4);
    }
  }
  barrier();
  if (!scales.empty()) {
    for (const IndexMap operand : {A, B}) {
      const Value block = cell(operand, lane % 16, lane / 16 * kMxBlock);
      const Value scale = DecodeE8M0(ir, Int(ir, scales[operand]).As(8).value());
      const Value terms = ir.Load(ir.VectorOf(DataType::F32, kMxBlock), block, 4);
      ir.Store(ir.Multiply(terms, ir.Broadcast(scale, kMxBlock)), block, 4);
    }
    barrier();
  }
  const Type number = ir.Element(accumulators, 0).getType();
  accumulators =
      ir.Loop(ir.Constant(instruction.k), {accumulators}, [&](Int k, const Values& carried) {
        Values rows;
        Values columns;
        for (int index = 0; index < Ir::CountOf(accumulators); ++index) {
          rows.push_back(ir.Load(number, cell(A, RowOfAccumulator(layout, lane, index), k), 4));
          const Int column = ColumnOfAccumulator(layout, instruction.n, lane, index);
          columns.push_back(ir.Load(number, cell(B, column, k), 4));
        }
        return Values{ir.MultiplyAdd(ir.FromElements(rows), ir.FromElements(columns), carried[0])};
      })[0];
  barrier();
  return accumulators;
}

}  // namespace kiln::lowering
