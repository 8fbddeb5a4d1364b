#include "lowering/ir/real.hpp"
#include "lowering/machine/declarations.hpp"
#include "lowering/machine/machine.hpp"
#include "problem/float8.hpp"

#include <fmt/format.h>
#include <mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h>
#include <mlir/Dialect/LLVMIR/ROCDLDialect.h>

namespace kiln::lowering {
namespace {

namespace amdgpu = mlir::amdgpu;
namespace rocdl = mlir::ROCDL;

class AmdMachine final : public Machine {
 public:
  AmdMachine(Ir& ir, const KernelSpec& spec) : ir_(ir), spec_(spec) {
    auto& builder = ir.builder();
    builder.getContext()->loadDialect<amdgpu::AMDGPUDialect, rocdl::ROCDLDialect>();
    if (spec.lds_bytes > 0) lds_ = DeclareMemory(ir, "kiln$lds", spec.lds_bytes, kLdsAddressSpace);
    const auto zeros = DeclareZeros(ir, kGlobalAddressSpace);
    auto function = BeginFunction(ir, spec.name, ParameterTypes(ir, spec, kGlobalAddressSpace));
    function->setAttr("rocdl.kernel", builder.getUnitAttr());
    function->setAttr(
        "rocdl.flat_work_group_size",
        builder.getStringAttr(llvm::Twine(spec.threads) + "," + llvm::Twine(spec.threads)));
    function->setAttr("rocdl.reqd_work_group_size",
                      builder.getDenseI32ArrayAttr({spec.threads, 1, 1}));
    arguments_.assign(function.args_begin(), function.args_end());
    zeros_ = ir.Make<mlir::LLVM::AddressOfOp>(zeros);
    if (spec.buffer_format != BufferFormat::None) amd_memory_ = MakeAmdMemory(ir, *this, spec);
  }

  Int ThreadIndex() override {
    return Int(ir_, ir_.Make<rocdl::ThreadIdXOp>(ir_.builder().getI32Type())) % spec_.threads;
  }
  Int WorkgroupIndex() override {
    return {ir_, ir_.Make<rocdl::BlockIdXOp>(ir_.builder().getI32Type())};
  }
  Value Lds() override { return ir_.Make<mlir::LLVM::AddressOfOp>(lds_); }
  // Unlike a full barrier, this does not wait for loads from memory.
  void Barrier() override {
    // LLVM 22 drops the barrier's own wait at the head of a loop that is entered with nothing
    // pending, though the last turn's writes to LDS are. It keeps an explicit one.
    ir_.Make<amdgpu::MemoryCounterWaitOp>(/*load=*/nullptr, /*store=*/nullptr,
                                          /*ds=*/ir_.builder().getI32IntegerAttr(0),
                                          /*exp=*/nullptr, /*tensor=*/nullptr);
    ir_.Make<amdgpu::LDSBarrierOp>();
  }
  void SchedBarrier() override { ir_.Make<rocdl::SchedBarrier>(0U); }
  bool SchedBarrierSpansBranches() const override { return false; }
  void Finish(Value vector) override {
    Value registers = ir_.Bitcast(vector, ir_.RegistersFor(vector.getType()));
    // No class of registers holds a byte.
    if (registers.getType().isInteger(8)) registers = Int(ir_, registers).As(32).value();
    ir_.Make<mlir::LLVM::InlineAsmOp>(mlir::TypeRange(), mlir::ValueRange{registers}, "", "v", true,
                                      false, mlir::LLVM::TailCallKind::None, nullptr, nullptr);
  }

  Value Exp2(Value x) override { return ir_.MapIntrinsic("llvm.amdgcn.exp2.f32", x); }
  Value Reciprocal(Value x) override { return ir_.MapIntrinsic("llvm.amdgcn.rcp.f32", x); }

  Value AddDotProduct(Ir& ir, DataType type, Value a, Value b, Value sum) override {
    const bool is_half = type == DataType::F16;
    const Type operand = is_half ? ir.VectorOf(type, 2) : a.getType();
    const Value clamps = ir.Constant(0, 1).value();
    return ir.Intrinsic(is_half ? "llvm.amdgcn.fdot2" : "llvm.amdgcn.sdot4", sum.getType(),
                        {ir.Bitcast(a, operand), ir.Bitcast(b, operand), sum, clamps});
  }

  Value Shuffle(Value word, LaneMap source) override {
    const auto number = [&](int value, unsigned bits = 32) {
      return ir_.Constant(value, bits).value();
    };
    const Type type = word.getType();
    const int changed = source.cleared | source.flipped;
    if (changed < 4) {
      int quad_permutation = 0;
      for (int lane = 0; lane < 4; ++lane)
        quad_permutation |= ((lane & ~source.cleared) ^ source.flipped) << 2 * lane;
      return ir_.Intrinsic(
          "llvm.amdgcn.update.dpp", type,
          {number(0), word, number(quad_permutation), number(0xF), number(0xF), number(1, 1)});
    }
    const int wave_size = spec_.instruction().wave_size;
    const Int lane = ThreadIndex() % wave_size;
    if (changed != 16 || wave_size != 32)
      return ir_.Intrinsic("llvm.amdgcn.ds.bpermute", type, {(source.Of(lane) * 4).value(), word});
    const Value across =
        ir_.Intrinsic("llvm.amdgcn.permlanex16", type,
                      {word, word, number(0x76543210), ir_.Constant(0xFEDCBA98).value(),
                       number(1, 1), number(0, 1)});
    return source.cleared == 0 ? across : ir_.Select(source.Of(lane) == lane, word, across);
  }

  Int Any(Int condition) override {
    const Type bits = ir_.builder().getIntegerType(spec_.instruction().wave_size);
    const Int lanes(ir_, ir_.Make<rocdl::BallotOp>(bits, condition.value()));
    return lanes.Like(0) < lanes;
  }

  // Left to itself, LLVM takes two moves for this on RDNA.
  Value PackHalves(Ir& ir, Value first, Value second, bool are_high) override {
    const Value selector = ir.Constant(are_high ? 0x07060302 : 0x05040100).value();
    return ir.Intrinsic("llvm.amdgcn.perm", first.getType(), {second, first, selector});
  }

  // Without an instruction for bf16, ties to even would take four times the work. A NaN from
  // arithmetic on 16-bit inputs has no low bits to carry, so it stays one.
  Value RoundToWords(Ir& ir, Value values, DataType type) override {
    if (type != DataType::Bf16 || ir.has_bf16_rounding())
      return Machine::RoundToWords(ir, values, type);
    const auto rounded = [&](int index) {
      return (Int(ir, ir.Bitcast(ir.Element(values, index), ir.builder().getI32Type())) + 0x8000)
          .value();
    };
    Values words;
    for (int index = 0; index < Ir::CountOf(values); index += 2)
      words.push_back(PackHalves(ir, rounded(index), rounded(index + 1), true));
    return ir.FromElements(words);
  }

  // As HIP does it: the instruction would not saturate, and the clamp would hide an infinity.
  Value Narrow(Ir& ir, Value values, DataType type) override {
    if (!spec_.has_float8_rounding) return ir.Narrow(values, type);
    const Float8Format format(type);
    const Type number = ir.builder().getF32Type();
    const auto limit = [&](int sign) {
      return Real::Constant(ir, format.Decode(sign | format.largest)).value();
    };
    constexpr int kFiniteClasses = 0x1F8;
    Values clamped = ir.Elements(values);
    for (Value& value : clamped) {
      const Value inside =
          ir.Intrinsic("llvm.amdgcn.fmed3", number, {value, limit(0), limit(Float8Format::kSign)});
      const Int is_finite(
          ir, ir.Make<mlir::LLVM::IsFPClass>(ir.builder().getI1Type(), value, kFiniteClasses));
      value = ir.Select(is_finite, inside, value);
    }
    const int count = Ir::CountOf(values);
    Values words;
    for (int first = 0; first < count; first += 2) {
      if (first % 4 == 0) words.push_back(ir.Make<mlir::LLVM::UndefOp>(ir.builder().getI32Type()));
      words.back() = ir.Intrinsic(fmt::format("llvm.amdgcn.cvt.pk.{:.3}.f32", ToString(type)),
                                  words.back().getType(),
                                  {clamped[first], clamped[std::min(first + 1, count - 1)],
                                   words.back(), ir.Constant(first / 2 % 2, 1).value()});
    }
    const Type bytes = ir.BitsOf(type, 4 * static_cast<int>(words.size()));
    return ir.Slice(ir.Bitcast(ir.FromElements(words), bytes), 0, count);
  }

  Value IssueScaledMatrixInstruction(Value a, Value b, Value accumulators,
                                     const std::array<Value, 2>& scales) override {
    const Instruction& instruction = spec_.instruction();
    const auto [first, second] = spec_.InstructionTypes();
    const Type words = ir_.BitsOf(DataType::I32, 8);
    const auto format = [&](DataType type) {
      return ir_.Constant(type == DataType::Bf8 ? 1 : 0).value();
    };
    const Value low_byte = ir_.Constant(0).value();
    return ir_.Intrinsic(
        fmt::format("llvm.amdgcn.mfma.scale.f32.{0}x{0}x{1}.f8f6f4", instruction.m, instruction.k),
        accumulators.getType(),
        {ir_.Bitcast(a, words), ir_.Bitcast(b, words), accumulators, format(first), format(second),
         low_byte, scales[0], low_byte, scales[1]});
  }

  Value IssueMatrixInstruction(Value a, Value b, Value accumulators) override {
    if (IsFloat8(spec_.TypeOf(A))) return MultiplyFloat8(a, b, accumulators);
    const Instruction& instruction = spec_.instruction();
    const auto m = static_cast<std::uint32_t>(instruction.m);
    const auto k = static_cast<std::uint32_t>(instruction.k);
    if (instruction.family == Family::Wmma)
      return ir_.Make<amdgpu::WMMAOp>(accumulators.getType(), m, m, k, a, b, accumulators);
    if (Ir::CountOf(a) == 1) {
      a = ir_.Element(a, 0);
      b = ir_.Element(b, 0);
    }
    return ir_.Make<amdgpu::MFMAOp>(accumulators.getType(), m, m, k, 1U, a, b, accumulators, 0U, 0U,
                                    amdgpu::MFMAPermB::none, instruction.is_tf32);
  }

 private:
  // The names say fp8 and bf8 for whichever of the two kinds the processor has.
  Value MultiplyFloat8(Value a, Value b, Value accumulators) {
    const Instruction& instruction = spec_.instruction();
    const bool is_mfma = instruction.family == Family::Mfma;
    const auto [first, second] = spec_.InstructionTypes();
    if (Ir::CountOf(a) == 2 * kChunkBytes) {
      // With constant scales of zero, LLVM takes the form that has none.
      const Value zero = ir_.Constant(0).value();
      return IssueScaledMatrixInstruction(a, b, accumulators, {zero, zero});
    }
    const Type type = is_mfma ? Type(ir_.builder().getI64Type()) : ir_.BitsOf(DataType::I32, 2);
    Values arguments{ir_.Bitcast(a, type), ir_.Bitcast(b, type), accumulators};
    constexpr int kBroadcastControls = 3;
    if (is_mfma) arguments.insert(arguments.end(), kBroadcastControls, ir_.Constant(0).value());
    return ir_.Intrinsic(
        fmt::format("llvm.amdgcn.{0}.f32.{1}x{1}x{2}.{3:.3}.{4:.3}", is_mfma ? "mfma" : "wmma",
                    instruction.m, instruction.k, ToString(first), ToString(second)),
        accumulators.getType(), arguments);
  }

  Ir& ir_;
  const KernelSpec& spec_;
  mlir::LLVM::GlobalOp lds_;
};

}  // namespace

std::unique_ptr<Machine> MakeAmdMachine(Ir& ir, const KernelSpec& spec) {
  return std::make_unique<AmdMachine>(ir, spec);
}

}  // namespace kiln::lowering
