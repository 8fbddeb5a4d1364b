#include "lowering/kernel/attention/wgmma/tma_ring.hpp"

namespace kiln::lowering::attention {

/// The next tile to copy. It stays in LDS, since the main loop has no registers to spare.
struct TmaRing::Cursor {
  static Cursor From(Ir& ir, const Values& values) {
    const auto at = [&](int index) { return Int(ir, values[index]); };
    return {at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)};
  }

  Values ToValues() const {
    return {position.value(), next_turn.value(), steps_left.value(), column.value(),
            row.value(),      in_group.value(),  key_head.value(),   batch.value()};
  }

  Int position, next_turn, steps_left;
  Int column, row;
  Int in_group;  ///< Which of Q's heads it is, of those that share the head of K.
  Int key_head, batch;
};

TmaRing::TmaRing(const PersistentWorkgroup& workgroup, int index)
    : tile(workgroup.layout.streamed.at(index)),
      workgroup_(workgroup),
      ir_(workgroup.ir),
      hopper_(workgroup.hopper),
      spec_(workgroup.spec),
      index_(index) {}

Int TmaRing::TileAddress(Int position) const {
  return workgroup_.LdsAddress(Stage(position) * tile.Bytes() + tile.offset_bytes);
}

Int TmaRing::FullBarrier(Int position) const {
  const Int pair = Stage(position) + index_ * spec_.wgmma.stages;
  return workgroup_.LdsAddress(pair * 2 * WgmmaLayout::kBarrierBytes +
                               workgroup_.layout.barriers_offset);
}

Value TmaRing::StatisticAddress(Int position, Int row) const {
  const Int first = (Stage(position) + index_ * spec_.wgmma.stages) * spec_.step;
  return ir_.Advance(workgroup_.lds, (first + row) * 4 + workgroup_.layout.statistics_offset);
}

Value TmaRing::CursorAddress() const {
  return ir_.Advance(workgroup_.lds, ir_.Constant(workgroup_.layout.cursors_offset +
                                                  index_ * WgmmaLayout::kCursorBytes));
}

TmaRing::Cursor TmaRing::LoadCursor() const {
  const Type words = ir_.BitsOf(DataType::I32, WgmmaLayout::kCursorBytes / 4);
  return Cursor::From(ir_, ir_.Elements(ir_.Load(words, CursorAddress(), kChunkBytes)));
}

void TmaRing::StoreCursor(const Cursor& cursor) const {
  ir_.Store(ir_.FromElements(cursor.ToValues()), CursorAddress(), kChunkBytes);
}

void TmaRing::Init() const {
  ir_.If(IsProducer(), [&] {
    ir_.If(hopper_.ElectSync(), [&] {
      hopper_.PrefetchTensormap(Map());
      for (int stage = 0; stage < spec_.wgmma.stages; ++stage) {
        hopper_.MbarrierInit(FullBarrier(ir_.Constant(stage)),
                             1 + (HasStatistics() ? kWarpSize : 0));
        hopper_.MbarrierInit(EmptyBarrier(ir_.Constant(stage)),
                             spec_.waves * (HasStatistics() ? kWarpSize : 1));
      }
      StoreCursor(
          Cursor::From(ir_, Values(WgmmaLayout::kCursorBytes / 4, ir_.Constant(0).value())));
      hopper_.FenceProxyAsync();
    });
  });
}

// After the last item it stays as it is, with no steps left.
TmaRing::Cursor TmaRing::AtNextItem(const Cursor& cursor) const {
  const Int has_ended = cursor.steps_left == ir_.Constant(0);
  const Int moves = has_ended & (cursor.next_turn < workgroup_.turns);
  return Cursor::From(ir_, ir_.If(ir_.Expect(moves, false), cursor.ToValues(), [&] {
    const Item item = workgroup_.ItemAt(cursor.next_turn);
    const Steps steps(Workgroup(workgroup_.kernel, item));
    return Cursor{.position = cursor.position,
                  .next_turn = cursor.next_turn + 1,
                  .steps_left = steps.count,
                  .column = item.slice * (tile.is_slice ? tile.result_columns : 0),
                  .row = steps.first_position,
                  .in_group = ir_.Constant(0),
                  .key_head = item.key_head,
                  .batch = item.batch}
        .ToValues();
  }));
}

TmaRing::Cursor TmaRing::AtNextStep(Cursor cursor) const {
  const int heads = spec_.StreamStride();
  cursor.position = (cursor.position + 1) % (2 * spec_.wgmma.stages);
  cursor.steps_left = cursor.steps_left - 1;
  cursor.in_group = (cursor.in_group + 1) % heads;
  cursor.row = ir_.Select(cursor.in_group == ir_.Constant(0), cursor.row + spec_.step, cursor.row);
  return cursor;
}

// TMA gives zeros for what is outside the tensor.
void TmaRing::CopyTile(const Cursor& cursor) const {
  const Int barrier = FullBarrier(cursor.position);
  const Int head = cursor.key_head * spec_.StreamStride() + cursor.in_group;
  hopper_.MbarrierArriveExpectTx(barrier, tile.Bytes());
  for (int panel = 0; panel < tile.panels; ++panel) {
    const Int column = cursor.column + panel * PanelledTile::kColumns;
    hopper_.TmaLoad(TileAddress(cursor.position) + panel * tile.PanelBytes(),
                    {Map(), {column, cursor.row, head, cursor.batch}, {}}, barrier, 1);
  }
}

void TmaRing::CopyStatistics(const Cursor& cursor) const {
  const Tensors tensors = workgroup_.TensorsOf(cursor.batch, cursor.key_head);
  const Tensor statistic = index_ == 0 ? Tensor::RowShift : Tensor::RowDelta;
  for (int first = 0; first < spec_.step; first += kWarpSize) {
    const Int row = workgroup_.Lane() + first;
    const Int query = cursor.row + row;
    ir_.If(first + kWarpSize <= spec_.step ? ir_.Constant(1, 1) : row < row.Like(spec_.step), [&] {
      workgroup_.kernel.machine.CpAsync(
          StatisticAddress(cursor.position, row),
          tensors.RowAddress(statistic, query * spec_.group_size + cursor.in_group), 4,
          query < tensors.Size(AttentionSize::Queries));
    });
  }
  hopper_.CpAsyncMbarrierArrive(FullBarrier(cursor.position));
}

void TmaRing::Fill() const {
  ir_.If(IsProducer(), [&] {
    hopper_.BarWarpSync();
    const Cursor cursor = AtNextItem(LoadCursor());
    hopper_.BarWarpSync();
    ir_.If(ir_.Constant(0) < cursor.steps_left, [&] {
      // A new barrier counts as having ended the phase before its first.
      hopper_.MbarrierWait(EmptyBarrier(cursor.position), Parity(cursor.position) ^ 1);
      ir_.If(hopper_.ElectSync(), [&] {
        CopyTile(cursor);
        StoreCursor(AtNextStep(cursor));
      });
      if (HasStatistics()) CopyStatistics(cursor);
    });
  });
}

Warpgroup::Operand TmaRing::Await(Int position) const {
  hopper_.MbarrierWait(FullBarrier(position), Parity(position));
  return {tile, TileAddress(position)};
}

Rows TmaRing::Statistics(Int position, const OwnRows& wave) const {
  const int chunk = spec_.Layout().chunk;
  Values values;
  for (int element = 0; element < spec_.ScoresInLane(); element += chunk) {
    const Value address = StatisticAddress(position, wave.ColumnOf(element));
    values = Joined(values,
                    ir_.Elements(ir_.Load(ir_.VectorOf(DataType::F32, chunk), address, 4 * chunk)));
  }
  return Rows(wave.own_rows().size(), RealsOf(ir_, values));
}

void TmaRing::Release(Int position) const {
  // WGMMA reads a tile for the whole warp, but each lane reads the statistics for itself.
  const Int arrives = HasStatistics() ? ir_.Constant(1, 1) : hopper_.ElectSync();
  hopper_.MbarrierArriveIf(arrives, EmptyBarrier(position));
}

}  // namespace kiln::lowering::attention
