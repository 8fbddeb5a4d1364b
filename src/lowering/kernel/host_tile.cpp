// One tile on the host, by one thread: each step packs both operands into dense panels on the
// stack, then multiplies them a block of vector registers at a time.

#include "lowering/kernel/result_writer.hpp"

namespace kiln::lowering {
namespace {

/// One operand's tile as [k][row], in the accumulator's type.
class Panel {
 public:
  Panel(const Kernel& kernel, Form operand, int rows)
      : kernel_(kernel),
        ir_(kernel.ir),
        operand_(operand),
        rows_(rows),
        forms_(kernel.FormsOf(operand)),
        values_(ir_.AllocateOnStack(4 * rows * kernel.spec.tiling.k)),
        row_points_(ir_.AllocateOnStack(8 * rows * static_cast<int>(forms_.size()))) {}

  /// Rows past the edge repeat the last. Their sums are never written.
  void PlaceRows(Int batch, Int first_row) const {
    const Role role = operand_ == A ? M : N;
    const Point origin = kernel_.At(Batch, batch, forms_);
    ir_.Loop(ir_.Constant(rows_), [&](Int row) {
      const Point point =
          origin + kernel_.At(role, Min(first_row + row, kernel_.Size(role) - 1), forms_);
      for (std::size_t index = 0; index < forms_.size(); ++index)
        ir_.Store(point.forms[index].value(), RowForm(row, index), 4);
    });
  }

  void Pack(Int first_k, Int depth, Int row_count) const {
    const DataType type = kernel_.spec.operand_type;
    ir_.Loop(depth, [&](Int k) {
      const Point depth_point = kernel_.At(K, first_k + k, forms_);
      ir_.Loop(row_count, [&](Int row) {
        Point point;
        for (std::size_t index = 0; index < forms_.size(); ++index) {
          point.forms.push_back(
              ir_.LoadInt(RowForm(row, index), kernel_.BitsOfForm(forms_[index])));
        }
        point = point + depth_point;
        const Value address =
            kernel_.AddressOrZeros(operand_, point.forms[0], kernel_.IsInside(operand_, point));
        ir_.Store(ir_.Widen(ir_.Load(ir_.BitsOf(type, 1), address, BytesOf(type)), type),
                  Address(k, row), 4);
      });
    });
  }

  Value Address(Int k, Int row) const { return ir_.Advance(values_, k * rows_ + row, 4); }

 private:
  Value RowForm(Int row, std::size_t index) const {
    return ir_.Advance(row_points_, row + static_cast<int>(index) * rows_, 8);
  }

  const Kernel& kernel_;
  Ir& ir_;
  Form operand_;
  int rows_;
  std::vector<int> forms_;
  Value values_;
  Value row_points_;
};

class HostTile {
 public:
  explicit HostTile(const Kernel& kernel)
      : kernel_(kernel),
        ir_(kernel.ir),
        tiling_(kernel.spec.tiling),
        block_m_(tiling_.instruction.m),
        block_n_(tiling_.instruction.n),
        a_(kernel, A, tiling_.m),
        b_(kernel, B, tiling_.n),
        sums_(ir_.AllocateOnStack(4 * tiling_.m * tiling_.n)),
        tile_(kernel.TileOfGroup()),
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
      a_.Pack(first_k, depth, blocks_m_ * block_m_);
      b_.Pack(first_k, depth, blocks_n_ * block_n_);
      ForEachBlock([&](Int row, Int column) { MultiplyBlock(row, column, depth); });
    });
    WriteOut();
  }

 private:
  Type Vector(int count) const {
    return ir_.VectorOf(AccumulatorOf(kernel_.spec.operand_type), count);
  }
  Value SumAddress(Int row, Int column) const {
    return ir_.Advance(sums_, row * tiling_.n + column, 4);
  }

  void ForEachBlock(llvm::function_ref<void(Int row, Int column)> body) const {
    ir_.Loop(blocks_n_,
             [&](Int j) { ir_.Loop(blocks_m_, [&](Int i) { body(i * block_m_, j * block_n_); }); });
  }

  void StoreBlock(const Values& block, Int row, Int column) const {
    for (int i = 0; i < block_m_; ++i) ir_.Store(block[i], SumAddress(row + i, column), 4);
  }

  void MultiplyBlock(Int row, Int column, Int depth) const {
    Values block(block_m_);
    for (int i = 0; i < block_m_; ++i)
      block[i] = ir_.Load(Vector(block_n_), SumAddress(row + i, column), 4);
    block = ir_.Loop(depth, block, [&](Int k, Values sums) {
      const Value b = ir_.Load(Vector(block_n_), b_.Address(k, column), 4);
      const Value a = a_.Address(k, row);
      for (int i = 0; i < block_m_; ++i) {
        const Value element =
            ir_.Element(ir_.Load(Vector(1), ir_.Advance(a, ir_.Constant(i), 4), 4), 0);
        sums[i] = ir_.MultiplyAdd(ir_.Broadcast(element, block_n_), b, sums[i]);
      }
      return sums;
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
                     ir_.Load(Vector(vector), SumAddress(row, column), 4));
      });
    });
  }

  const Kernel& kernel_;
  Ir& ir_;
  const Tiling& tiling_;
  int block_m_, block_n_;
  Panel a_, b_;
  Value sums_;
  Kernel::Tile tile_;
  Int rows_, columns_;  // Those of the tile that exist.
  Int blocks_m_, blocks_n_;
};

}  // namespace

void EmitHostTile(const Kernel& kernel) { HostTile(kernel).Emit(); }

}  // namespace kiln::lowering
