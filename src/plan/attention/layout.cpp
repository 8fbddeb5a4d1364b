#include "plan/attention/layout.hpp"

#include <bit>

namespace kiln {

FragmentLayout FragmentLayout::Of(const Instruction& instruction, DataType type) {
  FragmentLayout layout{.chunk = kChunkBytes / BytesOf(type),
                        .side = instruction.m,
                        .side_own = instruction.n,
                        .groups = instruction.wave_size / instruction.n,
                        .run = 4};
  if (instruction.IsPlain()) {
    layout.groups_are_neighbours = layout.needs_all_chunks = true;
    layout.run = 1;
  }
  if (instruction.family == Family::Wmma) {
    layout.needs_all_chunks = instruction.k_groups == 1;
    layout.run = layout.needs_all_chunks ? 1 : 8;
  }
  if (instruction.family == Family::Wgmma) layout.chunk = 2;
  if (instruction.family == Family::Mma || instruction.family == Family::Wgmma) {
    layout.groups = 4;
    layout.rows_in_lane = layout.run = 2;
    layout.groups_are_neighbours = true;
  }
  return layout;
}

void StreamedTile::AvoidConflicts(const FragmentLayout& layout) {
  // NVIDIA's neighbouring lanes read four chunks each of two rows.
  const bool reads_across_chunks = layout.groups_are_neighbours && !layout.needs_all_chunks;
  if (!is_transposed) {
    chunk_swizzle = reads_across_chunks ? Swizzle{2, 4, 1} : Swizzle{1, 2, 4};
    return;
  }
  if (reads_across_chunks) chunk_swizzle = {2, 4, 0};

  // Eight neighbouring pieces write rows that differ in three bits. Each of those that is not a bit
  // of the bank already flips one that is spare.
  std::array<unsigned, 3> row_bits{};
  unsigned spare = 7;
  for (int bit = 0; bit < 3; ++bit) {
    row_bits[bit] = layout.RowForColumn(layout.chunk << bit);
    spare &= ~row_bits[bit];
  }
  for (const unsigned row_bit : row_bits) {
    if (row_bit < 8) continue;
    row_swizzle.at(std::countr_zero(row_bit / 8)) = 1 << std::countr_zero(spare);
    spare &= spare - 1;
  }
}

}  // namespace kiln
