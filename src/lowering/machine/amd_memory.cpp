#include "lowering/machine/declarations.hpp"
#include "lowering/machine/machine.hpp"

#include <mlir/Dialect/LLVMIR/ROCDLDialect.h>

namespace kiln::lowering {
namespace {

class AmdInstructions final : public AmdMemory {
 public:
  AmdInstructions(Ir& ir, Machine& machine, const KernelSpec& spec)
      : ir_(ir), machine_(machine), spec_(spec) {
    mlir::Builder& builder = ir.builder();
    const auto domain = mlir::LLVM::AliasScopeDomainAttr::get(
        builder.getContext(), builder.getStringAttr("kiln"), nullptr);
    loads_to_lds_ = builder.getArrayAttr(mlir::LLVM::AliasScopeAttr::get(
        builder.getContext(), builder.getStringAttr("loads to LDS"), domain, nullptr));
    reads_ = builder.getArrayAttr(mlir::LLVM::AliasScopeAttr::get(
        builder.getContext(), builder.getStringAttr("reads of LDS"), domain, nullptr));
  }

  Value BufferLoad(Type type, const Buffer& buffer, Int lane_offset) override {
    const Value loaded = ir_.Make<mlir::ROCDL::RawPtrBufferLoadOp>(
        ir_.RegistersFor(type), Resource(buffer), lane_offset.value(), ScalarOffset(buffer), Zero(),
        nullptr, nullptr, nullptr);
    return ir_.Bitcast(loaded, type);
  }

  void BufferLoadToLds(const Buffer& buffer, Int lane_offset, Value lds) override {
    ir_.Make<mlir::ROCDL::RawPtrBufferLoadLdsOp>(
        Resource(buffer), lds, ir_.Constant(kChunkBytes).value(), lane_offset.value(),
        ScalarOffset(buffer), Zero(), Zero(), loads_to_lds_, nullptr, nullptr);
  }

  Value GlobalLoadTransposed(Value address) override {
    const Value loaded = ir_.Make<mlir::ROCDL::GlobalLoadTr8_B128>(
        ir_.BitsOf(DataType::F16, 8), address, nullptr, nullptr, nullptr);
    return ir_.Bitcast(loaded, Words(4));
  }

  Value ReadLds(Value lds) override {
    return ApartFromLoadsToLds(ir_.Load(Words(4), lds, kChunkBytes));
  }

  Value ReadLdsTransposed(Value lds) override {
    const Value read = ir_.Make<mlir::ROCDL::ds_read_tr16_b64>(ir_.BitsOf(DataType::F16, 4), lds,
                                                               nullptr, nullptr, nullptr);
    return ir_.Bitcast(ApartFromLoadsToLds(read), Words(2));
  }

  void WaitForLoads(int pending) override {
    const auto count = static_cast<unsigned>(std::min(pending, 63));
    ir_.Make<mlir::ROCDL::SWaitcntOp>(kOnlyVmcntZero | count % 16 | count / 16 << 14);
  }
  void WaitForLds() override { ir_.Make<mlir::ROCDL::SWaitcntOp>(kOnlyLgkmcntZero); }
  void BareBarrier() override { ir_.Make<mlir::ROCDL::SBarrierOp>(); }
  void SchedGroup(Pipe pipe, int count) override {
    ir_.Make<mlir::ROCDL::SchedGroupBarrier>(static_cast<unsigned>(pipe),
                                             static_cast<unsigned>(count), 0U);
  }
  void SetPriority(int priority) override {
    ir_.Make<mlir::ROCDL::SetPrioOp>(static_cast<std::uint16_t>(priority));
  }

  Int OpaqueConstant(int number) override {
    const Value value = ir_.Constant(number).value();
    auto call = ir_.Make<mlir::LLVM::InlineAsmOp>(mlir::TypeRange(value.getType()),
                                                  mlir::ValueRange{value}, "", "=s,0", false, false,
                                                  mlir::LLVM::TailCallKind::None, nullptr, nullptr);
    return {ir_, call.getResult(0)};
  }

  Int WaveIndex() override {
    const Int wave = machine_.ThreadIndex() / spec_.instruction().wave_size;
    return {ir_, ir_.Make<mlir::ROCDL::ReadfirstlaneOp>(wave.value().getType(), wave.value())};
  }

  Int LaneIndex() override {
    const int wave_size = spec_.instruction().wave_size;
    Value lane = Zero();
    for (const char* half : {"llvm.amdgcn.mbcnt.lo", "llvm.amdgcn.mbcnt.hi"}) {
      lane = ir_.Intrinsic(half, lane.getType(), {ir_.Constant(-1).value(), lane});
      if (wave_size == 32) break;
    }
    return Int(ir_, lane) % wave_size;
  }

 private:
  static constexpr unsigned kOnlyVmcntZero = 0x0F70;
  static constexpr unsigned kOnlyLgkmcntZero = 0xC07F;

  Type Words(int count) const { return ir_.BitsOf(DataType::I32, count); }
  Value Zero() const { return ir_.Constant(0).value(); }

  Value Resource(const Buffer& buffer) const {
    constexpr unsigned kResourceAddressSpace = 8;
    // A raw load ignores the format, but it must be valid. RDNA also wants the kind of range check.
    constexpr int kFormat = 7 << 12 | 4 << 15;
    constexpr int kRawRangeCheck = 1 << 24 | 3 << 28;
    const int flags = kFormat | (spec_.buffer_format == BufferFormat::Rdna ? kRawRangeCheck : 0);
    const Int bytes = ir_.Select(buffer.is_wanted, ir_.Constant(kBufferBytes - 1), ir_.Constant(0));
    return ir_.Make<mlir::ROCDL::MakeBufferRsrcOp>(
        ir_.PointerType(kResourceAddressSpace), buffer.base, ir_.Constant(0, 16).value(),
        bytes.As(64).value(), ir_.Constant(flags).value());
  }

  // Some generations take it from the buffer's size before they check the range.
  Value ScalarOffset(const Buffer& buffer) const {
    return ir_.Select(buffer.is_wanted, buffer.scalar_offset, ir_.Constant(0)).value();
  }

  // Or LLVM would wait for every load in flight, those to the other stage too.
  Value ApartFromLoadsToLds(Value read) const {
    auto access = mlir::cast<mlir::LLVM::AliasAnalysisOpInterface>(read.getDefiningOp());
    access.setAliasScopes(reads_);
    access.setNoAliasScopes(loads_to_lds_);
    return read;
  }

  Ir& ir_;
  Machine& machine_;
  const KernelSpec& spec_;
  mlir::ArrayAttr loads_to_lds_;
  mlir::ArrayAttr reads_;
};

}  // namespace

std::unique_ptr<AmdMemory> MakeAmdMemory(Ir& ir, Machine& machine, const KernelSpec& spec) {
  return std::make_unique<AmdInstructions>(ir, machine, spec);
}

}  // namespace kiln::lowering
