#include "lowering/machine/hopper.hpp"

#include "lowering/machine/ptx.hpp"

#include <fmt/format.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

#include <bit>

namespace kiln::lowering {
namespace {

/// The upper word of a matrix's descriptor.
unsigned LayoutWord(const Hopper::Matrix& matrix) {
  constexpr unsigned kLinesInGroup = 8;
  const auto line_bytes = static_cast<unsigned>(matrix.line_bytes);
  // 1, 2 and 3 stand for lines of 128, 64 and 32 bytes.
  const auto swizzle = static_cast<unsigned>(std::bit_width(128 / line_bytes));
  return kLinesInGroup * line_bytes / 16 | swizzle << 30;
}

Value AddressWord(const Hopper::Matrix& matrix) {
  return (matrix.start + ((matrix.is_along_k ? 1 : matrix.column_bytes / 16) << 16)).value();
}

// A descriptor's words are joined only here: ptxas 13.0 can lose the upper half of a 64-bit sum
// that is one.
struct Wgmma {
  Wgmma(std::size_t count, bool accumulates, const Hopper::Left& left, const Hopper::Matrix& right,
        const Hopper::Types& types) {
    const DataType type = types[0];
    const std::size_t first_input = accumulates ? 2 * count : count;
    const auto describe = [&](const char* name, const Hopper::Matrix& matrix) {
      text += fmt::format("mov.b64 {}, {{${}, {}}}; ", name, first_input + inputs.size(),
                          LayoutWord(matrix));
      inputs.push_back(AddressWord(matrix));
    };
    const auto* in_lds = std::get_if<Hopper::Matrix>(&left);
    if (in_lds != nullptr) {
      describe("left", *in_lds);
    } else {
      inputs = std::get<Values>(left);
    }
    describe("right", right);
    // Only floats can be negated, and only 16-bit ones transposed.
    std::string options = type == DataType::I8 ? "" : ", 1, 1";
    if (BytesOf(type) == 2 && in_lds != nullptr)
      options += fmt::format(", {:d}", !in_lds->is_along_k);
    if (BytesOf(type) == 2) options += fmt::format(", {:d}", !right.is_along_k);
    text += fmt::format(
        "wgmma.mma_async.sync.aligned.m64n{0}k{1}.{2}.{3}.{4} {5}, {6}, right, {7:d}{8}; }}",
        2 * count, 32 / BytesOf(type), type == DataType::I8 ? "s32" : "f32", MatrixTypeName(type),
        MatrixTypeName(types[1]), OperandList(0, count),
        in_lds != nullptr ? "left" : OperandList(first_input, 4), accumulates, options);
  }

  std::string text = "{ .reg .b64 left, right; ";
  Values inputs;
};

/// Appends a box's values to an instruction's inputs, and has the text that names them.
struct BoxOperands {
  BoxOperands(const Hopper::Box& box, Values& inputs) {
    inputs.push_back(box.map);
    origin = fmt::format("[${}, {}]", inputs.size() - 1,
                         OperandList(inputs.size(), box.coordinates.size()));
    std::ranges::transform(box.coordinates, std::back_inserter(inputs), &Int::value);
    if (box.tap_offsets.empty()) return;
    mode = ".im2col";
    taps = ", " + OperandList(inputs.size(), box.tap_offsets.size());
    for (const Int offset : box.tap_offsets) inputs.push_back(offset.As(16).value());
  }

  std::string mode, origin, taps;
};

}  // namespace

Int Hopper::Address(Value lds) const {
  return {ir_, ir_.Make<mlir::LLVM::PtrToIntOp>(ir_.builder().getI32Type(), lds)};
}

Int Hopper::ThreadIndex() const {
  return {ir_, Ptx(ir_, "mov.u32 $0, %tid.x;", {}, {ir_.builder().getI32Type()})[0]};
}

Int Hopper::Uniform(Int value) const {
  return {ir_, Ptx(ir_, "shfl.sync.idx.b32 $0, $1, 0, 31, -1;", {value.value()},
                   {value.value().getType()})[0]};
}

Int Hopper::ElectSync() const {
  return {ir_, Ptx(ir_, "elect.sync _|$0, -1;", {}, {ir_.builder().getI1Type()})[0]};
}

void Hopper::BarWarpSync() const { Ptx(ir_, "bar.warp.sync -1;"); }

void Hopper::BarrierCluster() const {
  Ptx(ir_, "barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
}

void Hopper::BarSync(Int barrier, int threads) const {
  Ptx(ir_, fmt::format("bar.sync $0, {};", threads), {barrier.value()});
}

void Hopper::BarArrive(Int barrier, int threads) const {
  Ptx(ir_, fmt::format("bar.arrive $0, {};", threads), {barrier.value()});
}

void Hopper::MbarrierInit(Int barrier, int arrivals) const {
  Ptx(ir_, fmt::format("mbarrier.init.shared::cta.b64 [$0], {};", arrivals), {barrier.value()});
}

void Hopper::FenceMbarrierInit() const { Ptx(ir_, "fence.mbarrier_init.release.cluster;"); }

void Hopper::MbarrierWait(Int barrier, Int parity) const {
  Ptx(ir_,
      "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [$0], $1; "
      "@!done bra again; }",
      {barrier.value(), parity.value()});
}

void Hopper::MbarrierArriveExpectTx(Int barrier, int bytes) const {
  Ptx(ir_, fmt::format("mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], {};", bytes),
      {barrier.value()});
}

void Hopper::MbarrierArriveIf(Int condition, Int barrier) const {
  Ptx(ir_, "@$0 mbarrier.arrive.shared::cta.b64 _, [$1];", {condition.value(), barrier.value()});
}

void Hopper::MbarrierArriveRemoteIf(Int condition, Int barrier, Int rank_in_cluster) const {
  Ptx(ir_,
      "{ .reg .b32 there; mapa.shared::cluster.u32 there, $1, $2; "
      "@$0 mbarrier.arrive.shared::cluster.b64 _, [there]; }",
      {condition.value(), barrier.value(), rank_in_cluster.value()});
}

void Hopper::CpAsyncMbarrierArrive(Int barrier) const {
  Ptx(ir_, "cp.async.mbarrier.arrive.noinc.shared::cta.b64 [$0];", {barrier.value()});
}

void Hopper::PrefetchTensormap(Value map) const { Ptx(ir_, "prefetch.tensormap [$0];", {map}); }

void Hopper::TmaPrefetch(const Box& box) const {
  Values inputs;
  const auto [mode, origin, taps] = BoxOperands(box, inputs);
  Ptx(ir_,
      fmt::format("cp.async.bulk.prefetch.tensor.{}d.L2.global{} {}{};", box.coordinates.size(),
                  mode, origin, taps),
      inputs);
}

void Hopper::TmaLoad(Int to, const Box& box, Int barrier, int multicast) const {
  Values inputs{to.value(), barrier.value()};
  const auto [mode, origin, taps] = BoxOperands(box, inputs);
  std::string operands = fmt::format("[$0], {}, [$1]{}", origin, taps);
  if (multicast > 1) {
    operands += fmt::format(", ${}", inputs.size());
    inputs.push_back(ir_.Constant((1 << multicast) - 1, 16).value());
  }
  Ptx(ir_,
      fmt::format(
          "cp.async.bulk.tensor.{}d.shared::cluster.global{}.mbarrier::complete_tx::bytes{} {};",
          box.coordinates.size(), mode, multicast > 1 ? ".multicast::cluster" : "", operands),
      inputs);
}

Value Hopper::CreatePolicy(Int evicts_first) const {
  const auto policy = [&](const char* priority) {
    return Ptx(ir_, fmt::format("createpolicy.fractional.L2::evict_{}.b64 $0, 1.0;", priority), {},
               {ir_.builder().getI64Type()})[0];
  };
  return ir_.Select(evicts_first, policy("first"), policy("normal"));
}

void Hopper::TmaStore(Value map, const std::vector<Int>& coordinates, Int from,
                      Value policy) const {
  Values inputs{map, from.value(), policy};
  std::ranges::transform(coordinates, std::back_inserter(inputs), &Int::value);
  Ptx(ir_,
      fmt::format("cp.async.bulk.tensor.{}d.global.shared::cta.bulk_group.L2::cache_hint [$0, {}], "
                  "[$1], $2; "
                  "cp.async.bulk.commit_group;",
                  coordinates.size(), OperandList(3, coordinates.size())),
      inputs);
}

void Hopper::BulkWaitGroupRead(int pending) const {
  Ptx(ir_, fmt::format("cp.async.bulk.wait_group.read {};", pending));
}

void Hopper::FenceProxyAsync() const { Ptx(ir_, "fence.proxy.async.shared::cta;"); }

void Hopper::WgmmaFence() const { Ptx(ir_, "wgmma.fence.sync.aligned;"); }

void Hopper::WgmmaMmaAsync(std::span<Value> accumulators, const Left& left, const Matrix& right,
                           const Types& types) const {
  const Wgmma wgmma(accumulators.size(), true, left, right, types);
  UpdateByPtx(ir_, accumulators, wgmma.text, wgmma.inputs);
}

Values Hopper::WgmmaMmaAsync(int count, const Left& left, const Matrix& right,
                             const Types& types) const {
  const Wgmma wgmma(count, false, left, right, types);
  return Ptx(ir_, wgmma.text, wgmma.inputs, std::vector<Type>(count, ir_.builder().getF32Type()));
}

void Hopper::WgmmaCommitGroup() const { Ptx(ir_, "wgmma.commit_group.sync.aligned;"); }

void Hopper::WgmmaWaitGroup(int pending) const {
  Ptx(ir_, fmt::format("wgmma.wait_group.sync.aligned {};", pending));
}

void Hopper::WgmmaWaitGroup(int pending, std::span<Value> accumulators) const {
  UpdateByPtx(ir_, accumulators, fmt::format("wgmma.wait_group.sync.aligned {};", pending), {});
}

void Hopper::Pin(std::span<Value> values) const { UpdateByPtx(ir_, values, "", {}); }

Value Hopper::CvtRelu(Value low, Value high, DataType type) const {
  return Ptx(ir_, fmt::format("cvt.rn.relu.{}x2.f32 $0, $1, $2;", ToString(type)), {high, low},
             {ir_.builder().getI32Type()})[0];
}

void Hopper::Stmatrix(Int row, const Values& words, bool transposes) const {
  Values inputs{row.value()};
  inputs.insert(inputs.end(), words.begin(), words.end());
  Ptx(ir_,
      fmt::format("stmatrix.sync.aligned.m8n8.x4{}.shared.b16 [$0], {};",
                  transposes ? ".trans" : "", OperandList(1, words.size())),
      inputs);
}

}  // namespace kiln::lowering
