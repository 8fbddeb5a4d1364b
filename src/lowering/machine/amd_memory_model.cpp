// AMD's memory instructions in software, lane for lane, so that the host can check a kernel's
// addressing. It does not model their delays.

#include "lowering/machine/machine.hpp"

namespace kiln::lowering {
namespace {

class AmdMemoryModel final : public AmdMemory {
 public:
  AmdMemoryModel(Ir& ir, Machine& machine, const KernelSpec& spec, Value scratch)
      : ir_(ir), machine_(machine), spec_(spec), scratch_(scratch) {}

  // Of the range checks that the generations have, this is the strictest.
  Value BufferLoad(Type type, const Buffer& buffer, Int lane_offset) override {
    const Int offset = lane_offset.As(64) + buffer.scalar_offset;
    const Int is_in_range = offset + kChunkBytes < offset.Like(kBufferBytes);
    return ir_.Load(type,
                    ir_.Select(is_in_range & buffer.is_wanted, ir_.Displace(buffer.base, offset, 1),
                               machine_.zeros()),
                    1);
  }

  void BufferLoadToLds(const Buffer& buffer, Int lane_offset, Value lds) override {
    ir_.Store(BufferLoad(ir_.BitsOf(DataType::I32, 4), buffer, lane_offset),
              ir_.Advance(lds, LaneIndex(), kChunkBytes), kChunkBytes);
  }

  Value GlobalLoadTransposed(Value address) override {
    const Int thread = machine_.ThreadIndex();
    return Exchange(Read(address, 4), thread / 8 * 8, 1, thread % 8);
  }

  Value ReadLds(Value lds) override { return Read(lds, 4); }

  Value ReadLdsTransposed(Value lds) override {
    const Int thread = machine_.ThreadIndex();
    return Exchange(Read(lds, 2), thread / 16 * 16 + thread / 4 % 4, 4, thread % 4);
  }

  void WaitForLoads(int /*pending*/) override {}
  void WaitForLds() override {}
  void BareBarrier() override { machine_.Barrier(); }
  void SchedGroup(Pipe /*pipe*/, int /*count*/) override {}
  void SetPriority(int /*priority*/) override {}
  Int OpaqueConstant(int number) override { return ir_.Constant(number); }
  Int WaveIndex() override { return machine_.ThreadIndex() / spec_.instruction().wave_size; }
  Int LaneIndex() override { return machine_.ThreadIndex() % spec_.instruction().wave_size; }

 private:
  Value Read(Value address, int words) const {
    return ir_.Load(ir_.BitsOf(DataType::I32, words), address, 4 * words);
  }

  /// Gives one 16-bit element of each of the threads from `first`, `apart` from each other.
  Value Exchange(Value own, Int first, int apart, Int element) const {
    ir_.Store(own, ir_.Advance(scratch_, machine_.ThreadIndex(), kChunkBytes), 4);
    machine_.Barrier();
    Values elements;
    for (int index = 0; index < 2 * Ir::CountOf(own); ++index) {
      const Value source =
          ir_.Advance(scratch_, (first + index * apart) * (kChunkBytes / 2) + element, 2);
      elements.push_back(ir_.Load(ir_.builder().getI16Type(), source, 2));
    }
    machine_.Barrier();
    return ir_.Bitcast(ir_.FromElements(elements), own.getType());
  }

  Ir& ir_;
  Machine& machine_;
  const KernelSpec& spec_;
  Value scratch_;
};

}  // namespace

std::unique_ptr<AmdMemory> MakeAmdMemoryModel(Ir& ir, Machine& machine, const KernelSpec& spec,
                                              Value scratch) {
  return std::make_unique<AmdMemoryModel>(ir, machine, spec, scratch);
}

}  // namespace kiln::lowering
