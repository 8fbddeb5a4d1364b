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
    const Contraction& contraction = spec_.contraction;
    const DataType type = spec_.TypeOf(A);
    const Int steps = kernel_.Index(spec_.steps);
    // Threads past the end repeat the last, so that they reach the barriers.
    const Int n = Min(n_, kernel_.Size(N) - vector_);
    const Value zero = ir_.Element(ir_.Zero(ir_.VectorOf(AccumulatorOf(type), 1)), 0);
    return ir_.Loop(
        steps, Values(rows_.size() * vector_, zero), [&](Int step, Values accumulators) {
          const Int k = (tile_.slice * steps + step) * direct_.lanes.count + shared_.lane();
          const auto gatherer = [&](IndexMap operand) {
            const std::vector<int> index_maps = kernel_.IndexMapsOf(operand);
            return Gatherer(kernel_, operand,
                            kernel_.At(Batch, tile_.batch, index_maps) +
                                kernel_.At(N, n, index_maps) + kernel_.At(K, k, index_maps),
                            spec_.has_ragged_k ? k < kernel_.Size(K) : ir_.Constant(1, 1),
                            direct_.load_widths[operand]);
          };
          std::array operands{gatherer(A), gatherer(B)};
          for (auto sum = accumulators.begin(); Move move : rows_) {
            for (int element = 0; element < vector_; ++element, ++sum) {
              if (element > 0) move[contraction.Innermost(N) - contraction.dims.data()] = element;
              for (const Move& tap : EveryCoordinate(contraction, Tap, {move})) {
                const auto factor = [&](IndexMap operand) {
                  return ir_.Element(ir_.Widen(operands[operand].At(tap), spec_.TypeOf(operand)),
                                     0);
                };
                *sum = ir_.MultiplyAdd(factor(A), factor(B), *sum);
              }
            }
          }
          return accumulators;
        });
  }

  Int HasRow(const Move& move) const {
    if (direct_.row_limit.Is(0)) return ir_.Constant(1, 1);
    std::vector<Int> coordinates(move.size());
    kernel_.SetCoordinates(N, n_, coordinates);
    const std::int64_t rows = spec_.contraction.dims[direct_.row_dim + 1].extent.value.number;
    return coordinates[direct_.row_dim] * rows + move[direct_.row_dim + 1] <
           kernel_.Index(direct_.row_limit);
  }

  void WriteOut(const Values& accumulators) const {
    const ResultWriter writer(kernel_, tile_.slice, tile_.batch);
    const int count = spec_.result_vector;
    std::vector<Point> columns;  // Outside the rows' branches, or each would find them again.
    for (int element = 0; element < vector_; element += count)
      columns.push_back(writer.Column(n_ + element));
    for (int row = 0; row < std::ssize(rows_); ++row) {
      ir_.If(HasRow(rows_[row]), [&] {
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
