#pragma once

#include "lowering/ir/ir.hpp"
#include "lowering/machine/amd_memory.hpp"
#include "plan/kernel_spec.hpp"

#include <memory>

namespace kiln::lowering {

/// Names another lane of the wave: a lane's index, with some bits cleared and then some flipped.
struct LaneMap {
  Int Of(Int lane) const { return (lane & lane.Like(~cleared)) ^ flipped; }

  int cleared = 0;
  int flipped = 0;
};

/// All that a kernel needs from its vendor. Making one adds the kernel's function to the module at
/// the builder's insertion point, and leaves the builder inside it, before its return.
class Machine {
 public:
  virtual ~Machine() = default;

  /// The pointers, the scalars, then the tensor maps.
  const Values& arguments() const { return arguments_; }

  /// A chunk of zeros in memory. Padding is read from there, so a load needs no mask.
  Value zeros() const { return zeros_; }

  virtual Int ThreadIndex() = 0;
  virtual Int WorkgroupIndex() = 0;
  /// The workgroup's KernelSpec::lds_bytes.
  virtual Value Lds() = 0;
  /// Orders LDS accesses across the workgroup.
  virtual void Barrier() = 0;
  /// For a kernel that has a dependent launch, before it first uses memory. It lets the next one
  /// start too.
  virtual void GridDependencyWait() {}
  /// Keeps the compiler from sinking earlier loads to where they are used.
  virtual void SchedBarrier() {}
  /// Whether that holds even if they are used only inside a branch.
  virtual bool SchedBarrierSpansBranches() const { return true; }
  /// Keeps it from putting off the work on a vector until that is used.
  virtual void Finish(Value /*vector*/) {}

  /// For a Staging that is async. A copy whose `is_valid` is false writes zeros. CpAsyncWaitGroup
  /// leaves at most `pending` of the latest batches unfinished.
  virtual void CpAsync(Value /*lds*/, Value /*source*/, int /*bytes*/, Int /*is_valid*/) {}
  virtual void CpAsyncCommitGroup() {}
  virtual void CpAsyncWaitGroup(int /*pending*/) {}

  /// As Ir::LoadBits from global memory, but unless `is_valid` it gives zeros, for any address.
  virtual Value LoadOrZeros(Ir& ir, DataType type, int count, Value address, Int is_valid) {
    return ir.LoadBits(type, count, ir.Select(is_valid, address, zeros_));
  }

  /// A lane's part of an instruction's operand, as four i32, given the address of its chunk.
  virtual Value LoadChunk(Ir& ir, Value lds) {
    return ir.Load(ir.BitsOf(DataType::I32, 4), lds, kChunkBytes);
  }

  /// The quickest there are, on vectors of f32, within what Primitive allows.
  virtual Value Exp2(Value x) = 0;
  virtual Value Reciprocal(Value x) = 0;

  /// `a` and `b` are i32 that hold elements of the type.
  virtual Value AddDotProduct(Ir& ir, DataType type, Value a, Value b, Value sum) {
    const auto elements = [&](Value word) {
      return ir.Elements(ir.Widen(ir.Bitcast(word, ir.BitsOf(type, 4 / BytesOf(type))), type));
    };
    const Values others = elements(b);
    for (auto other = others.begin(); const Value element : elements(a))
      sum = ir.MultiplyAdd(element, *other++, sum);
    return sum;
  }

  /// The i32 that another lane gives. Every thread of the workgroup must get here together.
  virtual Value Shuffle(Value word, LaneMap source) = 0;

  /// Whether it holds in any lane of the wave, or on the host of the workgroup. Likewise.
  virtual Int Any(Int condition) = 0;

  /// Of two i32, the low or the high 16 bits of each, the first's below the second's.
  virtual Value PackHalves(Ir& ir, Value first, Value second, bool are_high) {
    const auto half = [&](Value word) {
      return Int(ir, word) / (are_high ? 0x10000 : 1) % 0x10000;
    };
    return (half(first) + half(second) * 0x10000).value();
  }

  /// From a vector of f32 to i32 that hold them as `type`. A tie may round either way.
  virtual Value RoundToWords(Ir& ir, Value values, DataType type) {
    return ir.Bitcast(ir.Narrow(values, type),
                      ir.BitsOf(DataType::I32, Ir::CountOf(values) * BytesOf(type) / 4));
  }

  /// As Ir::Narrow, for a result.
  virtual Value Narrow(Ir& ir, Value values, DataType type) { return ir.Narrow(values, type); }

  /// One of the spec's matrix instructions, on a lane's elements of each operand.
  virtual Value IssueMatrixInstruction(Value a, Value b, Value accumulators) = 0;

  /// For Scaling::InInstruction. A scale is an i32 with the E8M0 of row lane % 16, for the 32 terms
  /// from lane / 16 * 32.
  virtual Value IssueScaledMatrixInstruction(Value /*a*/, Value /*b*/, Value /*accumulators*/,
                                             const std::array<Value, 2>& /*scales*/) {
    return {};
  }

  /// For a spec with a BufferFormat.
  AmdMemory& amd_memory() const { return *amd_memory_; }

 protected:
  std::unique_ptr<AmdMemory> amd_memory_;
  Values arguments_;
  Value zeros_;
};

/// These borrow their arguments. The host runs a GPU's tiling too, with a model of the instruction.
std::unique_ptr<Machine> MakeAmdMachine(Ir& ir, const KernelSpec& spec);
std::unique_ptr<Machine> MakeNvidiaMachine(Ir& ir, const KernelSpec& spec);
std::unique_ptr<Machine> MakeHostMachine(Ir& ir, const KernelSpec& spec,
                                         const std::string& cpu_level);

std::unique_ptr<AmdMemory> MakeAmdMemory(Ir& ir, Machine& machine, const KernelSpec& spec);
/// `scratch` has a chunk for each thread of the workgroup.
std::unique_ptr<AmdMemory> MakeAmdMemoryModel(Ir& ir, Machine& machine, const KernelSpec& spec,
                                              Value scratch);

}  // namespace kiln::lowering
