#include "lowering/kernel/warp_specialized/epilogue.hpp"
#include "problem/float8.hpp"

namespace kiln::lowering {
namespace {

class Consumer {
 public:
  explicit Consumer(const Workgroup& workgroup)
      : workgroup_(workgroup),
        ir_(workgroup.ir),
        hopper_(workgroup.hopper),
        pipeline_(workgroup.pipeline),
        warpgroup_(workgroup),
        types_(workgroup.spec.InstructionTypes()) {}

  void Emit() const {
    const int ping_pong_consumers = pipeline_.ping_pong_consumers;
    const Int stride = workgroup_.tile_stride;
    const Int steps_of_other_consumer =
        warpgroup_.consumer * workgroup_.kernel.Index(workgroup_.spec.steps);
    ir_.Loop({workgroup_.first_tile + warpgroup_.consumer * stride, workgroup_.tile_count,
              stride * ping_pong_consumers},
             {workgroup_.Wrap(steps_of_other_consumer).value(), ir_.Constant(0).value()},
             [&](Int index, const Values& carried) {
               const Int steps_before(ir_, carried[0]);
               const Kernel::Tile tile = workgroup_.kernel.TileAt(index, workgroup_.rank);
               const Int steps = workgroup_.StepsOf(tile).count;
               const ConsumerEpilogue epilogue(workgroup_, warpgroup_, tile);
               const Values accumulators = SumOverK(index, steps_before, steps, epilogue.Initial());
               return Values{workgroup_.Wrap(steps_before + steps * ping_pong_consumers).value(),
                             epilogue.WriteOut(accumulators, {ir_, carried[1]}).value()};
             });
    if (!pipeline_.result_origin.coordinates.empty()) hopper_.BulkWaitGroupRead(0);
  }

 private:
  /// The stage of a tile's step and tap.
  Workgroup::Turn TurnOf(IndexMap operand, Int steps_before, Int step, int tap) const {
    if (!workgroup_.RingOf(operand).is_resident) step = step + steps_before;
    const int in_step = workgroup_.StagesInStep(operand);
    return workgroup_.TurnAt(operand, step * in_step + tap % in_step);
  }

  void Release(IndexMap operand, Int stage, Int condition) const {
    const Ring& ring = workgroup_.RingOf(operand);
    if (ring.is_resident) return;
    const Int barrier = workgroup_.EmptyBarrier(operand, stage);
    const Int lane = workgroup_.lane;
    condition = condition & (lane < lane.Like(ring.multicast));
    if (ring.multicast == 1) {
      hopper_.MbarrierArriveIf(condition, barrier);
    } else {
      hopper_.MbarrierArriveRemoteIf(condition, barrier, lane % ring.multicast);
    }
  }

  /// Frees the stages of the last tap of the step before `next`, if there was one.
  void ReleaseStepBefore(Int steps_before, Int next) const {
    for (const IndexMap operand : {A, B})
      Release(operand, TurnOf(operand, steps_before, next - 1, pipeline_.taps - 1).stage,
              next.Like(0) < next);
  }

  Hopper::Matrix MatrixAt(IndexMap operand, Int stage, int tap, int row, int k) const {
    constexpr int kAddressLimit =
        1 << 18;  // Above are the bits that pick a workgroup of the cluster.
    const Ring& ring = workgroup_.RingOf(operand);
    const int row_bytes =
        ring.is_along_k ? ring.LineBytes() : ring.ColumnStep() / ring.line_elements;
    if (ring.has_halo) row += pipeline_.first_tap_line + tap * pipeline_.lines_per_tap;
    const Int first = workgroup_.StageAddress(operand, stage.Like(0)) % kAddressLimit +
                      warpgroup_.first_row[operand] * row_bytes;
    const int offset =
        row * row_bytes + k * (ring.is_along_k ? ring.element_bytes : ring.LineBytes());
    return {first / kChunkBytes + stage * (ring.StageBytes() / kChunkBytes) + offset / kChunkBytes,
            ring.LineBytes(), ring.is_along_k, ring.ColumnStep()};
  }

  bool Promotes() const { return IsFloat8(types_[0]); }
  int Depth() const {
    return WarpSpecializedPipeline::kDepthBytes / pipeline_.rings[A].element_bytes;
  }

  std::span<Value> BlockOf(Values& accumulators, int block) const {
    const std::size_t registers = warpgroup_.layout.registers_in_block;
    return std::span(accumulators).subspan(block * registers, registers);
  }

  /// The left and the right one of an instruction.
  std::pair<Hopper::Matrix, Hopper::Matrix> MatricesAt(const std::array<Int, 2>& stages, int tap,
                                                       int block, int k) const {
    const IndexMap left = pipeline_.Left();
    const IndexMap right = pipeline_.Right();
    return {MatrixAt(left, stages[left], tap, block * WarpSpecializedPipeline::kLeftRows, k),
            MatrixAt(right, stages[right], tap, 0, k)};
  }

  void MultiplyTap(const std::array<Int, 2>& stages, int tap, Values& accumulators) const {
    hopper_.WgmmaFence();
    for (int k = 0; k < pipeline_.k; k += Depth()) {
      for (int block = 0; block < warpgroup_.layout.blocks; ++block) {
        const auto [left, right] = MatricesAt(stages, tap, block, k);
        hopper_.WgmmaMmaAsync(BlockOf(accumulators, block), left, right, types_);
      }
    }
    hopper_.WgmmaCommitGroup();
  }

  /// WGMMA sums 8-bit floats in about 14 bits, so each stage's sums start from zero, and are added
  /// in f32.
  void MultiplyTapAndPromote(const std::array<Int, 2>& stages, int tap,
                             Values& accumulators) const {
    for (int block = 0; block < warpgroup_.layout.blocks; ++block) {
      hopper_.WgmmaFence();
      Values sums;
      for (int k = 0; k < pipeline_.k; k += Depth()) {
        const auto [left, right] = MatricesAt(stages, tap, block, k);
        if (k == 0) {
          sums = hopper_.WgmmaMmaAsync(warpgroup_.layout.registers_in_block, left, right, types_);
        } else {
          hopper_.WgmmaMmaAsync(sums, left, right, types_);
        }
      }
      hopper_.WgmmaCommitGroup();
      hopper_.WgmmaWaitGroup(0, sums);
      for (const IndexMap operand : {A, B}) {
        const bool is_last_tap = tap + 1 == pipeline_.taps || workgroup_.StagesInStep(operand) > 1;
        if (is_last_tap && block + 1 == warpgroup_.layout.blocks)
          Release(operand, stages[operand], ir_.Constant(1, 1));
      }
      const std::span<Value> totals = BlockOf(accumulators, block);
      for (std::size_t index = 0; index < sums.size(); ++index)
        totals[index] = ir_.Add(totals[index], sums[index]);
      hopper_.Pin(totals);
    }
  }

  // Unless they are promoted, one batch of products is always under way while the stages of the one
  // before it are freed.
  void MultiplyStep(Int steps_before, Int step, Values& accumulators) const {
    std::array<Int, 2> stages;
    for (int tap = 0; tap < pipeline_.taps; ++tap) {
      const std::array<Int, 2> earlier = stages;
      for (const IndexMap operand : {A, B}) {
        if (tap >= workgroup_.StagesInStep(operand)) continue;
        const auto [stage, parity] = TurnOf(operand, steps_before, step, tap);
        hopper_.MbarrierWait(workgroup_.FullBarrier(operand, stage), parity);
        stages[operand] = stage;
      }
      if (Promotes()) {
        MultiplyTapAndPromote(stages, tap, accumulators);
        continue;
      }
      MultiplyTap(stages, tap, accumulators);
      hopper_.WgmmaWaitGroup(1);
      if (tap == 0) ReleaseStepBefore(steps_before, step);
      for (const IndexMap operand : {A, B}) {
        if (tap > 0 && tap < workgroup_.StagesInStep(operand))
          Release(operand, earlier[operand], ir_.Constant(1, 1));
      }
    }
  }

  Values SumOverK(Int index, Int steps_before, Int steps, const Values& initial) const {
    // A consumer that ran ahead would mistake an earlier round of a ring for its own.
    const bool takes_turns = pipeline_.ping_pong_consumers > 1;
    const int both_consumers = 2 * WarpSpecializedPipeline::kWarpgroup;
    if (takes_turns)
      ir_.If(workgroup_.first_tile < index,
             [&] { hopper_.BarSync(warpgroup_.consumer + 1, both_consumers); });
    Values accumulators = ir_.Loop(steps, initial, [&](Int step, Values carried) {
      MultiplyStep(steps_before, step, carried);
      return carried;
    });
    if (takes_turns) {
      ir_.If(index + workgroup_.tile_stride < workgroup_.tile_count,
             [&] { hopper_.BarArrive((warpgroup_.consumer ^ 1) + 1, both_consumers); });
    }
    if (Promotes()) return accumulators;
    hopper_.WgmmaWaitGroup(0, accumulators);
    ReleaseStepBefore(steps_before, steps);
    return accumulators;
  }

  const Workgroup& workgroup_;
  Ir& ir_;
  const Hopper& hopper_;
  const WarpSpecializedPipeline& pipeline_;
  Warpgroup warpgroup_;
  Hopper::Types types_;
};

}  // namespace

void Consume(const Workgroup& workgroup) { Consumer(workgroup).Emit(); }

}  // namespace kiln::lowering
