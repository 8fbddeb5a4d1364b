#include "lowering/kernel/interleaved/scales.hpp"

#include "problem/float8.hpp"
#include "problem/quantization.hpp"

namespace kiln::lowering {

WaveScales::WaveScales(const Kernel& kernel, const Kernel::Tile& tile)
    : kernel_(kernel),
      ir_(kernel.ir),
      pipeline_(kernel.spec.As<InterleavedPipeline>()),
      reader_(kernel, *kernel.spec.scales, tile.batch) {
  const Instruction& instruction = pipeline_.instruction;
  const Int thread = kernel.machine.ThreadIndex();
  const Int lane = thread % instruction.wave_size;
  const Int wave = thread / instruction.wave_size;
  own_k_ =
      pipeline_.scaling == Scaling::InInstruction ? lane / instruction.m * kMxBlock : lane.Like(0);
  for (const IndexMap operand : {A, B}) {
    if (!reader_.Has(operand)) continue;
    const Int first = operand == A ? tile.first_m + wave / pipeline_.waves_n * instruction.m
                                   : tile.first_n + wave % pipeline_.waves_n * instruction.m;
    const int apart = pipeline_.tiles_per_scale[operand] * pipeline_.Waves(operand) * instruction.m;
    const Point depth = reader_.OfDepth(operand, own_k_);
    for (int load = 0; load < pipeline_.ScaleLoads(operand); ++load) {
      const Point place =
          reader_.OfRow(operand, first + lane % instruction.m + load * apart) + depth;
      lane_offsets_[operand].push_back(place.values[0].As(32) * BytesOf(reader_.TypeOf(operand)));
    }
    loaded_[operand].resize(lane_offsets_[operand].size());
  }
}

Actions WaveScales::Loads(const TileAddresses::Step& step) {
  Actions actions;
  for (const IndexMap operand : {A, B}) {
    for (std::size_t load = 0; load < lane_offsets_[operand].size(); ++load) {
      actions.emplace_back([=, this] {
        const DataType type = reader_.TypeOf(operand);
        const Int k = step.index * pipeline_.k;
        Int offset = lane_offsets_[operand][load];
        if (step.may_pass_end) {
          const Int has_depth = reader_.HasDepth(k + own_k_);
          offset = ir_.Select(has_depth, offset, ir_.Constant(kBufferBytes));
        }
        const Int of_step = reader_.OfDepth(operand, k).values[0].As(32) * BytesOf(type);
        const Value bits = kernel_.machine.amd_memory().BufferLoad(
            ir_.BitsOf(type, 1), {reader_.Pointer(operand), of_step, step.is_wanted}, offset);
        loaded_[operand][load] = Int(ir_, ir_.Element(bits, 0)).As(32).value();
      });
    }
  }
  return actions;
}

void WaveScales::ForEachCarried(llvm::function_ref<void(Value&)> visit) {
  for (Values& words : loaded_) std::ranges::for_each(words, visit);
}

Value WaveScales::WordOf(IndexMap operand, int tile) const {
  if (!reader_.Has(operand)) return ir_.Constant(kE8M0One).value();
  return current_[operand][tile / pipeline_.tiles_per_scale[operand]];
}

Value WaveScales::FactorOf(IndexMap operand, int tile) const {
  const DataType type = reader_.Has(operand) ? reader_.TypeOf(operand) : DataType::E8M0;
  const Int bits = Int(ir_, WordOf(operand, tile)).As(8 * BytesOf(type));
  return ir_.Element(ir_.Widen(ir_.FromElements({bits.value()}), type), 0);
}

void WaveScales::Promote(Value product, int i, int j, Value& sum) {
  constexpr std::size_t kProductsInFlight = 2;
  put_off_.push_back({product, i, j, &sum});
  CatchUp(kProductsInFlight);
}

void WaveScales::CatchUp(std::size_t left) {
  for (; put_off_.size() > left; put_off_.pop_front()) {
    const auto [product, i, j, sum] = put_off_.front();
    const Value of_row = FactorOf(A, i);
    const Value factors = ir_.Broadcast(ir_.Multiply(of_row, FactorOf(B, j)), Ir::CountOf(product));
    *sum = ir_.MultiplyAdd(ir_.ToFloats(product), factors, *sum);
    kernel_.machine.Finish(*sum);
  }
}

}  // namespace kiln::lowering
