#include "lowering/kernel/attention/wave.hpp"

#include <deque>

namespace kiln::lowering::attention {

Values Wave::AsOperands(const Values& chunks) const {
  if (layout_.Copies() == 1) return chunks;
  Values all;
  for (const Value chunk : chunks) {
    for (int group = 0; group < layout_.groups; ++group) {
      Values words = ir_.Elements(chunk);
      for (Value& word : words)
        word = machine_.Shuffle(word, {(layout_.groups - 1) * LaneStride(), group * LaneStride()});
      all.push_back(ir_.FromElements(words));
    }
  }
  return all;
}

Wave::OwnOperand Wave::Load(Tensor tensor) const {
  OwnOperand own{tensor, {}};
  if (spec_.residence == Residence::Reloaded) return own;
  for (int depth = 0; depth < CeilDiv(workgroup_.Access(tensor).width, layout_.Depth()); ++depth) {
    const Values chunks = LoadChunks(tensor, ir_.Constant(depth));
    own.chunks.push_back(spec_.residence == Residence::AsOperands ? AsOperands(chunks) : chunks);
  }
  return own;
}

// Each address is a constant from one of a few that a lane keeps in registers.
Values Wave::ReadLds(const StreamedTile& tile, int first_row, Int depth_index) const {
  const Int lane_row = spec_.instruction.IsPlain() ? group_ : row_in_tile_;
  const Int lane_chunk = layout_.needs_all_chunks ? group_.Like(0) : group_;
  Values chunks;
  for (int index = 0; index < layout_.rows_in_lane; ++index) {
    const Int row = ir_.Constant(first_row + index * layout_.side / 2);
    for (int group = 0; group < layout_.Copies(); ++group) {
      const Int chunk = depth_index * layout_.groups + group;
      const Int bank = tile.Bank(lane_row, lane_chunk) ^ tile.Bank(row, chunk);
      const Value base =
          ir_.Advance(machine_.Lds(), tile.Line(lane_row, lane_chunk) + bank, kChunkBytes);
      const Value address =
          ir_.Advance(base, tile.Line(row, chunk) * kChunkBytes + tile.offset_bytes);
      chunks.push_back(ir_.Load(ir_.BitsOf(DataType::I32, 4), address, kChunkBytes));
    }
  }
  return chunks;
}

Value Wave::IssuePlain(const Values& streamed, const Values& own, Value sums) const {
  Value sum = ir_.Element(sums, 0);
  for (std::size_t chunk = 0; chunk < own.size(); ++chunk) {
    for (int word = 0; word < 4; ++word) {
      const Value a = ir_.Element(streamed[chunk], word);
      const Value b = ir_.Element(own[chunk], word);
      sum = spec_.instruction.family == Family::Dot
                ? machine_.AddDotProduct(ir_, type_, a, b, sum)
                : machine_.Machine::AddDotProduct(ir_, type_, a, b, sum);
    }
  }
  return ir_.FromElements({sum});
}

// The order of k is free so long as both operands agree on it.
Value Wave::Issue(const Values& streamed, const Values& own, Value sums) const {
  const Instruction& instruction = spec_.instruction;
  if (instruction.IsPlain()) return IssuePlain(streamed, own, sums);
  const bool is_mma = instruction.family == Family::Mma;
  const int elements = instruction.k / instruction.k_groups;
  const int word_count = elements * BytesOf(type_) / 4;
  const auto operand = [&](const Values& chunks, int first) {
    Values words;
    // NVIDIA's registers alternate between the lane's two rows.
    for (int word = first; word < first + word_count; ++word) {
      words.push_back(is_mma ? ir_.Element(chunks[word % 2], word / 2)
                             : ir_.Element(chunks[word / 4], word % 4));
    }
    return ir_.Bitcast(ir_.FromElements(words), ir_.VectorOf(type_, elements));
  };
  for (int first = 0; first < 4 * std::ssize(own); first += word_count) {
    const Value a = operand(is_mma ? own : streamed, first);
    const Value b = operand(is_mma ? streamed : own, first);
    sums = machine_.IssueMatrixInstruction(a, b, sums);
  }
  return sums;
}

// Reads of LDS stay a fixed distance ahead. Left to itself, LLVM either waits for each one in turn
// or starts so many that it spills.
Accumulators Wave::MultiplyDepths(llvm::function_ref<Values(int)> own_at, const StreamedTile& tile,
                                  Int first_depth, int depths, Accumulators sums) const {
  const int row_tiles = tile.Rows() / layout_.side;
  std::deque<Values> ahead;
  Values own;
  for (int index = 0, read = 0; index < depths * row_tiles; ++index) {
    for (; read < std::min(index + 1 + layout_.ReadsAhead(), depths * row_tiles); ++read)
      ahead.push_back(
          ReadLds(tile, read % row_tiles * layout_.side, first_depth + read / row_tiles));
    machine_.SchedBarrier();
    if (index % row_tiles == 0) own = own_at(index / row_tiles);
    const auto in_tile = std::ssize(own) / spec_.own_tiles;
    auto sum = sums.begin() + index % row_tiles * spec_.own_tiles;
    for (auto first = own.begin(); first != own.end(); first += in_tile, ++sum)
      *sum = Issue(ahead.front(), {first, first + in_tile}, *sum);
    ahead.pop_front();
    machine_.SchedBarrier();
  }
  // Or the products might sink past the next branch, with all their operands held in registers.
  for (const Value sum : sums) machine_.Finish(sum);
  return sums;
}

Rows Wave::Multiply(const OwnOperand& own, const StreamedTile& tile) const {
  const int depths = tile.columns / layout_.Depth();
  const bool is_reloaded = spec_.residence == Residence::Reloaded;
  if (is_reloaded && spec_.instruction.IsPlain()) {
    // Unrolled, this would be tens of thousands of instructions.
    return RowsOf(
        ir_.Loop(ir_.Constant(depths), Zeros(tile.Rows()), [&](Int depth, const Values& sums) {
          const Values chunks = LoadChunks(own.tensor, depth);
          return MultiplyDepths([&](int) { return AsOperands(chunks); }, tile, depth, 1, sums);
        }));
  }
  std::vector<Values> chunks = own.chunks;
  const auto own_at = [&](int depth) {
    while (std::ssize(chunks) < std::min(depth + 1 + kReloadsAhead, depths))
      chunks.push_back(LoadChunks(own.tensor, ir_.Constant(std::ssize(chunks))));
    return spec_.residence == Residence::AsOperands ? chunks[depth] : AsOperands(chunks[depth]);
  };
  return RowsOf(MultiplyDepths(own_at, tile, ir_.Constant(0), depths, Zeros(tile.Rows())));
}

Accumulators Wave::Accumulate(const Values& weights, const StreamedTile& tile,
                              Accumulators sums) const {
  const auto own_at = [&](int depth) {
    const auto first = weights.begin() + depth * std::ssize(own_rows_);
    return AsOperands({first, first + std::ssize(own_rows_)});
  };
  return MultiplyDepths(own_at, tile, ir_.Constant(0), tile.step / layout_.Depth(),
                        std::move(sums));
}

}  // namespace kiln::lowering::attention
