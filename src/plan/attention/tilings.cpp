#include "plan/attention/tilings.hpp"

#include "plan/attention/wgmma.hpp"
#include "support/sort.hpp"

#include <fmt/format.h>

#include <bit>
#include <optional>

namespace kiln {
namespace {

/// Each of these leaves room for a second workgroup, or a second wave on a SIMD.
constexpr int kAttentionLdsBytes = 64 * 1024;
constexpr int kAttentionRegisters = 256;
/// More would leave a short sequence too few workgroups, and a causal one too coarse a diagonal.
constexpr int kUsualOwnRows = 128;

std::vector<Instruction> AttentionInstructions(const Target& target, DataType type,
                                               bool allows_matrix_instructions) {
  // A lane has whole rows there, since passing values between lanes is slow.
  if (target.backend() == Backend::Host) return {{.m = 1, .n = 32, .wave_size = 32}};
  std::vector<Instruction> instructions;
  for (Instruction instruction : InstructionsFor(target, type, false)) {
    if (instruction.IsPlain()) {
      constexpr int kGroups = 4;
      instruction.m = kGroups;
      instruction.n = instruction.wave_size / kGroups;
      if (instructions.empty()) instructions.push_back(instruction);
    } else if (allows_matrix_instructions &&
               std::ranges::count(instructions, instruction.m, &Instruction::m) == 0) {
      instructions.push_back(instruction);
    }
  }
  return instructions;
}

/// The tensors that a step streams, and whether each is transposed.
std::vector<std::pair<AttentionTensor, bool>> StreamsOf(AttentionPass pass) {
  using enum AttentionTensor;
  if (pass == AttentionPass::Forward) return {{K, false}, {V, true}};
  if (pass == AttentionPass::Dq) return {{K, false}, {V, false}, {K, true}};
  if (pass == AttentionPass::Dk) return {{Q, false}, {Dy, false}, {Q, true}};
  if (pass == AttentionPass::Dv) return {{Q, false}, {Dy, true}};
  return {{Q, false}, {Dy, true}, {Dy, false}, {Q, true}};
}

void ChooseTiles(AttentionKernel& kernel) {
  const FragmentLayout layout = kernel.Layout();
  kernel.tiles.clear();
  for (const auto& [tensor, is_transposed] : StreamsOf(kernel.pass)) {
    const auto width = CeilDiv(kernel.tensors.at(tensor).width, is_transposed ? kernel.slices : 1);
    StreamedTile tile{
        is_transposed, kernel.step,
        static_cast<int>(RoundUp(width, is_transposed ? layout.Granule() : layout.Depth()))};
    if (is_transposed) {
      // As many rows as leave every thread a piece, and enough to write whole words.
      const unsigned share = tile.step * tile.columns / layout.chunk / ThreadsOf(kernel);
      tile.piece_rows =
          std::clamp(static_cast<int>(std::bit_floor(share)), layout.chunk / 4, layout.chunk);
    }
    tile.AvoidConflicts(layout);
    kernel.tiles.emplace_back(tensor, tile);
  }
}

/// Gives the bytes in all. A tile needs one barrier if it is apart from those before and after it.
int PlaceTiles(AttentionKernel& kernel, int most_bytes) {
  const int element_bytes = kChunkBytes / kernel.Layout().chunk;
  const std::size_t count = kernel.tiles.size();
  int total = 0;
  for (const std::size_t buffers : {count % 2 == 0 ? 2 : count, std::size_t{1}}) {
    total = 0;
    for (std::size_t buffer = 0; buffer < buffers; ++buffer) {
      const int offset = total;
      for (std::size_t index = buffer; index < count; index += buffers) {
        StreamedTile& tile = kernel.tiles[index].second;
        tile.offset_bytes = offset;
        total = std::max(total, offset + tile.step * tile.columns * element_bytes);
      }
    }
    if (total <= most_bytes) break;
  }
  return total;
}

/// For one Depth of a row, as the instruction takes it. Plain FMA first widens 16-bit elements.
int OperandRegisters(const AttentionKernel& kernel) {
  const FragmentLayout layout = kernel.Layout();
  return layout.Copies() * (kernel.instruction.family == Family::Fma ? layout.chunk : 4);
}

/// For the tile that is on its way, and the addresses of all.
int FetchRegisters(const AttentionKernel& kernel) {
  const int chunk = kernel.Layout().chunk;
  int in_flight = 0;
  int addresses = 0;
  for (const auto& [tensor, tile] : kernel.tiles) {
    const int loads = chunk / kernel.tensors.at(tensor).vector;
    const int pieces = static_cast<int>(CeilDiv(tile.PieceCount(chunk), ThreadsOf(kernel)));
    in_flight = std::max(in_flight, pieces * tile.piece_rows * (loads == 1 ? 7 : 4 + 2 * loads));
    // A thread's pieces then lie in different columns, and share no address.
    if (ThreadsOf(kernel) % (tile.columns / chunk) != 0) addresses += 3 * pieces;
  }
  return in_flight + addresses;
}

/// Fitted to what LLVM 22 allocates, so that no head up to 128 spills.
int EstimateRegisters(const AttentionKernel& kernel) {
  constexpr int kForAddressesAndLoops = 56;
  const FragmentLayout layout = kernel.Layout();
  const int rows = kernel.own_tiles * layout.rows_in_lane;
  const int operand = OperandRegisters(kernel);
  const bool is_reloaded = kernel.residence == Residence::Reloaded;

  int in_row = 4;  // Its statistics and its window.
  for (const auto& [tensor, tile] : kernel.tiles) {
    if (tile.is_transposed) {
      in_row += tile.columns / layout.groups;
    } else if (!is_reloaded) {
      in_row +=
          tile.columns / layout.Depth() * (kernel.residence == Residence::Shared ? 4 : operand);
    }
  }
  if (is_reloaded || kernel.instruction.IsPlain()) in_row += operand;
  // In halves of a register for each score, since the rounded ones take only that.
  const int halves =
      (kernel.pass == AttentionPass::Forward ? 3 : 4) + 4 * kernel.CountScoreTensors();
  in_row += kernel.ScoresInLane() * halves / 2;
  const int statistics = kernel.OwnsKeys() ? kernel.ScoresInLane() : 0;
  return kForAddressesAndLoops + rows * in_row + FetchRegisters(kernel) + statistics + 2 * operand;
}

/// Multiplications, each dearer by the work that it shares with too few others.
double EstimateCost(const AttentionKernel& kernel) {
  constexpr double kSoftmaxColumns = 64;
  const double step = kernel.step;
  const double own_rows = std::min(kernel.OwnRows(), kUsualOwnRows);
  const double lds_reads = 8.0 / (kernel.own_tiles * kernel.instruction.n);
  const double staging = 32 / own_rows + 8 / step;
  const bool passes_round =
      kernel.residence == Residence::Shared && kernel.Layout().needs_all_chunks;
  const double own_operand = (kernel.residence == Residence::Reloaded ? 64
                              : passes_round                          ? 8
                                                                      : 0) /
                             step;
  double cost = kSoftmaxColumns;
  for (const auto& [tensor, tile] : kernel.tiles)
    cost += tile.columns * (1 + lds_reads + staging + (tile.is_transposed ? 0 : own_operand));
  // The larger instruction draws more power for the same work.
  const double dislike =
      (kernel.OwnRows() > kUsualOwnRows ? 1.25 : 1) * (kernel.instruction.m > 16 ? 1.25 : 1);
  return cost * kernel.slices * dislike;
}

/// With as few slices as will fit, and then the nearest residence.
std::optional<AttentionTiling> Fit(AttentionKernel kernel, const Target& target,
                                   int most_registers) {
  const int most_lds =
      std::min<int>(kAttentionLdsBytes, static_cast<int>(target.limits().lds_bytes));
  const bool is_host = target.backend() == Backend::Host;
  std::optional<AttentionTiling> best;
  for (const int slices : {1, 2, 3, 4, 6, 8, 16}) {
    kernel.slices = slices;
    ChooseTiles(kernel);
    const int lds_bytes = PlaceTiles(kernel, most_lds);
    for (const Residence residence :
         {Residence::AsOperands, Residence::Shared, Residence::Reloaded}) {
      kernel.residence = is_host ? Residence::Reloaded : residence;
      if (lds_bytes > most_lds || EstimateRegisters(kernel) > most_registers) continue;
      const double cost = EstimateCost(kernel);
      if (!best || cost < best->cost) best = {kernel, lds_bytes, cost};
      break;
    }
    if (kernel.pass == AttentionPass::DkAndDv ||
        (best && best->kernel.residence != Residence::Reloaded))
      break;
  }
  return best;
}

void AddTilings(AttentionKernel kernel, const Target& target, int most_registers,
                std::vector<AttentionTiling>& tilings) {
  const bool is_host = target.backend() == Backend::Host;
  const int granule = kernel.Layout().Granule();
  // Without matrix instructions, a longer step is only longer code.
  const int longest_step = kernel.instruction.IsPlain() ? granule : 128;
  for (const int waves : is_host ? std::vector{1, 2} : std::vector{4, 8}) {
    kernel.waves = waves;
    for (kernel.own_tiles = 1; kernel.own_tiles <= (is_host ? 1 : 4); kernel.own_tiles *= 2) {
      for (kernel.step = granule; kernel.step <= longest_step; kernel.step *= 2) {
        if (auto tiling = Fit(kernel, target, most_registers))
          tilings.push_back(std::move(*tiling));
      }
    }
  }
}

}  // namespace

std::string AttentionTiling::Name() const {
  const int columns = kernel.IsWgmma() ? WgmmaLayout(kernel).MainResultColumns()
                                       : kernel.tiles.back().second.columns;
  std::string name = fmt::format("{},tile={}x{}x{},waves={}", kernel.instruction.Name(),
                                 kernel.OwnRows(), kernel.step, columns, kernel.waves);
  if (!kernel.IsWgmma()) return name;
  return name +
         fmt::format(",stages={},per_cu={}", kernel.wgmma.stages, kernel.wgmma.workgroups_per_cu);
}

std::vector<AttentionTiling> TilingsOf(AttentionKernel start, const Target& target,
                                       bool allows_matrix_instructions) {
  const std::vector<Instruction> instructions = AttentionInstructions(
      target, start.tensors.at(AttentionTensor::Q).type, allows_matrix_instructions);
  // The host spills cheaply, so there the limit only keeps the code short.
  const int registers = kAttentionRegisters * (target.backend() == Backend::Host ? 2 : 1);
  std::vector<AttentionTiling> tilings;
  // The widest heads with the narrowest loads may have to spill.
  for (const int most_registers : {registers, 4 * registers}) {
    for (const Instruction& instruction : instructions) {
      start.instruction = instruction;
      AddTilings(start, target, most_registers, tilings);
    }
    if (!tilings.empty() || start.pass == AttentionPass::DkAndDv) break;
  }
  if (allows_matrix_instructions)
    std::ranges::copy(WgmmaTilingsOf(start, target), std::back_inserter(tilings));
  StableSortBy(tilings, &AttentionTiling::cost);
  return tilings;
}

}  // namespace kiln
