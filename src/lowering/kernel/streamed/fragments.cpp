#include "lowering/kernel/streamed/fragments.hpp"

namespace kiln::lowering {
namespace {

constexpr int kWarpsInGroup = 4;
// The first is the whole group's, and the next two are for the teams' turns.
constexpr int kFirstWarpgroupBarrier = 3;

}  // namespace

Warpgroup::Warpgroup(const Stream& stream)
    : index(stream.warp / kWarpsInGroup),
      team(index % stream.streaming.teams),
      warp(stream.warp % kWarpsInGroup),
      is_leader(stream.hopper.Elect() & (warp == warp.Like(0))) {
  const Tiling& tiling = stream.spec.tiling;
  extents = {tiling.m / tiling.waves_m, tiling.n / tiling.waves_n};
  first_row = {index % tiling.waves_m * extents[A], index % tiling.waves_n * extents[B]};
  blocks = Extent(stream.streaming.Left()) / Streaming::kLeftRows;
  sums_in_block = Extent(stream.streaming.Right()) / 2;
}

Fragments::Fragments(const Stream& stream, const Warpgroup& warpgroup, const Kernel::Tile& tile)
    : stream_(stream),
      ir_(stream.ir),
      streaming_(stream.streaming),
      warpgroup_(warpgroup),
      batch_(tile.batch),
      first_row_{tile.first_m + warpgroup.first_row[A], tile.first_n + warpgroup.first_row[B]},
      writer_(stream.kernel, tile.slice, tile.batch) {}

// The place of a line with no results is that of one with some, so it can be read from.
Fragments::Line Fragments::LineAt(Role role, Int index) const {
  const Int has_results = writer_.HasResults(role, index);
  index = ir_.Select(has_results, index, index.Like(0));
  return {role == M ? writer_.Row(index) : writer_.Column(index), has_results};
}

// Of each 8 columns of the right operand, a thread has two, in two rows that are 8 apart.
void Fragments::ForEachRun(RunVisitor visit) const {
  const Form left = streaming_.Left();
  const Form right = streaming_.Right();
  const int run = right == B && stream_.spec.result_vector > 1 ? 2 : 1;
  const Int own_left = first_row_[left] + warpgroup_.warp * 16 + stream_.lane / 4;
  const Int own_right = first_row_[right] + stream_.lane % 4 * 2;
  std::vector<Line> rows;
  rows.reserve(2UL * warpgroup_.blocks);
  for (int row = 0; row < 2 * warpgroup_.blocks; ++row)
    rows.push_back(LineAt(RowsOf(left), own_left + (row / 2 * Streaming::kLeftRows + row % 2 * 8)));
  for (int each = 0; each < warpgroup_.sums_in_block / 2; each += run) {
    const Line column = LineAt(RowsOf(right), own_right + (each / 2 * 8 + each % 2));
    for (int row = 0; const auto& [place, has_results] : rows) {
      visit(place + column.place, has_results & column.has_results,
            row / 2 * warpgroup_.sums_in_block + each / 2 * 4 + row % 2 * 2 + each % 2, run);
      ++row;
    }
  }
}

Values Fragments::Initial() const {
  Values sums(warpgroup_.blocks * warpgroup_.sums_in_block, ir_.Zero(ir_.builder().getF32Type()));
  const Epilogue& epilogue = stream_.spec.epilogue;
  if (!epilogue.has_bias && !epilogue.has_residual) return sums;
  ForEachRun([&](const Point& place, Int /*has_results*/, int first, int count) {
    const Value terms = writer_.LoadTerms(place, count);
    for (int index = 0; index < count; ++index) sums[first + index] = ir_.Element(terms, index);
  });
  return sums;
}

Int Fragments::Swizzled(Int row, Int column) const {
  const int line_bytes = 2 * streaming_.PassExtent(N);
  const Int offset = row * line_bytes + column * 2;
  return offset ^ (offset / 128 % (line_bytes / kChunkBytes) * kChunkBytes);
}

Value Fragments::FinishPair(Value low, Value high) const {
  if (stream_.spec.epilogue.activation.mode == ActivationMode::Relu)
    return stream_.hopper.RectifyPair(low, high, stream_.spec.result_type);
  return ir_.Bitcast(writer_.Finish(ir_.FromElements({low, high})), ir_.builder().getI32Type());
}

// Sixteen columns at a time, as four matrices: top left, bottom left, top right, bottom right.
void Fragments::Deposit(std::span<const Value> sums, Int buffer_offset) const {
  const Int lane = stream_.lane;
  const Int left = warpgroup_.warp * 16 + lane / 8 % 2 * 8;
  for (int first = 0; first < std::ssize(sums); first += 8) {
    const Int right = lane / 16 * 8 + 2 * first;
    const Int offset =
        streaming_.is_swapped ? Swizzled(right + lane % 8, left) : Swizzled(left + lane % 8, right);
    Values words;
    for (int pair = first; pair < first + 8; pair += 2)
      words.push_back(FinishPair(sums[pair], sums[pair + 1]));
    stream_.hopper.StoreMatrices(stream_.lds_address + buffer_offset + offset, words,
                                 streaming_.is_swapped);
  }
}

void Fragments::Drain(Int buffer_offset, Int first_m, Int first_n) const {
  constexpr int kMostUnrolled = 8;
  const int vector = stream_.spec.result_vector;
  const int across = streaming_.PassExtent(N) / vector;
  const int down = Streaming::kWarpgroup / across;
  const int turns = streaming_.PassExtent(M) / down;
  const int unrolled = std::min(turns, kMostUnrolled);
  const Int thread = warpgroup_.warp * 32 + stream_.lane;
  const Int column = thread % across * vector;
  const Point column_place = writer_.Column(first_n + column);
  const Int has_column = writer_.HasResults(N, first_n + column);
  ir_.Loop(ir_.Constant(turns / unrolled), [&](Int batch) {
    std::vector<std::pair<Int, Value>> rows;
    for (int turn = 0; turn < unrolled; ++turn) {
      const Int row = (batch * unrolled + turn) * down + thread / across;
      const Value address = ir_.Advance(stream_.lds, buffer_offset + Swizzled(row, column));
      rows.emplace_back(first_m + row, ir_.LoadBits(stream_.spec.result_type, vector, address));
    }
    for (const auto& row : rows) {
      const Point place = writer_.Row(row.first) + column_place;
      ir_.If(writer_.HasResults(M, row.first) & has_column,
             [&] { writer_.Store(place, row.second); });
    }
  });
}

Int Fragments::WriteOut(const Values& sums, Int buffer) const {
  const Hopper& hopper = stream_.hopper;
  if (streaming_.buffers == 0) {
    ForEachRun([&](const Point& place, Int has_results, int first, int count) {
      const Value bits =
          writer_.Finish(ir_.FromElements({sums.begin() + first, sums.begin() + first + count}));
      ir_.If(has_results, [&] { writer_.Store(place, bits); });
    });
    return buffer;
  }

  const auto& origin = streaming_.result_origin.coordinates;
  const Int zero = ir_.Constant(0);
  const Value policy =
      origin.empty() ? Value()
                     : hopper.CachePolicy(zero < stream_.kernel.Index(streaming_.outgrows_cache));
  const int in_pass = streaming_.pass_width / 2;
  for (int first = 0; first < std::ssize(sums); first += in_pass) {
    std::array rows = first_row_;
    rows[streaming_.Left()] =
        rows[streaming_.Left()] + first / warpgroup_.sums_in_block * Streaming::kLeftRows;
    rows[streaming_.Right()] = rows[streaming_.Right()] + first % warpgroup_.sums_in_block * 2;
    const Int offset = (warpgroup_.index * streaming_.buffers + buffer) * streaming_.PassBytes() +
                       streaming_.BuffersOffset();
    Deposit(std::span(sums).subspan(first, in_pass), offset);
    // One barrier both publishes this buffer and frees the next.
    if (!origin.empty()) {
      hopper.ShowToCopyEngine();
      hopper.AwaitStores(streaming_.buffers - 2);
    }
    hopper.Sync(warpgroup_.index + kFirstWarpgroupBarrier, Streaming::kWarpgroup);
    if (origin.empty()) {
      Drain(offset, rows[A], rows[B]);
    } else {
      const std::vector<Int> coordinates =
          stream_.Locate(origin, {batch_, rows[A], rows[B], zero, zero});
      ir_.If(warpgroup_.is_leader, [&] {
        hopper.StoreBox(stream_.kernel.Map(Result), coordinates, stream_.lds_address + offset,
                        policy);
      });
    }
    buffer = (buffer + 1) % streaming_.buffers;
  }
  return buffer;
}

}  // namespace kiln::lowering
