#pragma once

#include "lowering/ir/ir.hpp"

#include <span>
#include <string>

namespace kiln::lowering {

/// The instructions of sm_90a that a streamed kernel is made of. LDS addresses are 32-bit numbers.
/// Borrows the Ir.
class Hopper {
 public:
  /// An operand of WGMMA in LDS: lines of `line_bytes`, swizzled as the copy engine does it.
  struct Matrix {
    Int start;  ///< In chunks of 16 bytes.
    int line_bytes;
    bool is_along_k;
    int column_bytes;  ///< Between the rows that one line has and the next, unless it is along k.
  };

  /// What the copy engine is to read. Only im2col mode has tap offsets.
  struct Box {
    Value map;
    std::vector<Int> coordinates, tap_offsets;
  };

  explicit Hopper(Ir& ir) : ir_(ir) {}

  // Threads

  Int Address(Value lds) const;
  /// The first lane's, which tells the assembler that the warp has one value.
  Int Uniform(Int value) const;
  /// True in one lane of the warp, always the same.
  Int Elect() const;
  /// It orders nothing in memory but what PublishBarriers has published.
  void SyncCluster() const;
  /// `threads` must reach the numbered barrier, by either of these. Only Sync waits for them.
  void Sync(Int barrier, int threads) const;
  void Signal(Int barrier, int threads) const;

  // Barriers in LDS, which count arrivals and copied bytes

  void InitBarrier(Int barrier, int arrivals) const;
  void PublishBarriers() const;
  void Await(Int barrier, Int parity) const;
  void ArriveExpecting(Int barrier, int bytes) const;
  void ArriveIf(Int condition, Int barrier) const;
  void ArriveInGroupIf(Int condition, Int barrier, Int rank_in_cluster) const;

  // The copy engine

  void PrefetchMap(Value map) const;
  /// Only into the L2 cache, where whatever is written later replaces it.
  void PrefetchBox(const Box& box) const;
  /// To the same address in each of the cluster's first `groups`, or with one, in this group.
  void LoadBox(Int to, const Box& box, Int barrier, int groups) const;
  /// For StoreBox: whether its lines are to be the first that leave the L2 cache.
  Value CachePolicy(Int evicts_first) const;
  void StoreBox(Value map, const std::vector<Int>& coordinates, Int from, Value policy) const;
  /// Until at most `pending` of this thread's stores have yet to read LDS.
  void AwaitStores(int pending) const;
  /// Lets it see what this thread wrote to LDS.
  void ShowToCopyEngine() const;

  // Matrices

  void BeginProducts() const;
  /// Starts adding a 64 by 16 matrix times a 16 by 2 * sums.size() one.
  void Multiply(std::span<Value> sums, const Matrix& left, const Matrix& right,
                DataType type) const;
  void EndProducts() const;
  void AwaitProducts(int pending) const;
  /// Waits for all, and only then may `sums` be read.
  void AwaitSums(std::span<Value> sums) const;
  /// ReLU and rounding in one instruction, for two sums, into one word.
  Value RectifyPair(Value low, Value high, DataType type) const;
  /// Four matrices of 8 by 8, for which each lane gives the address of one row.
  void StoreMatrices(Int row, const Values& words, bool transposes) const;

 private:
  Ir& ir_;
};

}  // namespace kiln::lowering
