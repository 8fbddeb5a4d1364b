// One tile on the host, by one thread: each step packs both operands into dense panels on the
// stack, then multiplies them a block of vector registers at a time.

#include "lowering/kernel/block_reader.hpp"
#include "lowering/kernel/result_writer.hpp"

namespace kiln::lowering {
namespace {

/// One operand's tile as [k][row], in the accumulator's type.
class Panel {
 public:
  Panel(const Kernel& kernel, IndexMap operand, int rows)
      : kernel_(kernel),
        ir_(kernel.ir),
        operand_(operand),
        rows_(rows),
        index_maps_(kernel.IndexMapsOf(operand)),
        values_(ir_.AllocateOnStack(4 * rows * kernel.spec.As<TiledPipeline>().k)),
        row_points_(ir_.AllocateOnStack(8 * rows * static_cast<int>(index_maps_.size()))) {}

  /// Rows past the edge repeat the last. Their accumulators are never written.
  void PlaceRows(Int batch, Int first_row) const {
    const Role role = operand_ == A ? M : N;
    const Point origin = kernel_.At(Batch, batch, index_maps_);
    ir_.Loop(ir_.Constant(rows_), [&](Int row) {
      const Point point =
          origin + kernel_.At(role, Min(first_row + row, kernel_.Size(role) - 1), index_maps_);
      for (std::size_t index = 0; index < index_maps_.size(); ++index)
        ir_.Store(point.values[index].value(), RowValue(row, index), 4);
    });
  }

  void Pack(Int batch, Int first_row, Int first_k, Int depth, Int row_count) const {
    const DataType type = kernel_.spec.TypeOf(operand_);
    ir_.Loop(depth, [&](Int k) {
      const Point depth_point = kernel_.At(K, first_k + k, index_maps_);
      ir_.Loop(row_count, [&](Int row) {
        Point point;
        for (std::size_t index = 0; index < index_maps_.size(); ++index) {
          point.values.push_back(
              ir_.LoadInt(RowValue(row, index), kernel_.BitsOfIndexMap(index_maps_[index])));
        }
        point = point + depth_point;
        const Int is_inside = kernel_.IsInside(operand_, point);
        const Value address = kernel_.AddressOrZeros(operand_, point.values[0], is_inside);
        Value value = ir_.Widen(ir_.Load(ir_.BitsOf(type, 1), address, BytesOf(type)), type);
        if (kernel_.spec.scales || kernel_.spec.zero_points) {
          const Int own_row = first_row + row;
          value = Dequantized(value, batch, own_row, first_k + k, is_inside);
        }
        ir_.Store(value, Address(k, row), 4);
      });
    });
  }

  Value Address(Int k, Int row) const { return ir_.Advance(values_, k * rows_ + row, 4); }

 private:
  Value Dequantized(Value value, Int batch, Int row, Int k, Int is_inside) const {
    const KernelSpec& spec = kernel_.spec;
    if (spec.scales) value = ir_.ToFloats(value);
    const BlockReader reader(kernel_, spec.scales ? *spec.scales : *spec.zero_points, batch);
    if (!reader.Has(operand_)) return value;
    const Value block = ir_.FromElements({reader.Load(operand_, reader.OfRow(operand_, row), k)});
    return spec.scales ? ir_.Multiply(value, block)
                       : ir_.Select(is_inside, ir_.Subtract(value, block), value);
  }

  Value RowValue(Int row, std::size_t index) const {
    return ir_.Advance(row_points_, row + static_cast<int>(index) * rows_, 8);
  }

  const Kernel& kernel_;
  Ir& ir_;
  IndexMap operand_;
  int rows_;
  std::vector<int> index_maps_;
  Value values_;
  Value row_points_;
};

class HostTile {
 public:
  explicit HostTile(const Kernel& kernel)
      : kernel_(kernel),
        ir_(kernel.ir),
        tiling_(kernel.spec.As<TiledPipeline>()),
        block_m_(tiling_.instruction.m),
        block_n_(tiling_.instruction.n),
        a_(kernel, A, tiling_.m),
        b_(kernel, B, tiling_.n),
        accumulators_(ir_.AllocateOnStack(4 * tiling_.m * tiling_.n)),
        tile_(kernel.TileOfWorkgroup()),
        rows_(Min(kernel.Size(M) - tile_.first_m, kernel.Index(tiling_.m))),
        columns_(Min(kernel.Size(N) - tile_.first_n, kernel.Index(tiling_.n))),
        blocks_m_((rows_ + (block_m_ - 1)) / block_m_),
        blocks_n_((columns_ + (block_n_ - 1)) / block_n_) {}

  void Emit() const {
    a_.PlaceRows(tile_.batch, tile_.first_m);
    b_.PlaceRows(tile_.batch, tile_.first_n);
    ForEachBlock([&](Int row, Int column) {
      StoreBlock(Values(block_m_, ir_.Zero(Vector(block_n_))), row, column);
    });

    const Int steps = kernel_.Index(kernel_.spec.steps);
    ir_.Loop(steps, [&](Int step) {
      const Int first_k = Min((tile_.slice * steps + step) * tiling_.k, kernel_.Size(K));
      const Int depth = Min(kernel_.Size(K) - first_k, kernel_.Index(tiling_.k));
      a_.Pack(tile_.batch, tile_.first_m, first_k, depth, blocks_m_ * block_m_);
      b_.Pack(tile_.batch, tile_.first_n, first_k, depth, blocks_n_ * block_n_);
      ForEachBlock([&](Int row, Int column) { MultiplyBlock(row, column, depth); });
    });
    WriteOut();
  }

 private:
  Type Vector(int count) const { return ir_.VectorOf(kernel_.spec.sum_type, count); }
  Value AccumulatorAddress(Int row, Int column) const {
    return ir_.Advance(accumulators_, row * tiling_.n + column, 4);
  }

  void ForEachBlock(llvm::function_ref<void(Int row, Int column)> body) const {
    ir_.Loop(blocks_n_,
             [&](Int j) { ir_.Loop(blocks_m_, [&](Int i) { body(i * block_m_, j * block_n_); }); });
  }

  void StoreBlock(const Values& block, Int row, Int column) const {
    for (int i = 0; i < block_m_; ++i) ir_.Store(block[i], AccumulatorAddress(row + i, column), 4);
  }

  void MultiplyBlock(Int row, Int column, Int depth) const {
    Values block(block_m_);
    for (int i = 0; i < block_m_; ++i)
      block[i] = ir_.Load(Vector(block_n_), AccumulatorAddress(row + i, column), 4);
    block = ir_.Loop(depth, block, [&](Int k, Values accumulators) {
      const Value b = ir_.Load(Vector(block_n_), b_.Address(k, column), 4);
      const Value a = a_.Address(k, row);
      for (int i = 0; i < block_m_; ++i) {
        const Value element =
            ir_.Element(ir_.Load(Vector(1), ir_.Advance(a, ir_.Constant(i), 4), 4), 0);
        accumulators[i] = ir_.MultiplyAdd(ir_.Broadcast(element, block_n_), b, accumulators[i]);
      }
      return accumulators;
    });
    StoreBlock(block, row, column);
  }

  void WriteOut() const {
    const ResultWriter writer(kernel_, tile_.slice, tile_.batch);
    const int vector = kernel_.spec.result_vector;
    ir_.Loop(rows_, [&](Int row) {
      const Point row_place = writer.Row(tile_.first_m + row);
      ir_.Loop(columns_ / vector, [&](Int index) {
        const Int column = index * vector;
        writer.Write(row_place + writer.Column(tile_.first_n + column),
                     ir_.Load(Vector(vector), AccumulatorAddress(row, column), 4));
      });
    });
  }

  const Kernel& kernel_;
  Ir& ir_;
  const TiledPipeline& tiling_;
  int block_m_, block_n_;
  Panel a_, b_;
  Value accumulators_;
  Kernel::Tile tile_;
  Int rows_, columns_;  // Those of the tile that exist.
  Int blocks_m_, blocks_n_;
};

}  // namespace

void EmitHostTile(const Kernel& kernel) { HostTile(kernel).Emit(); }

}  // namespace kiln::lowering
