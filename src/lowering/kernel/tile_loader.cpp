#include "lowering/kernel/tile_loader.hpp"

namespace kiln::lowering {
namespace {

bool TilesStayInOneDim(const KernelSpec& spec) {
  if (std::ranges::count(spec.contraction.dims, K, &Dim::role) <= 1) return true;
  const Scalar extent = spec.contraction.Innermost(K)->extent.value;
  return !extent.varies && extent.number % spec.As<TiledPipeline>().k == 0;
}

}  // namespace

Value StagedAddress(Ir& ir, Value tile, const Staging& staging, Int own,
                    Staging::Position<int> move) {
  constexpr int kPermutedBits = (Staging::kChunksPerLine - 1) * kChunkBytes;
  const int bits = staging.ByteAddress(move);
  return ir.Advance(ir.Advance(tile, own ^ (bits & kPermutedBits)),
                    own.Like(bits & ~kPermutedBits));
}

TileLoader::TileLoader(const Kernel& kernel, IndexMap operand, Int batch, Int first_row,
                       Value padding)
    : kernel_(kernel),
      operand_(operand),
      staging_(kernel.spec.As<TiledPipeline>().operands[operand]),
      padding_(padding),
      index_maps_(kernel.IndexMapsOf(operand)),
      is_uniform_(TilesStayInOneDim(kernel.spec)),
      is_chained_(!is_uniform_ && kernel.spec.contraction.sizes[K].varies),
      step_(Cursor::At(kernel, kernel.Index(staging_.depth), index_maps_)) {
  // With more threads than pieces, the spare ones repeat the others' loads. Where a branch would
  // cost more, they repeat the stores too, with the same values.
  const Staging::Position<Int> own =
      staging_.PieceOrigin(kernel.machine.ThreadIndex() % staging_.PieceCount());
  own_k_ = own.k;
  const bool all_store =
      staging_.PieceCount() >= kernel.spec.threads || !kernel.machine.SchedBarrierSpansBranches();
  stores_ = all_store ? kernel.ir.Constant(1, 1)
                      : kernel.machine.ThreadIndex() < kernel.ir.Constant(staging_.PieceCount());
  own_address_ = staging_.ByteAddress(own);

  const Role role = RowsOf(operand);
  const Point origin = kernel.At(Batch, batch, index_maps_);
  // Rows past the edge repeat the last, which costs less than a mask. Their accumulators are never
  // written. Async copies bypass the L1 cache, where every workgroup asking for one row would be
  // slow.
  const Scalar size = kernel.spec.contraction.sizes[role];
  const bool is_masked = staging_.is_async && (size.varies || size.number % staging_.rows != 0);
  const Int last_row = kernel.Size(role) - staging_.PieceRows();
  for (int piece = 0; piece < staging_.PieceCount(); piece += kernel.spec.threads) {
    const auto [row, first_k] = pieces_.emplace_back(staging_.PieceOrigin(piece));
    for (int k = first_k; k < first_k + LoadsInPiece(); ++k) depths_[k] = {};
    if (rows_.contains(row)) continue;
    const Int index = first_row + own.row + row;
    rows_[row] = {origin + kernel.At(role, Min(index, last_row), index_maps_),
                  is_masked ? index < kernel.Size(role) : kernel.ir.Constant(1, 1)};
  }
  for (int last = 0; auto& [k, move] : depths_) {
    const int from = is_chained_ ? std::exchange(last, k) : 0;
    move = Cursor::At(kernel, is_uniform_ ? own_k_ + k : own_k_.Like(k - from), index_maps_);
  }
}

Cursor TileLoader::Start(Int first_k) const {
  return Cursor::At(kernel_, is_uniform_ ? first_k : first_k + own_k_, index_maps_);
}

Cursor TileLoader::Next(const Cursor& start, Int moves) const {
  Cursor step = step_;
  step.ForEach([&](Int& number) { number = kernel_.ir.Select(moves, number, number.Like(0)); });
  return start.Plus(kernel_, step, index_maps_);
}

std::vector<TileLoader::Source> TileLoader::Sources(const Cursor& start) const {
  std::map<int, Line> depths;
  for (Cursor line = start; const auto& [k, move] : depths_) {
    if (is_uniform_) {
      line = {start.index + move.index, {}, start.point + move.point};
    } else if (k > 0) {
      line = (is_chained_ ? line : start).Plus(kernel_, move, index_maps_);
    }
    depths[k] = {line.point, kernel_.spec.has_ragged_k ? line.index < kernel_.Size(K)
                                                       : kernel_.ir.Constant(1, 1)};
  }
  std::vector<Source> sources;
  for (const auto& piece : pieces_) {
    const Line& row = rows_.at(piece.row);
    for (int k = piece.k; k < piece.k + LoadsInPiece(); ++k) {
      const Point point = row.point + depths[k].point;
      sources.push_back({point.values[0],
                         kernel_.IsInside(operand_, point) & row.is_wanted & depths[k].is_wanted,
                         depths[k].is_wanted});
    }
  }
  return sources;
}

void TileLoader::StartCopies(const Cursor& start, Value tile) const {
  Ir& ir = kernel_.ir;
  for (std::size_t piece = 0; const auto& [offset, is_valid, is_before_end] : Sources(start)) {
    const Value address =
        ir.Advance(kernel_.Pointer(operand_), ir.Select(is_valid, offset, offset.Like(0)),
                   staging_.element_bytes);
    const Value place = StagedAddress(ir, tile, staging_, own_address_, pieces_[piece++]);
    const Int reads = is_valid;
    ir.If(stores_, [&] {
      kernel_.machine.CpAsync(place, address, staging_.vector * staging_.element_bytes, reads);
    });
  }
}

Values TileLoader::Fetch(const Cursor& start) const {
  Ir& ir = kernel_.ir;
  Values fetched;
  for (const auto& [offset, is_valid, is_before_end] : Sources(start)) {
    fetched.push_back(ir.LoadBits(kernel_.spec.TypeOf(operand_), staging_.vector,
                                  kernel_.AddressOrZeros(operand_, offset, is_valid)));
    if (!padding_) continue;
    // To choose here would be to wait for the load, so the choice follows it in the list.
    const Int is_padding = is_before_end & (is_valid ^ 1);
    fetched.push_back(is_padding.value());
  }
  return fetched;
}

Values TileLoader::Padded(const Values& fetched) const {
  Ir& ir = kernel_.ir;
  Values loads;
  for (std::size_t load = 0; load < fetched.size(); load += 2) {
    const Value padding =
        ir.Bitcast(ir.Broadcast(padding_, staging_.vector), fetched[load].getType());
    loads.push_back(ir.Select({ir, fetched[load + 1]}, padding, fetched[load]));
  }
  return loads;
}

void TileLoader::Stage(const Values& fetched, Value tile) const {
  kernel_.ir.If(stores_, [&] { StagePieces(padding_ ? Padded(fetched) : fetched, tile); });
}

void TileLoader::StagePieces(const Values& fetched, Value tile) const {
  Ir& ir = kernel_.ir;
  const auto store = [&](Value run, int count, Staging::Position<int> move) {
    ir.Store(run, StagedAddress(ir, tile, staging_, own_address_, move),
             count * staging_.element_bytes);
  };
  for (auto next = fetched.begin(); auto piece : pieces_) {
    const Values loads(next, next + LoadsInPiece());
    next += LoadsInPiece();
    if (!staging_.IsTransposed()) {
      store(loads.front(), staging_.vector, piece);
      continue;
    }
    for (int index = 0; index < staging_.vector; ++index) {
      Values elements;
      for (const Value load : loads)
        elements.push_back(ir.Element(
            ir.Bitcast(load, ir.BitsOf(kernel_.spec.TypeOf(operand_), staging_.vector)), index));
      store(ir.FromElements(elements), LoadsInPiece(), piece);
      ++(staging_.is_along_k ? piece.k : piece.row);
    }
  }
}

}  // namespace kiln::lowering
