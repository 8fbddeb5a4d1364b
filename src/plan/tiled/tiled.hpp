#pragma once

#include "plan/strategy.hpp"

namespace kiln {

class Tiled {
 public:
  explicit Tiled(const Task& task);

  std::vector<std::string> InstructionNames() const;
  std::optional<std::string> WhyInvalid(const TiledTuning& tuning) const;
  std::vector<PlannedKernel> Kernels(const TiledTuning& tuning) const;
  std::vector<TiledTuning> Defaults() const;
  TiledTuning Choose(const std::vector<TiledTuning>& defaults) const;
  std::vector<TiledTuning> Space() const;

 private:
  const Instruction& InstructionOf(const TiledTuning& tuning) const;
  /// Of a tile, on a GPU.
  int LeastDepth(const Instruction& instruction) const;
  TiledPipeline MakeTiling(const TiledTuning& tuning, const Contraction& part) const;
  std::optional<std::string> WhyTooLarge(const TiledPipeline& tiling,
                                         const Contraction& part) const;
  int EstimateRegisters(const TiledPipeline& tiling, const Contraction& part) const;
  double EstimateCycles(const TiledTuning& tuning) const;
  TiledTuning TuningForTile(int most_m, int most_n) const;
  TiledTuning AnyValidTuning() const;
  std::vector<TiledTuning> MmaTunings() const;
  bool HasManyCheckedLoads(const TiledTuning& tuning) const;
  /// Whether EstimateCycles has been fitted to this vendor's GPUs, and so may choose the default.
  bool IsModelled() const;
  TiledTuning Cheapest(const std::vector<TiledTuning>& defaults) const;
  std::int64_t MostSlices(const TiledTuning& tuning) const;
  /// With the slices that about fill the device.
  TiledTuning WithSplitK(TiledTuning tuning, int workgroups_per_unit) const;
  /// Of the main part, in one slice of k.
  std::int64_t WorkgroupCount(const TiledTuning& tuning) const;

  const Task& task_;
  std::vector<Instruction> instructions_;
};

}  // namespace kiln
