#include "lowering/kernel/interleaved/tile_writer.hpp"

#include "lowering/kernel/multiplier.hpp"
#include "lowering/kernel/result_writer.hpp"

namespace kiln::lowering {
namespace {

constexpr int kCellsInChunk = kChunkBytes / 4;

class TileWriter {
 public:
  TileWriter(const Kernel& kernel, const Kernel::Tile& tile, Int wave)
      : kernel_(kernel),
        ir_(kernel.ir),
        spec_(kernel.spec),
        pipeline_(spec_.As<InterleavedPipeline>()),
        tile_(tile),
        writer_(kernel, tile.slice, tile.batch),
        thread_(wave % (pipeline_.waves_m * pipeline_.waves_n) * pipeline_.instruction.wave_size +
                kernel.machine.amd_memory().LaneIndex()),
        lds_(kernel.machine.Lds()) {}

  // A loop, so that the epilogue's code is there only once.
  void Write(const Values& accumulators) const {
    const int passes = pipeline_.Tiles(A) / pipeline_.tiles_per_pass;
    ir_.Loop(ir_.Constant(passes), [&](Int pass) {
      kernel_.machine.Barrier();
      for (int each = 0; each < passes; ++each)
        ir_.If(pass == pass.Like(each), [&] { Deposit(accumulators, each); });
      kernel_.machine.Barrier();
      Drain(tile_.first_m + pass * pipeline_.PassRows());
    });
  }

 private:
  /// Swizzled, since the lanes that write together are in eight different rows.
  Int CellOf(Int row, Int column) const {
    return row * pipeline_.n + (column ^ row % OperandTile::kLine * kCellsInChunk);
  }

  void Deposit(const Values& accumulators, int pass) const {
    const Instruction& instruction = pipeline_.instruction;
    const auto multiplier = Multiplier::For(kernel_);
    const int run = instruction.k_groups == 1 ? 1 : kCellsInChunk;
    const Int wave = thread_ / instruction.wave_size;
    const int tiles_n = pipeline_.Tiles(B);
    for (int index = 0; index < instruction.AccumulatorsPerLane(); index += run) {
      const auto [column, row] =
          multiplier->CellOfAccumulator(thread_ % instruction.wave_size, index);
      const Int own = CellOf(wave / pipeline_.waves_n * instruction.m + row,
                             wave % pipeline_.waves_n * instruction.n + column);
      for (int i = 0; i < pipeline_.tiles_per_pass; ++i) {
        for (int j = 0; j < tiles_n; ++j) {
          // The swizzle reaches no further than 32 columns.
          const int columns = j * pipeline_.waves_n * instruction.n;
          const int cells = i * pipeline_.waves_m * instruction.m * pipeline_.n + columns / 32 * 32;
          const Value tile = accumulators[(pass * pipeline_.tiles_per_pass + i) * tiles_n + j];
          ir_.Store(ir_.Slice(tile, index, run),
                    ir_.Advance(ir_.Advance(lds_, own ^ columns % 32, 4), own.Like(cells), 4),
                    4 * run);
        }
      }
    }
  }

  Value ReadRun(Int row, Int column) const {
    const int count = std::min(spec_.result_vector, kCellsInChunk);
    const Type type = ir_.VectorOf(spec_.sum_type, count);
    Values cells;
    for (int first = 0; first < spec_.result_vector; first += count) {
      const Value address = ir_.Advance(lds_, CellOf(row, column + first), 4);
      std::ranges::move(ir_.Elements(ir_.Load(type, address, 4 * count)),
                        std::back_inserter(cells));
    }
    return ir_.FromElements(cells);
  }

  /// How many runs a thread has in flight, so that it waits for the epilogue's loads only once.
  /// Each tensor that differs from row to row takes registers for all of them.
  int BatchSize(int runs) const {
    const auto tensors = static_cast<int>(std::ranges::count_if(
        std::span(spec_.operands).subspan(KernelSpec::kFirstEpilogueOperand),
        [&](const KernelOperand& tensor) {
          return std::ranges::any_of(spec_.contraction.dims, [&](const Dim& dim) {
            return dim.role == M && !dim.steps[tensor.index_map].Is(0);
          });
        }));
    int batch = spec_.recheck ? 1 : std::clamp(8 / (1 + tensors), 1, 4);
    while (runs % batch != 0) --batch;
    return batch;
  }

  /// Threads go along the rows.
  void Drain(Int first_m) const {
    const int vector = spec_.result_vector;
    const int across = pipeline_.n / vector;
    const auto runs = static_cast<int>(CeilDiv(pipeline_.PassRows() * across, spec_.threads));
    const int batch = BatchSize(runs);
    const bool keeps_column = spec_.threads % across == 0;
    ir_.Loop(ir_.Constant(runs / batch), [&](Int turn) {
      std::vector<std::tuple<Int, Point, Value>> finished;
      for (int each = 0; each < batch; ++each) {
        const Int run = (turn * batch + each) * spec_.threads + thread_;
        const Int row = Min(run / across, run.Like(pipeline_.PassRows() - 1));
        const Int column = (keeps_column ? thread_ : run) % across * vector;
        const Int m = first_m + row;
        const Int n = tile_.first_n + column;
        // Past the edge it reads the last place, since a branch would part the loads.
        const Point place = writer_.Row(Min(m, kernel_.Size(M) - 1)) +
                            writer_.Column(Min(n, kernel_.Size(N) - vector));
        const auto has_results = [&] {
          return (run < run.Like(pipeline_.PassRows() * across)) & (m < kernel_.Size(M)) &
                 (n < kernel_.Size(N));
        };
        const Value results = writer_.Finish(place, ReadRun(row, column), has_results);
        finished.emplace_back(has_results(), place, results);
      }
      // A store counts as a load does, so none may come before the last wait for those.
      for (const auto& result : finished) kernel_.machine.Finish(std::get<Value>(result));
      for (const auto& result : finished)
        ir_.If(std::get<Int>(result),
               [&] { writer_.Store(std::get<Point>(result), std::get<Value>(result)); });
    });
  }

  const Kernel& kernel_;
  Ir& ir_;
  const KernelSpec& spec_;
  const InterleavedPipeline& pipeline_;
  const Kernel::Tile& tile_;
  ResultWriter writer_;
  Int thread_;
  Value lds_;
};

}  // namespace

void WriteInterleavedTile(const Kernel& kernel, const Kernel::Tile& tile, Int wave,
                          const Values& accumulators) {
  TileWriter(kernel, tile, wave).Write(accumulators);
}

}  // namespace kiln::lowering
