#pragma once

#include "lowering/kernel/block_reader.hpp"
#include "lowering/kernel/interleaved/addresses.hpp"
#include "lowering/kernel/interleaved/schedule.hpp"

#include <deque>

namespace kiln::lowering {

/// A wave's block scales. Each lane loads those of its own rows, a step ahead and past LDS. Borrows
/// the kernel, and its actions borrow it.
class WaveScales {
 public:
  WaveScales(const Kernel& kernel, const Kernel::Tile& tile);

  Actions Loads(const TileAddresses::Step& step);
  /// From here on, products take the scales that were loaded last.
  void BeginStep() { current_ = loaded_; }
  void ForEachCarried(llvm::function_ref<void(Value&)> visit);

  /// For Scaling::InInstruction.
  Value WordOf(IndexMap operand, int tile) const;

  /// For Scaling::Promoted: `sum` is to gain the product of tiles i and j, times their scales. That
  /// is put off for a few products, until the matrix unit has delivered this one.
  void Promote(Value product, int i, int j, Value& sum);
  /// Leaves only so many put off.
  void CatchUp(std::size_t left = 0);

 private:
  /// By operand and load, as i32.
  using Words = std::array<Values, 2>;

  struct Promotion {
    Value product;
    int i, j;
    Value* sum;
  };

  Value FactorOf(IndexMap operand, int tile) const;

  const Kernel& kernel_;
  Ir& ir_;
  const InterleavedPipeline& pipeline_;
  BlockReader reader_;
  Int own_k_;
  std::array<std::vector<Int>, 2> lane_offsets_;
  Words loaded_;
  Words current_;
  std::deque<Promotion> put_off_;
};

}  // namespace kiln::lowering
