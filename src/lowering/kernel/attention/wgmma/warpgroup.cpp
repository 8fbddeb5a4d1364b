#include "lowering/kernel/attention/wgmma/warpgroup.hpp"

namespace kiln::lowering::attention {

Values Warpgroup::RegistersOf(const Accumulators& sums) const {
  Values registers;
  for (const Value tile : sums) registers = Joined(std::move(registers), ir_.Elements(tile));
  return registers;
}

Accumulators Warpgroup::FromRegisters(const Values& registers) const {
  const int in_tile = spec_.instruction.AccumulatorsPerLane();
  Accumulators sums;
  for (auto first = registers.begin(); first != registers.end(); first += in_tile)
    sums.push_back(ir_.FromElements({first, first + in_tile}));
  return sums;
}

Accumulators Warpgroup::Multiply(const Operand& own, const Operand& streamed) const {
  const auto from = [](const Operand& operand, int column) -> Hopper::Matrix {
    const int chunks = column / PanelledTile::kColumns * operand.tile.PanelBytes() / kChunkBytes +
                       column % PanelledTile::kColumns / PanelledTile::kColumnsInChunk;
    return {operand.address / kChunkBytes + chunks, PanelledTile::kLineBytes, true, 0};
  };
  hopper_.WgmmaFence();
  Values registers =
      hopper_.WgmmaMmaAsync(spec_.step / 2, from(own, 0), from(streamed, 0), {type_, type_});
  const int width = workgroup_.Access(own.tile.tensor).width;
  for (int column = WgmmaLayout::kDepth; column < width; column += WgmmaLayout::kDepth)
    hopper_.WgmmaMmaAsync(registers, from(own, column), from(streamed, column), {type_, type_});
  hopper_.WgmmaCommitGroup();
  return FromRegisters(registers);
}

Accumulators Warpgroup::Accumulate(Values weights, const Operand& streamed,
                                   const Accumulators& sums) const {
  constexpr int kWordsInOperand = 4;
  const PanelledTile& tile = streamed.tile;
  Int address = streamed.address;
  if (!tile.is_slice) {
    const int panels_in_slice = tile.result_columns / PanelledTile::kColumns;
    address = address + workgroup_.slice * (panels_in_slice * tile.PanelBytes());
  }
  for (Value& word : weights) word = ir_.Element(word, 0);
  Values registers = RegistersOf(sums);
  hopper_.Pin(weights);
  hopper_.Pin(registers);
  hopper_.WgmmaFence();
  auto words = weights.begin();
  for (int row = 0; row < tile.rows; row += WgmmaLayout::kDepth, words += kWordsInOperand) {
    const Hopper::Matrix rows{address / kChunkBytes + row * PanelledTile::kLineBytes / kChunkBytes,
                              PanelledTile::kLineBytes, false, tile.PanelBytes()};
    hopper_.WgmmaMmaAsync(registers, Values(words, words + kWordsInOperand), rows, {type_, type_});
  }
  hopper_.WgmmaCommitGroup();
  return FromRegisters(registers);
}

Accumulators Warpgroup::Wait(int pending, const Accumulators& sums) const {
  Values registers = RegistersOf(sums);
  hopper_.WgmmaWaitGroup(pending, registers);
  return FromRegisters(registers);
}

Values Warpgroup::Transposed(Values words) const {
  for (const int apart : {1, 2}) {
    const Int is_lower = (group_ & group_.Like(apart)) == group_.Like(0);
    for (const int low : {0, 3 - apart}) {
      Value& first = words[low];
      Value& second = words[low + apart];
      const Value other = machine_.Shuffle(ir_.Select(is_lower, second, first), {.flipped = apart});
      first = ir_.Select(is_lower, first, other);
      second = ir_.Select(is_lower, other, second);
    }
  }
  return words;
}

// A lane has only one word of each 16 bytes, so lanes trade until each has all four.
void Warpgroup::StoreRow(Tensor tensor, Int row, const Reals& elements,
                         std::optional<Int> split) const {
  const AttentionAccess& access = workgroup_.Access(tensor);
  const int chunk = layout_.Depth();
  if (access.vector != chunk) return OwnRows::StoreRow(tensor, row, elements, split);

  const int columns = static_cast<int>(elements.size()) * layout_.groups;
  Values words =
      ir_.Elements(machine_.RoundToWords(ir_, ir_.FromElements(ValuesOf(elements)), type_));
  words.resize(RoundUp(std::ssize(words), layout_.groups), words.back());
  Values chunks;
  for (auto first = words.begin(); first != words.end(); first += layout_.groups)
    chunks.push_back(ir_.FromElements(Transposed({first, first + layout_.groups})));

  ir_.If(row < workgroup_.own_extent, [&] {
    const Value start = workgroup_.RowAddress(tensor, row, split);
    const int in_turn = layout_.groups * chunk;
    for (int first = 0; const Value whole : chunks) {
      const Int column = workgroup_.slice * columns + group_ * chunk + first;
      first += in_turn;
      const bool may_overrun = (spec_.slices - 1) * columns + first > access.width;
      ir_.If(may_overrun ? column < column.Like(access.width) : ir_.Constant(1, 1), [&] {
        ir_.Store(whole, workgroup_.ColumnAddress(tensor, start, column), kChunkBytes);
      });
    }
  });
}

}  // namespace kiln::lowering::attention
