#include "lowering/kernel/streamed/fragments.hpp"

namespace kiln::lowering {
namespace {

class Consumer {
 public:
  explicit Consumer(const Stream& stream)
      : stream_(stream),
        ir_(stream.ir),
        hopper_(stream.hopper),
        streaming_(stream.streaming),
        warpgroup_(stream) {}

  void Emit() const {
    const int teams = streaming_.teams;
    const Int stride = stream_.tile_stride;
    const Int steps_of_other_team = warpgroup_.team * stream_.kernel.Index(stream_.spec.steps);
    ir_.Loop({stream_.first_tile + warpgroup_.team * stride, stream_.tile_count, stride * teams},
             {stream_.Wrap(steps_of_other_team).value(), ir_.Constant(0).value()},
             [&](Int index, const Values& carried) {
               const Int steps_before(ir_, carried[0]);
               const Kernel::Tile tile = stream_.kernel.TileAt(index, stream_.rank);
               const Int steps = stream_.StepsOf(tile).count;
               const Fragments fragments(stream_, warpgroup_, tile);
               const Values sums = SumOverK(index, steps_before, steps, fragments.Initial());
               return Values{stream_.Wrap(steps_before + steps * teams).value(),
                             fragments.WriteOut(sums, {ir_, carried[1]}).value()};
             });
    if (!streaming_.result_origin.coordinates.empty()) hopper_.AwaitStores(0);
  }

 private:
  /// The stage of a tile's step and tap.
  Stream::Turn TurnOf(Form operand, Int steps_before, Int step, int tap) const {
    if (!stream_.RingOf(operand).is_resident) step = step + steps_before;
    const int in_step = stream_.StagesInStep(operand);
    return stream_.TurnAt(operand, step * in_step + tap % in_step);
  }

  void Release(Form operand, Int stage, Int condition) const {
    const Ring& ring = stream_.RingOf(operand);
    if (ring.is_resident) return;
    const Int barrier = stream_.EmptyBarrier(operand, stage);
    const Int lane = stream_.lane;
    condition = condition & (lane < lane.Like(ring.sharers));
    if (ring.sharers == 1) {
      hopper_.ArriveIf(condition, barrier);
    } else {
      hopper_.ArriveInGroupIf(condition, barrier, lane % ring.sharers);
    }
  }

  /// Frees the stages of the last tap of the step before `next`, if there was one.
  void ReleaseStepBefore(Int steps_before, Int next) const {
    for (const Form operand : {A, B})
      Release(operand, TurnOf(operand, steps_before, next - 1, streaming_.taps - 1).stage,
              next.Like(0) < next);
  }

  Hopper::Matrix MatrixAt(Form operand, Int stage, int tap, int row, int k) const {
    constexpr int kAddressLimit = 1 << 18;  // Above are the bits that pick a group of the cluster.
    const Ring& ring = stream_.RingOf(operand);
    const int row_bytes =
        ring.is_along_k ? ring.LineBytes() : ring.ColumnStep() / ring.line_elements;
    if (ring.has_halo) row += streaming_.first_tap_line + tap * streaming_.lines_per_tap;
    const Int first = stream_.StageAddress(operand, stage.Like(0)) % kAddressLimit +
                      warpgroup_.first_row[operand] * row_bytes;
    const int offset = row * row_bytes + k * (ring.is_along_k ? 2 : ring.LineBytes());
    return {first / kChunkBytes + stage * (ring.StageBytes() / kChunkBytes) + offset / kChunkBytes,
            ring.LineBytes(), ring.is_along_k, ring.ColumnStep()};
  }

  void MultiplyTap(const std::array<Int, 2>& stages, int tap, Values& sums) const {
    const Form left = streaming_.Left();
    const Form right = streaming_.Right();
    hopper_.BeginProducts();
    for (int k = 0; k < stream_.spec.tiling.k; k += Streaming::kDepth) {
      for (int block = 0; block < warpgroup_.blocks; ++block) {
        hopper_.Multiply(
            std::span(sums).subspan(block * warpgroup_.sums_in_block, warpgroup_.sums_in_block),
            MatrixAt(left, stages[left], tap, block * Streaming::kLeftRows, k),
            MatrixAt(right, stages[right], tap, 0, k), stream_.spec.operand_type);
      }
    }
    hopper_.EndProducts();
  }

  // One batch of products is always under way while the stages of the one before it are freed.
  void MultiplyStep(Int steps_before, Int step, Values& sums) const {
    std::array<Int, 2> stages;
    for (int tap = 0; tap < streaming_.taps; ++tap) {
      const std::array<Int, 2> earlier = stages;
      for (const Form operand : {A, B}) {
        if (tap >= stream_.StagesInStep(operand)) continue;
        const auto [stage, parity] = TurnOf(operand, steps_before, step, tap);
        hopper_.Await(stream_.FullBarrier(operand, stage), parity);
        stages[operand] = stage;
      }
      MultiplyTap(stages, tap, sums);
      hopper_.AwaitProducts(1);
      if (tap == 0) ReleaseStepBefore(steps_before, step);
      for (const Form operand : {A, B}) {
        if (tap > 0 && tap < stream_.StagesInStep(operand))
          Release(operand, earlier[operand], ir_.Constant(1, 1));
      }
    }
  }

  Values SumOverK(Int index, Int steps_before, Int steps, const Values& initial) const {
    // A team that ran ahead would mistake an earlier round of a ring for its own.
    const bool takes_turns = streaming_.teams > 1;
    const int both_teams = 2 * Streaming::kWarpgroup;
    if (takes_turns)
      ir_.If(stream_.first_tile < index, [&] { hopper_.Sync(warpgroup_.team + 1, both_teams); });
    Values sums = ir_.Loop(steps, initial, [&](Int step, Values carried) {
      MultiplyStep(steps_before, step, carried);
      return carried;
    });
    if (takes_turns) {
      ir_.If(index + stream_.tile_stride < stream_.tile_count,
             [&] { hopper_.Signal((warpgroup_.team ^ 1) + 1, both_teams); });
    }
    hopper_.AwaitSums(sums);
    ReleaseStepBefore(steps_before, steps);
    return sums;
  }

  const Stream& stream_;
  Ir& ir_;
  const Hopper& hopper_;
  const Streaming& streaming_;
  Warpgroup warpgroup_;
};

}  // namespace

void Consume(const Stream& stream) { Consumer(stream).Emit(); }

}  // namespace kiln::lowering
