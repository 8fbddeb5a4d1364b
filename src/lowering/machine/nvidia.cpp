#include "lowering/machine/declarations.hpp"
#include "lowering/machine/machine.hpp"
#include "lowering/machine/ptx.hpp"
#include "problem/float8.hpp"
#include "support/fail.hpp"
#include "target/tensor_map.hpp"

#include <fmt/format.h>
#include <mlir/Dialect/LLVMIR/NVVMDialect.h>

namespace kiln::lowering {
namespace {

namespace nvvm = mlir::NVVM;

/// Whether it fits half of a thread's registers with no spills.
bool IsSmallDirectKernel(const KernelSpec& spec) {
  constexpr int kFewAccumulators = 16;
  constexpr int kFewProducts = 256;
  const auto* direct = std::get_if<DirectPipeline>(&spec.body);
  if (direct == nullptr || direct->m * direct->vector > kFewAccumulators) return false;
  std::int64_t products = std::int64_t{direct->m} * direct->vector;
  for (const Dim& dim : spec.contraction.dims) {
    if (dim.role == Tap) products *= dim.extent.value.number;
  }
  return products <= kFewProducts;
}

nvvm::MMATypes MmaTypeOf(DataType type) {
  switch (type) {
    case DataType::F16:
      return nvvm::MMATypes::f16;
    case DataType::Bf16:
      return nvvm::MMATypes::bf16;
    case DataType::I8:
      return nvvm::MMATypes::s8;
    case DataType::F32:
      return nvvm::MMATypes::tf32;
    default:
      Fail(Status::Internal, "NVVM's mma.sync takes no {}", ToString(type));
  }
}

class NvidiaMachine final : public Machine {
 public:
  NvidiaMachine(Ir& ir, const KernelSpec& spec)
      : ir_(ir), spec_(spec), i32_(ir.builder().getI32Type()) {
    auto& builder = ir.builder();
    builder.getContext()->loadDialect<nvvm::NVVMDialect>();
    if (spec.lds_bytes > 0)
      lds_ = DeclareMemory(ir, "kiln$lds", spec.has_dynamic_lds ? 0 : spec.lds_bytes,
                           kLdsAddressSpace);
    const auto zeros = DeclareZeros(ir, kGlobalAddressSpace);
    std::vector<Type> parameters = ParameterTypes(ir, spec, kGlobalAddressSpace);
    const auto first_map = static_cast<unsigned>(parameters.size());
    parameters.resize(first_map + spec.tensor_map_count, ir.PointerType());
    auto function = BeginFunction(ir, spec.name, parameters);
    for (unsigned index = first_map; index < parameters.size(); ++index) {
      const Type bytes =
          mlir::LLVM::LLVMArrayType::get(builder.getI8Type(), sizeof(TensorMap::Encoded));
      function.setArgAttr(index, "llvm.byval", mlir::TypeAttr::get(bytes));
      function.setArgAttr(index, "llvm.align",
                          builder.getI64IntegerAttr(alignof(TensorMap::Encoded)));
      function.setArgAttr(index, "nvvm.grid_constant", builder.getUnitAttr());
    }
    // It has a compute unit to itself, and so all the registers.
    if (spec.Is<WarpSpecializedPipeline>())
      function->setAttr("nvvm.minctasm", builder.getI32IntegerAttr(1));
    // A few registers past half of them would halve the waves that hide its loads.
    if (IsSmallDirectKernel(spec)) function->setAttr("nvvm.minctasm", builder.getI32IntegerAttr(2));
    if (const auto* attention = std::get_if<AttentionKernel>(&spec.body);
        attention != nullptr && attention->IsWgmma()) {
      function->setAttr("nvvm.minctasm",
                        builder.getI32IntegerAttr(attention->wgmma.workgroups_per_cu));
    }
    if (spec.grid.ClusterSize() > 1)
      function->setAttr("nvvm.cluster_dim",
                        builder.getDenseI32ArrayAttr({spec.grid.ClusterSize(), 1, 1}));
    function->setAttr("nvvm.kernel", builder.getUnitAttr());
    function->setAttr("nvvm.reqntid", builder.getDenseI32ArrayAttr({spec.threads, 1, 1}));
    arguments_.assign(function.args_begin(), function.args_end());
    zeros_ = ir.Make<mlir::LLVM::AddressOfOp>(zeros);
  }

  Int ThreadIndex() override {
    const auto range = mlir::LLVM::ConstantRangeAttr::get(i32_.getContext(), 32, 0, spec_.threads);
    return {ir_, ir_.Make<nvvm::ThreadIdXOp>(i32_, range)};
  }
  Int WorkgroupIndex() override { return {ir_, ir_.Make<nvvm::BlockIdXOp>(i32_)}; }
  Value Lds() override { return ir_.Make<mlir::LLVM::AddressOfOp>(lds_); }
  void Barrier() override { ir_.Make<nvvm::Barrier0Op>(); }

  // ptxas moves no access to memory across a warp's barrier.
  void SchedBarrier() override {
    if (spec_.Is<TiledPipeline>()) Ptx(ir_, "bar.warp.sync 0xffffffff;");
  }

  void GridDependencyWait() override {
    if (!spec_.has_dependent_launch) return;
    ir_.Make<nvvm::GriddepcontrolOp>(nvvm::GridDepActionKind::launch_dependents);
    ir_.Make<nvvm::GriddepcontrolOp>(nvvm::GridDepActionKind::wait);
  }

  void CpAsync(Value lds, Value source, int bytes, Int is_valid) override {
    // Only whole chunks may bypass the L1 cache.
    const auto cache =
        bytes == kChunkBytes ? nvvm::LoadCacheModifierKind::CG : nvvm::LoadCacheModifierKind::CA;
    const bool is_always_valid = is_valid.AsConstant().value_or(0) != 0;
    const Value read_bytes =
        is_always_valid ? Value()
                        : ir_.Select(is_valid, ir_.Constant(bytes), ir_.Constant(0)).value();
    ir_.Make<nvvm::CpAsyncOp>(lds, source, static_cast<std::uint32_t>(bytes), cache, read_bytes);
  }
  void CpAsyncCommitGroup() override { ir_.Make<nvvm::CpAsyncCommitGroupOp>(); }
  void CpAsyncWaitGroup(int pending) override {
    ir_.Make<nvvm::CpAsyncWaitGroupOp>(static_cast<std::uint32_t>(pending));
  }

  // A predicate is free, where choosing between addresses takes more than the load does.
  Value LoadOrZeros(Ir& ir, DataType type, int count, Value address, Int is_valid) override {
    const int bytes = count * BytesOf(type);
    if (bytes == 1 || is_valid.AsConstant())
      return Machine::LoadOrZeros(ir, type, count, address, is_valid);
    const int bits = bytes == 2 ? 16 : 32;
    Values words(8 * bytes / bits, ir.Constant(0, bits).value());
    const std::size_t size = words.size();
    UpdateByPtx(ir, words,
                fmt::format("@${} ld.global{}.b{} {}, [${}];", 2 * size,
                            size > 1 ? fmt::format(".v{}", size) : "", bits, OperandList(0, size),
                            2 * size + 1),
                {is_valid.value(), address});
    return ir.FromElements(words);
  }

  Value Exp2(Value x) override { return ir_.MapIntrinsic("llvm.nvvm.ex2.approx.ftz.f32", x); }
  Value Reciprocal(Value x) override { return ir_.MapIntrinsic("llvm.nvvm.rcp.approx.ftz.f", x); }

  Value LoadChunk(Ir& ir, Value lds) override {
    if (spec_.As<TiledPipeline>().instruction.family != Family::Mma)
      return Machine::LoadChunk(ir, lds);
    const auto shape = nvvm::LdStMatrixShapeAttr::get(ir.builder().getContext(), 8, 8);
    return ir.FromElements(ir.MembersOf(ir.Make<nvvm::LdMatrixOp>(
        FourOf(i32_), lds, 4U, nvvm::MMALayout::row, shape, nvvm::LdStMatrixEltType::B16)));
  }

  Value Shuffle(Value word, LaneMap source) override {
    constexpr int kLastLane = 31;
    const Int lane = source.Of(ThreadIndex() % (kLastLane + 1));
    return ir_.Intrinsic(
        "llvm.nvvm.shfl.sync.idx.i32", i32_,
        {ir_.Constant(-1).value(), word, lane.value(), lane.Like(kLastLane).value()});
  }

  Int Any(Int condition) override {
    return {ir_, ir_.Intrinsic("llvm.nvvm.vote.any.sync", condition.value().getType(),
                               {ir_.Constant(-1).value(), condition.value()})};
  }

  Value PackHalves(Ir& ir, Value first, Value second, bool are_high) override {
    const Value selector = ir.Constant(are_high ? 0x7632 : 0x5410).value();
    return ir.Intrinsic("llvm.nvvm.prmt", i32_, {first, second, selector});
  }

  // The registers of a 16 by 16 tile are its top left, bottom left, top right and bottom right. For
  // b, the top and the bottom go to an instruction each.
  Value IssueMatrixInstruction(Value a, Value b, Value accumulators) override {
    const Values left = Registers(a);
    const Values right = Registers(b);
    if (IsFloat8(spec_.TypeOf(A))) return ir_.Add(accumulators, MultiplyFloat8(left, right));
    const auto type = MmaTypeOf(spec_.TypeOf(A));
    const auto overflow =
        type == nvvm::MMATypes::s8 ? std::optional(nvvm::MMAIntOverflow::wrapped) : std::nullopt;
    Values results;
    for (const int half : {0, 1}) {
      Values earlier;
      for (int index = 0; index < 4; ++index)
        earlier.push_back(ir_.Element(accumulators, 4 * half + index));
      const Values added = ir_.MembersOf(ir_.Make<nvvm::MmaOp>(
          FourOf(earlier[0].getType()), mlir::ValueRange(left),
          mlir::ValueRange{right[half], right[half + 2]}, mlir::ValueRange(earlier),
          llvm::ArrayRef<std::int64_t>{16, 8, spec_.instruction().k},
          std::optional<nvvm::MMAB1Op>(), overflow, std::optional(std::array{type, type}),
          std::optional(std::array{nvvm::MMALayout::row, nvvm::MMALayout::col})));
      results.insert(results.end(), added.begin(), added.end());
    }
    return ir_.FromElements(results);
  }

 private:
  Type FourOf(Type type) { return ir_.StructOf({type, type, type, type}); }

  // From zero, since the instruction sums 8-bit floats in fewer bits than f32 has.
  Value MultiplyFloat8(const Values& left, const Values& right) {
    const std::string text = fmt::format(
        "mma.sync.aligned.m16n8k32.row.col.f32.{}.{}.f32 {}, {}, {}, {{$10, $10, $10, $10}};",
        MatrixTypeName(spec_.TypeOf(A)), MatrixTypeName(spec_.TypeOf(B)), OperandList(0, 4),
        OperandList(4, 4), OperandList(8, 2));
    const Type f32 = ir_.builder().getF32Type();
    Values products;
    for (const int half : {0, 1}) {
      Values inputs = left;
      inputs.insert(inputs.end(), {right[half], right[half + 2], ir_.Zero(f32)});
      std::ranges::copy(Ptx(ir_, text, inputs, std::vector(4, f32)), std::back_inserter(products));
    }
    return ir_.FromElements(products);
  }

  Values Registers(Value fragment) {
    const Value words = ir_.Bitcast(fragment, ir_.BitsOf(DataType::I32, 4));
    const Type type = spec_.TypeOf(A) == DataType::F16 ? ir_.VectorOf(DataType::F16, 2) : i32_;
    Values registers;
    for (const int index : {0, 1, 2, 3})
      registers.push_back(ir_.Bitcast(ir_.Element(words, index), type));
    return registers;
  }

  Ir& ir_;
  const KernelSpec& spec_;
  Type i32_;
  mlir::LLVM::GlobalOp lds_;
};

}  // namespace

std::unique_ptr<Machine> MakeNvidiaMachine(Ir& ir, const KernelSpec& spec) {
  return std::make_unique<NvidiaMachine>(ir, spec);
}

}  // namespace kiln::lowering
