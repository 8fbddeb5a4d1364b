#include "lowering/kernel/warp_specialized/epilogue.hpp"

#include "lowering/kernel/plain_sum.hpp"

namespace kiln::lowering {
namespace {

// The first is the whole workgroup's, and the next two are for the consumers' turns.
constexpr int kFirstWarpgroupBarrier = 3;

bool TakeFinalRelu(Formula& formula) {
  if (formula.terms.back().function != "relu") return false;
  formula = formula.Below(formula.terms.back().arguments.front());
  return true;
}

}  // namespace

Warpgroup::Warpgroup(const Workgroup& workgroup)
    : index(workgroup.warp / kWarpsInWarpgroup),
      consumer(index % workgroup.pipeline.ping_pong_consumers),
      warp(workgroup.warp % kWarpsInWarpgroup),
      is_leader(workgroup.hopper.ElectSync() & (warp == warp.Like(0))) {
  const WarpSpecializedPipeline& pipeline = workgroup.pipeline;
  extents = {pipeline.m / pipeline.waves_m, pipeline.n / pipeline.waves_n};
  first_row = {index % pipeline.waves_m * extents[A], index % pipeline.waves_n * extents[B]};
  layout = {Extent(pipeline.Left()) / WarpSpecializedPipeline::kLeftRows,
            Extent(pipeline.Right()) / 2};
}

ConsumerEpilogue::ConsumerEpilogue(const Workgroup& workgroup, const Warpgroup& warpgroup,
                                   const Kernel::Tile& tile)
    : workgroup_(workgroup),
      ir_(workgroup.ir),
      pipeline_(workgroup.pipeline),
      warpgroup_(warpgroup),
      batch_(tile.batch),
      first_row_{tile.first_m + warpgroup.first_row[A], tile.first_n + warpgroup.first_row[B]},
      writer_(workgroup.kernel, tile.slice, tile.batch),
      formula_(workgroup.spec.epilogue),
      addends_(workgroup.spec.TypeOf(A) == DataType::I8 ? std::vector<Term>()
                                                        : formula_.TakeAddends()),
      rectifies_(pipeline_.buffers > 0 && TakeFinalRelu(formula_)),
      epilogue_(workgroup.kernel, Result, formula_) {}

// The place of a line with no results is that of one with some, so it can be read from.
ConsumerEpilogue::Line ConsumerEpilogue::LineAt(Role role, Int index) const {
  const Int has_results = writer_.HasResults(role, index);
  index = ir_.Select(has_results, index, index.Like(0));
  return {role == M ? writer_.Row(index) : writer_.Column(index), has_results};
}

std::pair<Int, Int> ConsumerEpilogue::OwnOrigin() const {
  return {first_row_[pipeline_.Left()] + warpgroup_.warp * 16 + workgroup_.lane / 4,
          first_row_[pipeline_.Right()] + workgroup_.lane % 4 * 2};
}

void ConsumerEpilogue::ForEachRun(int first, int count, RunVisitor visit) const {
  const WgmmaLayout& layout = warpgroup_.layout;
  const IndexMap right = pipeline_.Right();
  const int run = right == B && workgroup_.spec.result_vector > 1 ? 2 : 1;
  const auto [first_row, first_column] = OwnOrigin();
  std::vector<Line> rows;
  rows.reserve(layout.OwnRows());
  for (int row = 0; row < layout.OwnRows(); ++row)
    rows.push_back(LineAt(RowsOf(pipeline_.Left()), first_row + WgmmaLayout::RowOffset(row)));
  for (int each = 0; each < layout.OwnColumns(); each += run) {
    std::optional<Line> column;
    for (int row = 0; row < layout.OwnRows(); ++row) {
      const int index = layout.Register(row, each);
      if (index < first || index >= first + count) continue;
      if (!column) column = LineAt(RowsOf(right), first_column + WgmmaLayout::ColumnOffset(each));
      visit(rows[row].place + column->place, rows[row].has_results & column->has_results, index,
            run);
    }
  }
}

Value ConsumerEpilogue::Addends(const Point& place, int count) const {
  Value sum;
  for (const Term& addend : addends_) {
    const Value loaded = epilogue_.Load(addend, place, count);
    sum = sum ? ir_.Add(sum, loaded) : loaded;
  }
  return sum;
}

Values ConsumerEpilogue::Initial() const {
  const int registers = warpgroup_.layout.Registers();
  const Type type = workgroup_.spec.TypeOf(A) == DataType::I8 ? Type(ir_.builder().getI32Type())
                                                              : ir_.builder().getF32Type();
  Values accumulators(registers, ir_.Zero(type));
  if (addends_.empty()) return accumulators;
  ForEachRun(0, registers, [&](const Point& place, Int /*has_results*/, int first, int count) {
    std::ranges::copy(ir_.Elements(Addends(place, count)), accumulators.begin() + first);
  });
  return accumulators;
}

Values ConsumerEpilogue::Rechecked(const Values& accumulators) const {
  const WgmmaLayout& layout = warpgroup_.layout;
  return RecheckNans(workgroup_.kernel, accumulators, [&](Int index) {
    const auto [first_row, first_column] = OwnOrigin();
    const Int row = first_row + WgmmaLayout::RowOffset(layout.OwnRowOf(index));
    const Int column = first_column + WgmmaLayout::ColumnOffset(layout.OwnColumnOf(index));
    const Point place = LineAt(RowsOf(pipeline_.Left()), row).place +
                        LineAt(RowsOf(pipeline_.Right()), column).place;
    const Value sum = PlainSum(workgroup_.kernel, place.values[0]);
    return addends_.empty() ? sum : ir_.Add(sum, ir_.Element(Addends(place, 1), 0));
  });
}

Int ConsumerEpilogue::Swizzled(Int row, Int column) const {
  const int line_bytes = 2 * pipeline_.PassExtent(N);
  const Int offset = row * line_bytes + column * 2;
  return offset ^ (offset / 128 % (line_bytes / kChunkBytes) * kChunkBytes);
}

Value ConsumerEpilogue::RoundPair(Value low, Value high) const {
  const DataType type = workgroup_.spec.TypeOf(Result);
  if (rectifies_) return workgroup_.hopper.CvtRelu(low, high, type);
  return ir_.Bitcast(ir_.Narrow(ir_.FromElements({low, high}), type), ir_.builder().getI32Type());
}

// Sixteen columns at a time, as four matrices: top left, bottom left, top right, bottom right.
void ConsumerEpilogue::Deposit(std::span<const Value> accumulators, Int buffer_offset) const {
  const Int lane = workgroup_.lane;
  const Int left = warpgroup_.warp * 16 + lane / 8 % 2 * 8;
  for (int first = 0; first < std::ssize(accumulators); first += 8) {
    const Int right = lane / 16 * 8 + 2 * first;
    const Int offset =
        pipeline_.is_swapped ? Swizzled(right + lane % 8, left) : Swizzled(left + lane % 8, right);
    Values words;
    for (int pair = first; pair < first + 8; pair += 2)
      words.push_back(RoundPair(accumulators[pair], accumulators[pair + 1]));
    workgroup_.hopper.Stmatrix(workgroup_.lds_address + buffer_offset + offset, words,
                               pipeline_.is_swapped);
  }
}

void ConsumerEpilogue::Drain(Int buffer_offset, Int first_m, Int first_n) const {
  constexpr int kMostUnrolled = 8;
  const int vector = workgroup_.spec.result_vector;
  const int across = pipeline_.PassExtent(N) / vector;
  const int down = WarpSpecializedPipeline::kWarpgroup / across;
  const int turns = pipeline_.PassExtent(M) / down;
  const int unrolled = std::min(turns, kMostUnrolled);
  const Int thread = warpgroup_.warp * 32 + workgroup_.lane;
  const Int column = thread % across * vector;
  const Point column_place = writer_.Column(first_n + column);
  const Int has_column = writer_.HasResults(N, first_n + column);
  ir_.Loop(ir_.Constant(turns / unrolled), [&](Int batch) {
    std::vector<std::pair<Int, Value>> rows;
    for (int turn = 0; turn < unrolled; ++turn) {
      const Int row = (batch * unrolled + turn) * down + thread / across;
      const Value address = ir_.Advance(workgroup_.lds, buffer_offset + Swizzled(row, column));
      rows.emplace_back(first_m + row,
                        ir_.LoadBits(workgroup_.spec.TypeOf(Result), vector, address));
    }
    for (const auto& row : rows) {
      const Point place = writer_.Row(row.first) + column_place;
      ir_.If(writer_.HasResults(M, row.first) & has_column,
             [&] { writer_.Store(place, row.second); });
    }
  });
}

Int ConsumerEpilogue::WriteOut(Values accumulators, Int buffer) const {
  const Hopper& hopper = workgroup_.hopper;
  const KernelSpec& spec = workgroup_.spec;
  const WgmmaLayout& layout = warpgroup_.layout;
  if (spec.recheck) accumulators = Rechecked(accumulators);
  const auto apply = [&](const Point& place, Int has_results, int first, int count) {
    const auto start = accumulators.begin() + first;
    const Value sums = ir_.FromElements({start, start + count});
    return spec.is_partial ? sums : epilogue_.Apply(place, sums, [&] { return has_results; });
  };
  if (pipeline_.buffers == 0) {
    ForEachRun(
        0, layout.Registers(), [&](const Point& place, Int has_results, int first, int count) {
          const Value results = apply(place, has_results, first, count);
          const Value bits = spec.is_partial ? results : ir_.Narrow(results, spec.TypeOf(Result));
          ir_.If(has_results, [&] { writer_.Store(place, bits); });
        });
    return buffer;
  }

  const auto& origin = pipeline_.result_origin.coordinates;
  const Int zero = ir_.Constant(0);
  const Value policy =
      origin.empty()
          ? Value()
          : hopper.CreatePolicy(zero < workgroup_.kernel.Index(pipeline_.outgrows_cache));
  const int in_pass = pipeline_.pass_width / 2;
  for (int first = 0; first < std::ssize(accumulators); first += in_pass) {
    std::array rows = first_row_;
    rows[pipeline_.Left()] = rows[pipeline_.Left()] +
                             first / layout.registers_in_block * WarpSpecializedPipeline::kLeftRows;
    rows[pipeline_.Right()] = rows[pipeline_.Right()] + first % layout.registers_in_block * 2;
    const Int offset = (warpgroup_.index * pipeline_.buffers + buffer) * pipeline_.PassBytes() +
                       pipeline_.BuffersOffset();
    // Even an empty epilogue turns integer sums into floats.
    if (!formula_.IsAccumulator() || spec.TypeOf(A) == DataType::I8) {
      ForEachRun(first, in_pass, [&](const Point& place, Int has_results, int index, int count) {
        std::ranges::copy(ir_.Elements(apply(place, has_results, index, count)),
                          accumulators.begin() + index);
      });
    }
    Deposit(std::span(accumulators).subspan(first, in_pass), offset);
    // One barrier both publishes this buffer and frees the next.
    if (!origin.empty()) {
      hopper.FenceProxyAsync();
      hopper.BulkWaitGroupRead(pipeline_.buffers - 2);
    }
    hopper.BarSync(warpgroup_.index + kFirstWarpgroupBarrier, WarpSpecializedPipeline::kWarpgroup);
    if (origin.empty()) {
      Drain(offset, rows[A], rows[B]);
    } else {
      const std::vector<Int> coordinates =
          workgroup_.Locate(origin, {batch_, rows[A], rows[B], zero, zero});
      ir_.If(warpgroup_.is_leader, [&] {
        hopper.TmaStore(workgroup_.kernel.Map(Result), coordinates, workgroup_.lds_address + offset,
                        policy);
      });
    }
    buffer = (buffer + 1) % pipeline_.buffers;
  }
  return buffer;
}

}  // namespace kiln::lowering
