#pragma once

#include "plan/strategy.hpp"

namespace kiln {

class Interleaved {
 public:
  explicit Interleaved(const Task& task);

  std::vector<std::string> InstructionNames() const { return {instruction_.Name()}; }
  std::optional<std::string> WhyInvalid(const InterleavedTuning& tuning) const;
  std::vector<PlannedKernel> Kernels(const InterleavedTuning& tuning) const;
  std::vector<InterleavedTuning> Defaults() const;
  InterleavedTuning Choose(const std::vector<InterleavedTuning>& defaults) const;
  std::vector<InterleavedTuning> Space() const;

 private:
  /// By part and operand: the role along which it has whole chunks, if any.
  using Contiguity = std::array<std::optional<Role>, 2>;

  struct RegisterUse {
    int accumulators;
    int others;
  };

  // `index` is that of a part.
  OperandTile MakeTile(const InterleavedTuning& tuning, std::size_t index, IndexMap operand) const;
  InterleavedPipeline MakePipeline(const InterleavedTuning& tuning, std::size_t index) const;
  RegisterUse EstimateRegisters(const InterleavedPipeline& pipeline) const;
  bool HasRegistersFor(const InterleavedPipeline& pipeline) const;
  std::optional<std::string> WhyUnfit(const InterleavedTuning& tuning, std::size_t index) const;
  /// Whether all that one workgroup reads is within reach of a buffer's offsets.
  bool FitsBuffers(const InterleavedTuning& tuning) const;

  /// The usual waves, stages and k for a tile, if they are valid.
  std::optional<InterleavedTuning> TuningForTile(int m, int n) const;
  /// With no fewer slices than it has.
  InterleavedTuning WithBestSplit(InterleavedTuning tuning) const;
  double EstimateCycles(const InterleavedTuning& tuning) const;
  /// Of the main part, in one slice of k.
  std::int64_t WorkgroupCount(const InterleavedTuning& tuning) const;

  bool HasLoadsToLds() const;
  void SetScaling(InterleavedPipeline& pipeline) const;
  std::optional<std::string> WhyUnscalable(const InterleavedPipeline& pipeline) const;

  const Task& task_;
  const Architecture& architecture_;
  Instruction instruction_;
  int element_bytes_;
  std::size_t main_part_;
  std::vector<Contiguity> contiguity_;
};

}  // namespace kiln
