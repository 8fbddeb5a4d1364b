#pragma once

// What a kernel's assembly and LDS layout show, with no card to run it on.

#include "plan/kernel_spec.hpp"
#include "support/text.hpp"

#include <map>
#include <set>
#include <span>

namespace kiln::bench {

/// The instructions of one step of k.
struct MainLoop {
  static MainLoop In(std::string_view assembly) {
    std::vector<std::string_view> lines;
    std::map<std::string_view, std::size_t> labels;
    for (std::string_view line : Split(assembly, '\n')) {
      line = Trim(line.substr(0, line.find(';')));
      if (line.ends_with(':')) labels[line.substr(0, line.size() - 1)] = lines.size();
      if (line.empty() || line.starts_with('.')) continue;
      lines.push_back(line);
      const auto target = labels.find(line.substr(line.find(' ') + 1));
      if (target == labels.end()) continue;
      MainLoop loop;
      for (const std::string_view each : std::span(lines).subspan(target->second)) loop.Count(each);
      if (loop.matrix > 0) return loop;
    }
    return {};
  }

  void Count(std::string_view line) {
    const std::string_view name = line.substr(0, line.find(' '));
    const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
    if (has("v_mfma") || has("v_wmma")) {
      matrix_name = name;
      ++matrix;
      if (follows_memory) ++matrix_after_memory;
      follows_memory = false;
    } else if (has("global_load") || has("buffer_load")) {
      ++(has("dwordx4") || has("b128") ? wide_loads : narrow_loads);
      follows_memory = true;
    } else if (name.starts_with("ds_")) {
      ++(has("read") || has("load") ? lds_reads : lds_writes);
      follows_memory = true;
    } else if (name == "s_nop" || name == "s_delay_alu" || name == "s_clause" ||
               name == "s_setprio" || has("s_barrier")) {
      return;
    } else if (name.starts_with("s_wait")) {
      if (line.find("vmcnt(0)") != std::string::npos || line.ends_with("loadcnt 0x0")) ++full_waits;
    } else {
      ++(name.starts_with("v_") ? other_vector : scalar);
    }
    // A multiplier and a shift are a division too.
    if (has("_rcp_") || has("_div_") || has("v_mul_hi_")) ++divisions;
  }

  std::string matrix_name;
  int matrix = 0, matrix_after_memory = 0, full_waits = 0, wide_loads = 0, narrow_loads = 0;
  int lds_reads = 0, lds_writes = 0, other_vector = 0, scalar = 0, divisions = 0;
  bool follows_memory = false;
};

/// Which lanes of a 16-byte read LDS serves together. AMD does not document it; these are the sets
/// that published measurements of an MI300X, MI350X, W7900 and RX 9070 XT found.
inline int ReadPhaseOf(int lane, const Architecture& architecture, const Instruction& instruction) {
  const int quad = lane % 32 / 4;
  if (instruction.family == Family::Wmma && instruction.k_groups > 1) return lane / 8;
  constexpr std::array kWith32Banks{0, 1, 2, 3, 1, 0, 3, 2};
  constexpr std::array kWith64Banks{0, 1, 1, 0, 1, 0, 0, 1};
  return lane / 32 * 4 +
         (architecture.compute_unit.lds_banks == 64 ? kWith64Banks : kWith32Banks).at(quad);
}

/// The most words that the lanes of one phase ask one bank for. 1 means no conflict.
inline int WorstConflict(int wave_size, int width, int banks, const auto& phase_of,
                         const auto& address_of) {
  std::map<std::pair<int, int>, std::set<int>> asked;
  std::size_t worst = 1;
  for (int lane = 0; lane < wave_size; ++lane) {
    for (int word = address_of(lane) / 4; word * 4 < address_of(lane) + width; ++word) {
      std::set<int>& words = asked[{phase_of(lane), word % banks}];
      words.insert(word);
      worst = std::max(worst, words.size());
    }
  }
  return static_cast<int>(worst);
}

inline int WorstConflict(const TiledPipeline& tiled, DataType type,
                         const Architecture& architecture) {
  const Instruction& instruction = tiled.instruction;
  const int in_lane = instruction.Depth(type) / instruction.k_groups;
  int worst = 1;
  for (const Staging& staging : tiled.operands) {
    for (int row = 0; row < staging.rows; row += instruction.m) {
      for (int k = 0; k < staging.depth; k += staging.ChunkElements()) {
        if (k % instruction.Depth(type) >= in_lane) continue;
        worst = std::max(worst,
                         WorstConflict(
                             instruction.wave_size, kChunkBytes,
                             static_cast<int>(architecture.compute_unit.lds_banks),
                             [&](int lane) { return ReadPhaseOf(lane, architecture, instruction); },
                             [&](int lane) {
                               return staging.ByteAddress<int>(
                                   {row + lane % instruction.m,
                                    k + lane / instruction.m % instruction.k_groups * in_lane});
                             }));
      }
    }
  }
  return worst;
}

/// Of reads, and of writes, which LDS serves 128 bytes of neighbouring lanes at a time.
inline int WorstConflict(const InterleavedPipeline& pipeline, DataType type,
                         const Architecture& architecture) {
  const Instruction& instruction = pipeline.instruction;
  const auto banks = static_cast<int>(architecture.compute_unit.lds_banks);
  int worst = 1;
  for (const OperandTile& tile : pipeline.operands) {
    const bool transposes = tile.transposition == Transposition::OnRead;
    for (int row = 0; row < tile.rows; row += instruction.m) {
      for (int k = 0; k < tile.depth; k += instruction.Depth(type)) {
        worst = std::max(worst, WorstConflict(
                                    instruction.wave_size, transposes ? 8 : kChunkBytes, banks,
                                    [&](int lane) {
                                      return transposes
                                                 ? lane / 32
                                                 : ReadPhaseOf(lane, architecture, instruction);
                                    },
                                    [&](int lane) {
                                      const auto own = tile.ReadOrigin(instruction, lane);
                                      return tile.ByteAddress<int>({row + own.row, k + own.k});
                                    }));
      }
    }
    const int width = tile.transposition == Transposition::InRegisters
                          ? tile.loads_in_piece * tile.element_bytes
                          : kChunkBytes;
    for (int first = 0; first < tile.PieceCount() && !tile.is_direct;
         first += instruction.wave_size) {
      worst = std::max(
          worst,
          WorstConflict(
              instruction.wave_size, width, banks, [&](int lane) { return lane * width / 128; },
              [&](int lane) { return tile.ByteAddress(tile.WriteOrigin(first + lane)); }));
    }
  }
  return worst;
}

inline bool HasMainLoop(const KernelSpec& spec) {
  return spec.Is<TiledPipeline>() || spec.Is<InterleavedPipeline>();
}

inline int WorstConflict(const KernelSpec& spec, const Architecture& architecture) {
  return spec.Is<TiledPipeline>()
             ? WorstConflict(spec.As<TiledPipeline>(), spec.TypeOf(A), architecture)
             : WorstConflict(spec.As<InterleavedPipeline>(), spec.TypeOf(A), architecture);
}

}  // namespace kiln::bench
