#include "plan/attention/wgmma.hpp"

#include <optional>

namespace kiln {
namespace {

constexpr int kMostWgmmaColumns = 256;
constexpr int kMostRingStages = 4;
/// So that the rows which a step spans are far from overflowing.
constexpr int kMostWgmmaGroupSize = 1 << 16;

bool SuitsTma(const AttentionKernel& kernel) {
  using enum AttentionTensor;
  const auto suits = [&](AttentionTensor tensor) {
    if (!kernel.Has(tensor)) return true;
    const AttentionAccess& access = kernel.tensors.at(tensor);
    return BytesOf(access.type) == 2 && access.is_row_major && access.vector == kChunkBytes / 2;
  };
  return std::ranges::all_of(std::array{Q, K, V, Dy}, suits) &&
         kernel.group_size <= kMostWgmmaGroupSize;
}

/// Fitted to what ptxas 13 allocates.
int WgmmaRegisters(const AttentionKernel& kernel, const WgmmaLayout& layout) {
  constexpr int kForAddressesAndLoops = 30;
  const bool divides_rows = kernel.pass == AttentionPass::Forward && kernel.group_size > 1;
  int registers = kForAddressesAndLoops + (divides_rows ? 8 : 0);
  for (const PanelledTile& tile : layout.streamed) registers += tile.result_columns / 2;
  // In quarters of a register for each streamed row. Scores or dP take two, and rounded weights or
  // streamed statistics one.
  const int quarters = kernel.pass == AttentionPass::DkAndDv   ? 6
                       : kernel.pass == AttentionPass::Dk      ? 5
                       : kernel.pass == AttentionPass::Forward ? 3
                                                               : 4;
  constexpr int kForElementAddresses = 20;
  return registers + kernel.step * quarters / 4 +
         kernel.CountScoreTensors() * (kernel.step / 2 + kForElementAddresses);
}

/// Fitted to an H200, and on the scale of the other instructions' costs.
double WgmmaCost(const AttentionKernel& kernel, const WgmmaLayout& layout) {
  const double step = kernel.step;
  const int warpgroups = kernel.waves / kWarpsInWarpgroup * kernel.wgmma.workgroups_per_cu;
  // One warpgroup's products hide another's exponentials.
  double columns = 320.0 / (warpgroups * warpgroups);
  for (const PanelledTile& tile : layout.streamed) columns += tile.result_columns;
  // In a short step, reading the own rows from LDS takes longer than multiplying them.
  for (const PanelledTile& tile : layout.own)
    columns += kernel.tensors.at(tile.tensor).width * std::max(1.0, 0.5 + 40 / step);
  return 0.4 * columns * kernel.slices * (1 + 16 / step) * (kernel.OwnRows() == 128 ? 1 : 1.1);
}

/// With as few slices as will fit, and then as many stages.
std::optional<AttentionTiling> FitWgmma(AttentionKernel kernel, const Architecture& architecture) {
  const auto& unit = architecture.compute_unit;
  const auto& file = architecture.registers;
  const auto per_cu = static_cast<unsigned>(kernel.wgmma.workgroups_per_cu);
  const auto most_lds = static_cast<int>(unit.lds_bytes / per_cu - unit.lds_reserved_bytes);
  const unsigned share = file.vgprs_per_simd * unit.simds / (per_cu * kernel.waves);
  const auto most_registers =
      static_cast<int>(std::min(file.max_vgprs, share / file.vgpr_granule * file.vgpr_granule));
  const int most_slices = kernel.pass == AttentionPass::DkAndDv ? 1 : 2;
  for (kernel.slices = 1; kernel.slices <= most_slices; ++kernel.slices) {
    for (kernel.wgmma.stages = kMostRingStages; kernel.wgmma.stages >= 2; --kernel.wgmma.stages) {
      const WgmmaLayout layout(kernel);
      const int columns = layout.MainResultColumns();
      const bool is_needless_slice = kernel.slices > 1 && 2 * columns <= kMostWgmmaColumns;
      if (columns <= kMostWgmmaColumns && !is_needless_slice && layout.bytes <= most_lds &&
          WgmmaRegisters(kernel, layout) <= most_registers)
        return AttentionTiling{kernel, layout.bytes, WgmmaCost(kernel, layout)};
    }
  }
  return std::nullopt;
}

void AddWgmmaTilings(AttentionKernel kernel, const Architecture& architecture,
                     std::vector<AttentionTiling>& tilings) {
  constexpr int kLongEnough = 64;
  const std::size_t before = tilings.size();
  for (const int step : {176, 128, 96, 80, 64, 48, 32, 16}) {
    if (step < kLongEnough && tilings.size() > before) break;
    kernel.step = step;
    if (auto tiling = FitWgmma(kernel, architecture)) tilings.push_back(std::move(*tiling));
  }
}

}  // namespace

std::vector<AttentionTiling> WgmmaTilingsOf(AttentionKernel start, const Target& target) {
  if (!HasWgmma(target) || !SuitsTma(start)) return {};
  constexpr int kSide = WgmmaLayout::kDepth;
  start.instruction = {Family::Wgmma, kSide, kSide, kSide, 2, 32};
  std::vector<AttentionTiling> tilings;
  for (const auto& [warpgroups, per_cu] :
       {std::pair(2, 1), {3, 1}, {2, 2}, {1, 2}, {1, 3}, {1, 1}}) {
    if (warpgroups * per_cu == 1 && !tilings.empty()) break;
    start.waves = warpgroups * kWarpsInWarpgroup;
    start.wgmma.workgroups_per_cu = per_cu;
    AddWgmmaTilings(start, *target.architecture(), tilings);
  }
  return tilings;
}

void MakePersistent(PlannedKernel& planned, unsigned compute_units, bool is_uneven) {
  const auto items = static_cast<std::int64_t>(planned.workgroup_count);
  const std::int64_t resident =
      std::int64_t{compute_units} * planned.spec.As<AttentionKernel>().wgmma.workgroups_per_cu;
  // Blocks are taken from the two ends of a head in turn, so any two make about the same work.
  const std::int64_t run = is_uneven && items > resident ? 2 : 1;
  const std::int64_t workgroups = std::min(CeilDiv(items, run), resident);
  planned.workgroup_count = workgroups;

  const std::int64_t in_round = std::max<std::int64_t>(workgroups * run, 1);
  // In the order of ScheduleSize.
  std::vector words{run, in_round, items / in_round * run, items % in_round};
  for (const auto size : {AttentionSize::Blocks, AttentionSize::Splits, AttentionSize::KeyHeads}) {
    const Divisor divisor = Divisor::Varying(planned.scalars[static_cast<int>(size)]);
    words.insert(words.end(),
                 {divisor.value.number, divisor.multiplier.number, divisor.shift.number});
  }
  for (const std::int64_t word : words) planned.scalars.push_back(static_cast<std::int32_t>(word));
}

void AddTensorMaps(PlannedKernel& planned, const std::map<AttentionTensor, Tensor>& tensors) {
  const AttentionKernel& kernel = planned.spec.As<AttentionKernel>();
  const WgmmaLayout layout(kernel);
  for (const PanelledTile& tile : layout.streamed) {
    // A map cannot be empty. Nothing inside this other tensor is then read.
    const AttentionTensor mapped =
        tensors.at(tile.tensor).ElementCount() == 0 ? layout.own[0].tensor : tile.tensor;
    const Tensor& tensor = tensors.at(mapped);
    TensorMap map{.rank = 4};
    for (int dim = 0; dim < map.rank; ++dim) {
      map.extents[dim] = tensor.dims[3 - dim];
      map.stride_bytes[dim] = tensor.strides[3 - dim] * BytesOf(tensor.type);
    }
    map.box[0] = PanelledTile::kColumns;
    map.box[1] = tile.rows;
    planned.maps.push_back({kernel.tensors.at(mapped).pointer, map});
  }
  planned.spec.tensor_map_count = static_cast<int>(planned.maps.size());
}

}  // namespace kiln
