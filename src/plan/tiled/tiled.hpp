#pragma once

#include "plan/strategy.hpp"

namespace kiln {

class Tiled final : public Strategy {
 public:
  explicit Tiled(const Task& task);

  std::vector<std::string> InstructionNames() const override;
  std::optional<std::string> WhyInvalid(const Tuning& tuning) const override;
  std::vector<PlannedKernel> Kernels(const Tuning& tuning) const override;
  std::vector<Tuning> Defaults() const override;
  Tuning Choose(const std::vector<Tuning>& defaults) const override;
  std::vector<Tuning> Space() const override;

 private:
  const Instruction& InstructionOf(const Tuning& tuning) const;
  Tiling MakeTiling(const Tuning& tuning, const Contraction& part) const;
  bool NeedsDynamicLds(const Tiling& tiling) const;
  std::optional<std::string> WhyTooLarge(const Tiling& tiling, const Contraction& part) const;
  int EstimateRegisters(const Tiling& tiling, const Contraction& part) const;
  double EstimateCycles(const Tuning& tuning) const;
  Tuning TuningForTile(int most_m, int most_n) const;
  Tuning AnyValidTuning() const;
  /// Of the main part, in one slice of k.
  std::int64_t GroupCount(const Tuning& tuning) const;

  const Task& task_;
  std::vector<Instruction> instructions_;
};

}  // namespace kiln
