// Each thread sums a few results from operands that it reads itself, through the cache.

#include "lowering/kernel/gatherer.hpp"
#include "lowering/kernel/result_writer.hpp"
#include "lowering/kernel/workgroup_reduction.hpp"

namespace kiln::lowering {
namespace {

class DirectKernel {
 public:
  explicit DirectKernel(const Kernel& kernel)
      : kernel_(kernel),
        ir_(kernel.ir),
        spec_(kernel.spec),
        direct_(spec_.As<DirectPipeline>()),
        vector_(direct_.vector),
        shared_(kernel, direct_.lanes),
        tile_(kernel.TileOfWorkgroup()),
        n_(tile_.first_n + shared_.set() * vector_),
        rows_(EveryCoordinate(spec_.contraction, M, {Move(spec_.contraction.dims.size())})) {}

  void Emit() const {
    const Values accumulators = shared_.Add(SumOverK());
    ir_.If((n_ < kernel_.Size(N)) & (shared_.lane() == n_.Like(0)),
           [&] { WriteOut(accumulators); });
  }

 private:
  Values SumOverK() const {
    const Int steps = kernel_.Index(spec_.steps);
    // Threads past the end repeat the last, so that they reach the barriers.
    const Int n = Min(n_, kernel_.Size(N) - vector_);
    const Value zero = ir_.Element(ir_.Zero(ir_.VectorOf(AccumulatorOf(spec_.TypeOf(A)), 1)), 0);
    return ir_.Loop(steps, Values(rows_.size() * vector_, zero), [&](Int step, const Values& sums) {
      return AddProducts(n, (tile_.slice * steps + step) * direct_.lanes.count + shared_.lane(),
                         sums);
    });
  }

  /// In each step of backward weights. Its NaNs are then rechecked.
  bool SumsSeveralPixels() const {
    return direct_.lanes.count > 1 && spec_.contraction.Innermost(Tap) != nullptr;
  }

  Gatherer GathererAt(IndexMap operand, Int n, Int k) const {
    // Given the recheck, the other operand's zeros are enough.
    const bool repeats_last = SumsSeveralPixels() && operand == spec_.contraction.bounded;
    if (repeats_last) k = Min(k, kernel_.Size(K) - 1);
    const std::vector<int> index_maps = kernel_.IndexMapsOf(operand);
    return {kernel_, operand,
            kernel_.At(Batch, tile_.batch, index_maps) + kernel_.At(N, n, index_maps) +
                kernel_.At(K, k, index_maps),
            spec_.has_ragged_k && !repeats_last ? k < kernel_.Size(K) : ir_.Constant(1, 1),
            direct_.load_widths[operand]};
  }

  /// Visits the position of an accumulator, and the move to one of its products.
  void ForEachProduct(int first_row, int count,
                      llvm::function_ref<void(int, const Move&)> visit) const {
    const Contraction& contraction = spec_.contraction;
    for (int row = first_row; row < std::min(first_row + count, direct_.m); ++row) {
      Move move = rows_[row];
      for (int element = 0; element < vector_; ++element) {
        if (element > 0) move[contraction.Innermost(N) - contraction.dims.data()] = element;
        for (const Move& tap : EveryCoordinate(contraction, Tap, {move}))
          visit(row * vector_ + element, tap);
      }
    }
  }

  Values AddProducts(Int n, Int k, Values sums) const {
    std::array operands{GathererAt(A, n, k), GathererAt(B, n, k)};
    const std::vector<Int> has_pixels = HasRows(K, k);
    const auto exists = [&](IndexMap operand, const Move& tap) -> std::optional<Int> {
      // Several pixels read an element of the bounded operand, so only the other is masked.
      if (has_pixels.empty() || operand == spec_.contraction.bounded) return std::nullopt;
      return has_pixels[tap[direct_.row_dim + 1]];
    };
    const auto load = [&](int, const Move& tap) {
      for (const IndexMap operand : {A, B}) operands[operand].At(tap, exists(operand, tap));
    };
    const auto multiply = [&](int position, const Move& tap) {
      const auto factor = [&](IndexMap operand) {
        return operands[operand].WidenedAt(tap, exists(operand, tap));
      };
      const Value left = factor(A);
      sums[position] = ir_.MultiplyAdd(left, factor(B), sums[position]);
    };
    const Dim* line = spec_.contraction.Innermost(M);
    if (!SumsSeveralPixels() || line == nullptr) {
      ForEachProduct(0, direct_.m, multiply);
      return sums;
    }
    // Among so many accumulators LLVM would wait for each load, so loads run a line of taps ahead.
    const auto taps = static_cast<int>(line->extent.value.number);
    ForEachProduct(0, taps, load);
    for (int first = 0; first < direct_.m; first += taps) {
      ForEachProduct(first + taps, taps, load);
      kernel_.machine.SchedBarrier();
      ForEachProduct(first, taps, multiply);
    }
    return sums;
  }

  /// Whether each of the rows at that index exists. Empty unless the role has a ragged axis.
  std::vector<Int> HasRows(Role role, Int index) const {
    const std::vector<Dim>& dims = spec_.contraction.dims;
    if (direct_.row_limit.Is(0) || dims[direct_.row_dim].role != role) return {};
    std::vector<Int> coordinates(dims.size());
    kernel_.SetCoordinates(role, index, coordinates);
    const std::int64_t rows = dims[direct_.row_dim + 1].extent.value.number;
    const Int first = coordinates[direct_.row_dim] * rows;
    const Int limit = kernel_.Index(direct_.row_limit);
    std::vector<Int> exist(rows);
    for (int row = 0; row < rows; ++row) exist[row] = first + row < limit;
    return exist;
  }

  void WriteOut(const Values& accumulators) const {
    const ResultWriter writer(kernel_, tile_.slice, tile_.batch);
    const int count = spec_.result_vector;
    std::vector<Point> columns;  // Outside the rows' branches, or each would find them again.
    for (int element = 0; element < vector_; element += count)
      columns.push_back(writer.Column(n_ + element));
    const std::vector<Int> has_rows = HasRows(N, n_);
    for (int row = 0; row < std::ssize(rows_); ++row) {
      const Int has_row =
          has_rows.empty() ? ir_.Constant(1, 1) : has_rows[rows_[row][direct_.row_dim + 1]];
      ir_.If(has_row, [&] {
        for (auto first = accumulators.begin() + row * vector_; const Point& column : columns) {
          writer.Write(writer.Row(n_.Like(row)) + column, ir_.FromElements({first, first + count}));
          first += count;
        }
      });
    }
  }

  const Kernel& kernel_;
  Ir& ir_;
  const KernelSpec& spec_;
  const DirectPipeline& direct_;
  int vector_;
  WorkgroupReduction shared_;
  Kernel::Tile tile_;
  Int n_;
  std::vector<Move> rows_;
};

}  // namespace

void EmitDirect(const Kernel& kernel) { DirectKernel(kernel).Emit(); }

}  // namespace kiln::lowering
