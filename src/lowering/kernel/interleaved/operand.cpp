#include "lowering/kernel/interleaved/operand.hpp"

namespace kiln::lowering {

OperandPath::OperandPath(const Kernel& kernel, IndexMap operand, const Kernel::Tile& tile,
                         Int first_step)
    : kernel_(kernel),
      ir_(kernel.ir),
      memory_(kernel.machine.amd_memory()),
      operand_(operand),
      pipeline_(kernel.spec.As<InterleavedPipeline>()),
      tile_(pipeline_.operands[operand]),
      addresses_(kernel, operand, tile, first_step),
      lds_(kernel.machine.Lds()),
      first_stage_(StageStart(0)),
      wave_(memory_.WaveIndex()) {
  const Int thread = kernel.machine.ThreadIndex();
  const Instruction& instruction = pipeline_.instruction;
  own_write_ = tile_.ByteAddress(tile_.WriteOrigin(thread));
  auto read = tile_.ReadOrigin(instruction, thread % instruction.wave_size);
  const Int wave = thread / instruction.wave_size;
  read.row = read.row +
             (operand == A ? wave / pipeline_.waves_n : wave % pipeline_.waves_n) * instruction.m;
  own_read_ = tile_.ByteAddress(read);
  // LLVM would add the start to each read's offset, and hold those past 16 bits in registers.
  if (BytesBefore() > 0 && BytesBefore() + tile_.Bytes() * pipeline_.stages > 1 << 16)
    first_stage_ = ir_.Advance(lds_, memory_.OpaqueConstant(BytesBefore()));
}

// An operand's stages lie together, so that an instruction's 16-bit offset reaches further.
int OperandPath::BytesBefore() const {
  return operand_ == A ? 0 : pipeline_.operands[A].Bytes() * pipeline_.stages;
}

Value OperandPath::StageStart(int stage) const {
  return ir_.Advance(lds_, ir_.Constant(BytesBefore() + stage * tile_.Bytes()));
}

Value OperandPath::Address(int stage, Int own, OperandTile::Position<int> move) const {
  constexpr int kPermutedBits = (OperandTile::kLine - 1) * kChunkBytes;
  const int bits = tile_.ByteAddress(move);
  return ir_.Advance(ir_.Advance(first_stage_, own ^ (bits & kPermutedBits)),
                     own.Like((bits & ~kPermutedBits) + stage * tile_.Bytes()));
}

Value OperandPath::Load(const TileAddresses::Source& source) const {
  if (tile_.transposition != Transposition::OnLoad)
    return memory_.BufferLoad(ir_.BitsOf(DataType::I32, 4), source.buffer, source.lane_offset);

  // This one has no range check. A step that is not wanted is never multiplied, so any chunk does.
  const auto& [base, scalar_offset, is_wanted] = source.buffer;
  const Value start = ir_.Displace(base, scalar_offset.As(64), 1);
  if (source.is_valid.AsConstant()) {
    const Int offset = ir_.Select(is_wanted, source.lane_offset, ir_.Constant(0));
    return memory_.GlobalLoadTransposed(
        ir_.Displace(ir_.Select(is_wanted, start, kernel_.Pointer(operand_)), offset.As(64), 1));
  }
  return memory_.GlobalLoadTransposed(ir_.Select(source.is_valid & is_wanted,
                                                 ir_.Displace(start, source.lane_offset.As(64), 1),
                                                 kernel_.machine.zeros()));
}

void OperandPath::Write(int piece, int write, std::span<const Value> loads) const {
  Value run = loads.front();
  if (tile_.transposition == Transposition::InRegisters) {
    Values words;
    for (const Value load : loads)
      words.push_back(ir_.Element(load, write * tile_.element_bytes / 4));
    if (tile_.element_bytes == 2) {
      for (std::size_t pair = 0; pair < loads.size() / 2; ++pair)
        words[pair] = kernel_.machine.PackHalves(kernel_.ir, words[2 * pair], words[2 * pair + 1],
                                                 write % 2 == 1);
      words.resize(loads.size() / 2);
    }
    run = ir_.FromElements(words);
  }
  const auto [row, k] = tile_.WriteOrigin(piece * kernel_.spec.threads);
  ir_.Store(run, Address(0, own_write_, {row + write, k}),
            kChunkBytes * tile_.loads_in_piece / tile_.WritesInPiece());
}

void OperandPath::LoadToLds(int load, const TileAddresses::Source& source, int stage) const {
  const Int first_piece = wave_ * pipeline_.instruction.wave_size + load * kernel_.spec.threads;
  memory_.BufferLoadToLds(source.buffer, source.lane_offset,
                          ir_.Advance(StageStart(stage), first_piece, kChunkBytes));
}

Values OperandPath::Read(int stage, int tile, int k) const {
  const int row = tile * pipeline_.Waves(operand_) * pipeline_.instruction.m;
  if (tile_.transposition == Transposition::OnRead) {
    Values words;
    for (const int half : {0, 4})
      std::ranges::move(
          ir_.Elements(memory_.ReadLdsTransposed(Address(stage, own_read_, {row, k + half}))),
          std::back_inserter(words));
    return {ir_.FromElements(words)};
  }
  Values chunks;
  const int chunk_step = pipeline_.instruction.k_groups * tile_.Vector();
  for (int chunk = 0; chunk < pipeline_.instruction.ChunksPerLane(kernel_.spec.TypeOf(A)); ++chunk)
    chunks.push_back(memory_.ReadLds(Address(stage, own_read_, {row, k + chunk * chunk_step})));
  return chunks;
}

}  // namespace kiln::lowering
