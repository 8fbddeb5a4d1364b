// A host kernel has the entry point and signature table that kiln's host device expects.

#include "lowering/machine/declarations.hpp"
#include "lowering/machine/machine.hpp"
#include "lowering/machine/matrix_model.hpp"
#include "support/fail.hpp"

#include <kiln/host_abi.h>

namespace kiln::lowering {
namespace {

namespace llvm_ir = mlir::LLVM;
using kiln_host::WorkItem;

std::string BytesOfWords(const std::vector<unsigned>& words) {
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(unsigned)};
}

class HostMachine final : public Machine {
 public:
  HostMachine(Ir& ir, const KernelSpec& spec, const std::string& cpu_level) : ir_(ir), spec_(spec) {
    const auto tiled = spec.Is<TiledPipeline>() ? spec.As<TiledPipeline>() : TiledPipeline();
    const Family family = tiled.instruction.family;
    if (spec.Is<WarpSpecializedPipeline>() || family == Family::Mma || tiled.operands[A].is_async ||
        tiled.operands[B].is_async) {
      Fail(Status::Unsupported, "the host has no model of NVIDIA's memory instructions");
    }
    DeclareTable(cpu_level);
    if (spec.lds_bytes > 0) lds_ = DeclareWorkgroupMemory("lds", spec.lds_bytes);
    const bool has_buffers = spec.buffer_format != BufferFormat::None;
    const bool is_attention = spec.Is<AttentionKernel>();
    if (spec.Is<InterleavedPipeline>() || family == Family::Mfma || family == Family::Wmma ||
        (is_attention && !spec.instruction().IsPlain()))
      DefineModel();
    if (has_buffers || is_attention)
      exchange_ = DeclareWorkgroupMemory("exchange", spec.threads * kChunkBytes);

    const auto zeros = DeclareZeros(ir, 0);
    auto function = BeginFunction(ir, "kiln_entry_0", {ir.PointerType(), ir.PointerType()});
    item_ = function.getArgument(0);
    zeros_ = ir.Make<llvm_ir::AddressOfOp>(zeros);
    for (int index = 0; const Type type : ParameterTypes(ir, spec, 0)) {
      const Value address =
          ir.Advance(function.getArgument(1), ir.Constant(index++), sizeof(void*));
      arguments_.push_back(ir.Load(type, ir.Load(ir.PointerType(), address, alignof(void*)), 1));
    }
    if (has_buffers) amd_memory_ = MakeAmdMemoryModel(ir, *this, spec, AddressFrom(exchange_));
  }

  Int ThreadIndex() override { return ir_.LoadInt(Member(offsetof(WorkItem, thread_index)), 32); }
  Int WorkgroupIndex() override { return ir_.LoadInt(Member(offsetof(WorkItem, group_index)), 32); }
  Value Lds() override { return AddressFrom(lds_); }

  void Barrier() override { CountAtBarrier(ir_.Constant(0)); }

  Int Any(Int condition) override {
    return ir_.Constant(0) < CountAtBarrier(condition.As(32)).As(32);
  }

  Value Exp2(Value x) override { return ir_.Make<llvm_ir::Exp2Op>(x); }

  Value Reciprocal(Value x) override {
    const auto ones = mlir::DenseElementsAttr::get(mlir::cast<mlir::VectorType>(x.getType()), 1.0F);
    return ir_.Make<llvm_ir::FDivOp>(ir_.Make<llvm_ir::ConstantOp>(x.getType(), ones), x);
  }

  Value Shuffle(Value word, LaneMap source) override {
    const Value words = AddressFrom(exchange_);
    const Int thread = ThreadIndex();
    ir_.Store(word, ir_.Advance(words, thread, 4), 4);
    Barrier();
    const Int other = ir_.LoadInt(ir_.Advance(words, source.Of(thread), 4), 32);
    Barrier();
    return other.value();
  }

  Value IssueMatrixInstruction(Value a, Value b, Value accumulators) override {
    return CallModel(a, b, {accumulators});
  }

  Value IssueScaledMatrixInstruction(Value a, Value b, Value accumulators,
                                     const std::array<Value, 2>& scales) override {
    return CallModel(a, b, {accumulators, scales[0], scales[1]});
  }

 private:
  Value CallModel(Value a, Value b, const Values& rest) {
    const Type bits = model_.getArgument(1).getType();
    const Values arguments = Joined({item_, ir_.Bitcast(a, bits), ir_.Bitcast(b, bits)}, rest);
    return ir_.Make<llvm_ir::CallOp>(model_, mlir::ValueRange(arguments)).getResult();
  }

  /// The low half of the result counts the threads whose predicate holds.
  Int CountAtBarrier(Int predicate) {
    auto& builder = ir_.builder();
    const auto type = llvm_ir::LLVMFunctionType::get(builder.getI64Type(),
                                                     {ir_.PointerType(), builder.getI32Type()});
    const Value barrier =
        ir_.Load(ir_.PointerType(), Member(offsetof(WorkItem, barrier)), alignof(void*));
    return {ir_,
            ir_.Make<llvm_ir::CallOp>(type, mlir::ValueRange{barrier, item_, predicate.value()})
                .getResult()};
  }

  Value Member(std::size_t offset) {
    return ir_.Advance(item_, ir_.Constant(static_cast<int>(offset)));
  }

  // A workgroup runs on one thread. The address comes from a function, because LLVM would keep
  // values in AVX-512's upper registers across the lookup, and the C library overwrites them.
  llvm_ir::LLVMFuncOp DeclareWorkgroupMemory(const std::string& name, int bytes) {
    auto global = DeclareMemory(ir_, name, bytes, 0);
    global.setThreadLocal_(true);
    const mlir::OpBuilder::InsertionGuard guard(ir_.builder());
    auto function = BeginFunction(ir_, name + "_address", {}, ir_.PointerType());
    function.setLinkage(llvm_ir::Linkage::Internal);
    function.setNoInline(true);
    ir_.Make<llvm_ir::ReturnOp>(ir_.Make<llvm_ir::AddressOfOp>(global).getResult());
    return function;
  }

  Value AddressFrom(llvm_ir::LLVMFuncOp memory) {
    return ir_.Make<llvm_ir::CallOp>(memory, mlir::ValueRange()).getResult();
  }

  void DeclareTable(const std::string& cpu_level) {
    std::vector<unsigned> sizes(spec_.pointer_count, sizeof(void*));
    sizes.resize(sizes.size() + spec_.scalar_count, sizeof(std::int32_t));
    sizes.push_back(0);
    for (const auto& [symbol, bytes] :
         {std::pair("kiln_abi_version", BytesOfWords({kiln_host::kAbiVersion})),
          std::pair("kiln_cpu_level", cpu_level + '\0'),
          std::pair("kiln_name_0", spec_.name + '\0'),
          std::pair("kiln_signature_0", BytesOfWords(sizes))}) {
      ir_.Make<llvm_ir::GlobalOp>(
          llvm_ir::LLVMArrayType::get(ir_.builder().getI8Type(), bytes.size()), true,
          llvm_ir::Linkage::External, symbol, ir_.builder().getStringAttr(bytes));
    }
  }

  void DefineModel() {
    const auto scratch = DeclareWorkgroupMemory("model_scratch", MatrixModel::ScratchBytes(spec_));
    const Instruction& instruction = spec_.instruction();
    const Type operand = ir_.BitsOf(spec_.TypeOf(A), instruction.k / instruction.k_groups);
    const Type accumulators =
        ir_.VectorOf(AccumulatorOf(spec_.TypeOf(A)), instruction.AccumulatorsPerLane());
    const mlir::OpBuilder::InsertionGuard guard(ir_.builder());
    std::vector<Type> parameters{ir_.PointerType(), operand, operand, accumulators};
    const auto* interleaved = std::get_if<InterleavedPipeline>(&spec_.body);
    if (interleaved != nullptr && interleaved->scaling == Scaling::InInstruction)
      parameters.insert(parameters.end(), 2, ir_.builder().getI32Type());
    model_ = BeginFunction(ir_, instruction.Name(), parameters, accumulators);
    model_.setLinkage(llvm_ir::Linkage::Internal);
    item_ = model_.getArgument(0);
    const auto barrier = [&] { Barrier(); };
    const MatrixModel model{ir_, spec_, ThreadIndex(), AddressFrom(scratch), barrier};
    ir_.Make<llvm_ir::ReturnOp>(model.Issue(model_.getArgument(1), model_.getArgument(2),
                                            model_.getArgument(3),
                                            Values(model_.args_begin() + 4, model_.args_end())));
  }

  Ir& ir_;
  const KernelSpec& spec_;
  Value item_;  // Of the function that is being built.
  llvm_ir::LLVMFuncOp lds_;
  llvm_ir::LLVMFuncOp exchange_;
  llvm_ir::LLVMFuncOp model_;
};

}  // namespace

std::unique_ptr<Machine> MakeHostMachine(Ir& ir, const KernelSpec& spec,
                                         const std::string& cpu_level) {
  return std::make_unique<HostMachine>(ir, spec, cpu_level);
}

}  // namespace kiln::lowering
