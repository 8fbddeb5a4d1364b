#pragma once

#include "lowering/ir/ir.hpp"

#include <span>
#include <string>
#include <variant>

namespace kiln::lowering {

/// The instructions of sm_90a that its own pipelines are made of. LDS addresses are 32-bit
/// numbers. Borrows the Ir.
class Hopper {
 public:
  /// An operand of WGMMA in LDS: lines of `line_bytes`, swizzled as TMA does it.
  struct Matrix {
    Int start;  ///< In chunks of 16 bytes.
    int line_bytes;
    bool is_along_k;
    int column_bytes;  ///< Between the rows that one line has and the next, unless it is along k.
  };

  /// The left operand may also be four registers, in the layout of mma.sync's. They must not
  /// be the same in each turn of a loop: ptxas 13.0 may give those to another operand.
  using Left = std::variant<Matrix, Values>;

  /// What TMA is to read. Only im2col mode has tap offsets.
  struct Box {
    Value map;
    std::vector<Int> coordinates, tap_offsets;
  };

  explicit Hopper(Ir& ir) : ir_(ir) {}

  // Threads

  Int Address(Value lds) const;
  /// Read anew, so that LLVM does not hoist what follows from it out of a loop, into registers.
  Int ThreadIndex() const;
  /// The first lane's, which tells the assembler that the warp has one value.
  Int Uniform(Int value) const;
  /// True in one lane of the warp, always the same.
  Int ElectSync() const;
  /// Orders the warp's accesses to memory.
  void BarWarpSync() const;
  /// It orders nothing in memory but what FenceMbarrierInit has published.
  void BarrierCluster() const;
  /// `threads` must reach the numbered barrier, by either of these. Only BarSync waits for them.
  void BarSync(Int barrier, int threads) const;
  void BarArrive(Int barrier, int threads) const;

  // Barriers in LDS, which count arrivals and copied bytes

  void MbarrierInit(Int barrier, int arrivals) const;
  void FenceMbarrierInit() const;
  void MbarrierWait(Int barrier, Int parity) const;
  void MbarrierArriveExpectTx(Int barrier, int bytes) const;
  void MbarrierArriveIf(Int condition, Int barrier) const;
  void MbarrierArriveRemoteIf(Int condition, Int barrier, Int rank_in_cluster) const;
  /// One of the barrier's arrivals, once the thread's copies so far have landed.
  void CpAsyncMbarrierArrive(Int barrier) const;

  // TMA

  void PrefetchTensormap(Value map) const;
  /// Only into the L2 cache, where whatever is written later replaces it.
  void TmaPrefetch(const Box& box) const;
  /// To the same address in each of the cluster's first `workgroups`, or with one, in this
  /// workgroup.
  void TmaLoad(Int to, const Box& box, Int barrier, int multicast) const;
  /// For TmaStore: whether its lines are to be the first that leave the L2 cache.
  Value CreatePolicy(Int evicts_first) const;
  void TmaStore(Value map, const std::vector<Int>& coordinates, Int from, Value policy) const;
  /// Until at most `pending` of this thread's stores have yet to read LDS.
  void BulkWaitGroupRead(int pending) const;
  /// Lets it see what this thread wrote to LDS.
  void FenceProxyAsync() const;

  // Matrices

  /// Of the left operand and the right.
  using Types = std::array<DataType, 2>;

  void WgmmaFence() const;
  /// Starts adding a product of 64 by 2 * accumulators.size(), over 32 bytes of k. f32 is TF32.
  void WgmmaMmaAsync(std::span<Value> accumulators, const Left& left, const Matrix& right,
                     const Types& types) const;
  /// The same, into so many new accumulators.
  Values WgmmaMmaAsync(int count, const Left& left, const Matrix& right, const Types& types) const;
  void WgmmaCommitGroup() const;
  void WgmmaWaitGroup(int pending) const;
  /// For the wait that completes `accumulators`. Only then may they be read.
  void WgmmaWaitGroup(int pending, std::span<Value> accumulators) const;
  /// Keeps LLVM from working these out any later.
  void Pin(std::span<Value> values) const;
  /// ReLU and rounding in one instruction, for two accumulators, into one word.
  Value CvtRelu(Value low, Value high, DataType type) const;
  /// Four matrices of 8 by 8, for which each lane gives the address of one row.
  void Stmatrix(Int row, const Values& words, bool transposes) const;

 private:
  Ir& ir_;
};

}  // namespace kiln::lowering
