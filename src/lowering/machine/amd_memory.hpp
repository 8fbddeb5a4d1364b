#pragma once

#include "lowering/ir/ir.hpp"

namespace kiln::lowering {

/// AMD's memory instructions and waits. Data is four i32 to a lane,
/// unless it says otherwise.
class AmdMemory {
 public:
  /// All of it is the same for the whole workgroup.
  struct Buffer {
    Value base;
    Int scalar_offset;  ///< In bytes.
    Int is_wanted;      ///< If not, every load gives zeros, and touches no memory.
  };

  /// As llvm.amdgcn.sched.group.barrier numbers them.
  enum class Pipe { Valu = 0x2, Salu = 0x4, Matrix = 0x8, LdsRead = 0x100 };

  virtual ~AmdMemory() = default;

  /// Zeros for an offset of kBufferBytes or more.
  virtual Value BufferLoad(Type type, const Buffer& buffer, Int lane_offset) = 0;
  /// The same of 16 bytes, to each lane's place in turn from `lds`, which the wave's lanes agree
  /// on. Nothing waits for it but WaitForLoads.
  virtual void BufferLoadToLds(const Buffer& buffer, Int lane_offset, Value lds) = 0;
  /// Among each eight lanes, lane i gets 16-bit element i of what each of them loads.
  virtual Value GlobalLoadTransposed(Value address) = 0;

  virtual Value ReadLds(Value lds) = 0;
  /// Two i32. Among each 16 lanes, lane i gets 16-bit element i % 4 of what lanes i / 4, 4 + i / 4,
  /// 8 + i / 4 and 12 + i / 4 read.
  virtual Value ReadLdsTransposed(Value lds) = 0;

  /// These two are for CDNA. The latest `pending` loads may still be in flight.
  virtual void WaitForLoads(int pending) = 0;
  virtual void WaitForLds() = 0;
  /// It waits for no memory access.
  virtual void BareBarrier() = 0;
  /// Has LLVM put that many instructions of the pipe next, of those since the last SchedBarrier.
  virtual void SchedGroup(Pipe pipe, int count) = 0;
  virtual void SetPriority(int priority) = 0;
  /// A constant that LLVM cannot fold.
  virtual Int OpaqueConstant(int number) = 0;
  /// In a scalar register.
  virtual Int WaveIndex() = 0;
  /// Counted afresh, so that no register need hold it until then.
  virtual Int LaneIndex() = 0;
};

}  // namespace kiln::lowering
