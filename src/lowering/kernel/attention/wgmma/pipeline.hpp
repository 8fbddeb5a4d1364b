#pragma once

#include "lowering/kernel/attention/scores.hpp"
#include "lowering/kernel/attention/wgmma/own_tiles.hpp"
#include "lowering/kernel/attention/wgmma/tma_ring.hpp"

namespace kiln::lowering::attention {

/// A kernel on WGMMA, but for what it does with an item. Borrows the kernel.
class WgmmaPipeline {
 public:
  /// An item, as a warpgroup sees it.
  struct Turn {
    Int index;
    Int position;  ///< Of its first step, in the rings.
    const Steps& steps;
    const Warpgroup& warpgroup;
    const Scores& scores;
  };

  explicit WgmmaPipeline(const Kernel& kernel)
      : workgroup(kernel), rings{TmaRing(workgroup, 0), TmaRing(workgroup, 1)}, own(workgroup) {}

  /// Emits the whole kernel.
  void ForEachItem(llvm::function_ref<void(const Turn&)> body) const;

  PersistentWorkgroup workgroup;
  std::array<TmaRing, 2> rings;
  OwnTiles own;

 private:
  /// A warpgroup with no rows, as in decoding, only keeps the rings turning.
  void PassOver(Int turn, Int position, const Steps& steps) const;
};

}  // namespace kiln::lowering::attention
