#include "lowering/kernel/tile_loader.hpp"

namespace kiln::lowering {

Value StagedAddress(Ir& ir, Value tile, const Staging& staging, Int own,
                    Staging::Position<int> move) {
  constexpr int kPermutedBits = (Staging::kChunksPerLine - 1) * kChunkBytes;
  const int bits = staging.ByteAddress(move);
  return ir.Advance(ir.Advance(tile, own ^ (bits & kPermutedBits)),
                    own.Like(bits & ~kPermutedBits));
}

TileLoader::TileLoader(const Kernel& kernel, Form operand, Int batch, Int first_row)
    : kernel_(kernel), operand_(operand), staging_(kernel.spec.tiling.operands[operand]) {
  // With more threads than pieces, the spare ones repeat the others' work.
  const Staging::Position<Int> own =
      staging_.PieceOrigin(kernel.machine.ThreadIndex() % staging_.PieceCount());
  own_k_ = own.k;
  own_address_ = staging_.ByteAddress(own);

  const Role role = RowsOf(operand);
  const std::vector<int> forms = kernel.FormsOf(operand);
  const Point origin = kernel.At(Batch, batch, forms);
  // Rows past the edge repeat the last, which costs less than a mask. Their sums are never written.
  // Async copies bypass the L1 cache, where every group asking for one row would be slow.
  const Scalar size = kernel.spec.contraction.sizes[role];
  const bool is_masked = staging_.is_async && (size.varies || size.number % staging_.rows != 0);
  const Int last_row = kernel.Size(role) - staging_.PieceRows();
  for (int piece = 0; piece < staging_.PieceCount(); piece += kernel.spec.threads) {
    const int row = pieces_.emplace_back(staging_.PieceOrigin(piece)).row;
    if (rows_.contains(row)) continue;
    const Int index = first_row + own.row + row;
    rows_[row] = {origin + kernel.At(role, Min(index, last_row), forms),
                  is_masked ? index < kernel.Size(role) : kernel.ir.Constant(1, 1)};
  }
}

std::vector<TileLoader::Source> TileLoader::Sources(Int first_k) const {
  Ir& ir = kernel_.ir;
  const std::vector<int> forms = kernel_.FormsOf(operand_);
  std::map<int, Line> depths;
  std::vector<Source> sources;
  for (const auto& piece : pieces_) {
    for (int k = piece.k; k < piece.k + (staging_.is_along_k ? 1 : staging_.piece_depth); ++k) {
      if (!depths.contains(k)) {
        const Int index = first_k + own_k_ + k;
        depths[k] = {kernel_.At(K, index, forms),
                     kernel_.spec.has_ragged_k ? index < kernel_.Size(K) : ir.Constant(1, 1)};
      }
      const Line& row = rows_.at(piece.row);
      const Point point = row.point + depths[k].point;
      sources.push_back({point.forms[0],
                         kernel_.IsInside(operand_, point) & row.is_wanted & depths[k].is_wanted});
    }
  }
  return sources;
}

void TileLoader::StartCopies(Int first_k, Value tile) const {
  Ir& ir = kernel_.ir;
  for (std::size_t piece = 0; const auto& [offset, is_valid] : Sources(first_k)) {
    const Value address =
        ir.Advance(kernel_.Pointer(operand_), ir.Select(is_valid, offset, offset.Like(0)),
                   staging_.element_bytes);
    kernel_.machine.StartCopy(StagedAddress(ir, tile, staging_, own_address_, pieces_[piece++]),
                              address, staging_.vector * staging_.element_bytes, is_valid);
  }
}

Values TileLoader::Fetch(Int first_k) const {
  Ir& ir = kernel_.ir;
  Values fetched;
  for (const auto& [offset, is_valid] : Sources(first_k)) {
    fetched.push_back(ir.LoadBits(kernel_.spec.operand_type, staging_.vector,
                                  kernel_.AddressOrZeros(operand_, offset, is_valid)));
  }
  return fetched;
}

void TileLoader::Stage(const Values& fetched, Value tile) const {
  Ir& ir = kernel_.ir;
  const auto loads_per_piece = std::ssize(fetched) / std::ssize(pieces_);
  for (auto next = fetched.begin(); const auto& piece : pieces_) {
    const Values loads(next, next + loads_per_piece);
    next += loads_per_piece;
    for (int row = 0; row < staging_.PieceRows(); ++row) {
      Value run = loads.front();
      if (!staging_.is_along_k) {
        Values elements;
        for (const Value load : loads)
          elements.push_back(ir.Element(
              ir.Bitcast(load, ir.BitsOf(kernel_.spec.operand_type, staging_.vector)), row));
        run = ir.FromElements(elements);
      }
      ir.Store(run, StagedAddress(ir, tile, staging_, own_address_, {piece.row + row, piece.k}),
               staging_.piece_depth * staging_.element_bytes);
    }
  }
}

}  // namespace kiln::lowering
