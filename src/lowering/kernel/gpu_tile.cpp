// One workgroup's tile on a GPU: a pipelined loop over k through a ring of LDS stages, then the
// results out through the same LDS.

#include "lowering/kernel/multiplier.hpp"
#include "lowering/kernel/result_writer.hpp"
#include "lowering/kernel/scale_stager.hpp"
#include "lowering/kernel/tile_loader.hpp"
#include "lowering/kernel/zero_points.hpp"

namespace kiln::lowering {
namespace {

class GpuTile {
 public:
  explicit GpuTile(const Kernel& kernel)
      : kernel_(kernel),
        ir_(kernel.ir),
        machine_(kernel.machine),
        tiling_(kernel.spec.As<TiledPipeline>()),
        instruction_(tiling_.instruction),
        multiplier_(Multiplier::For(kernel)),
        tile_(kernel.TileOfWorkgroup()),
        scales_(kernel.spec.scales ? std::make_unique<ScaleStager>(kernel, tile_) : nullptr),
        zero_points_(kernel.spec.zero_points
                         ? std::make_unique<ZeroPoints>(kernel, *multiplier_, tile_)
                         : nullptr),
        loaders_{MakeLoader(A, tile_.first_m), MakeLoader(B, tile_.first_n)},
        lds_(machine_.Lds()),
        steps_(kernel.Index(kernel.spec.steps)),
        thread_(machine_.ThreadIndex()),
        lane_(thread_ % instruction_.wave_size),
        wave_m_(thread_ / instruction_.wave_size / tiling_.waves_n),
        wave_n_(thread_ / instruction_.wave_size % tiling_.waves_n),
        tiles_m_(tiling_.m / tiling_.waves_m / instruction_.m),
        tiles_n_(tiling_.n / tiling_.waves_n / instruction_.n) {}

  void Emit() { WriteOut(SumOverK()); }

 private:
  TileLoader MakeLoader(IndexMap operand, Int first_row) const {
    return {kernel_, operand, tile_.batch, first_row,
            zero_points_ ? zero_points_->Padding(operand) : Value()};
  }

  /// Of one of the wave's instruction tiles, in the workgroup's tile.
  Multiplier::Cell OriginOf(int i, int j) const {
    return {(wave_m_ * tiles_m_ + i) * instruction_.m, (wave_n_ * tiles_n_ + j) * instruction_.n};
  }

  /// With zero points, the accumulators are followed by the sums of A's tiles, and of B's.
  int PositionOfSums(IndexMap operand, int tile) const {
    return tiles_m_ * tiles_n_ + (operand == A ? 0 : tiles_m_) + tile;
  }

  Value Zeros(DataType type) const {
    return ir_.Zero(ir_.VectorOf(type, instruction_.AccumulatorsPerLane()));
  }

  Value TileIn(Int step, IndexMap operand) const {
    const int offset = operand == A ? 0 : tiling_.operands[A].Bytes();
    return ir_.Advance(lds_, step % tiling_.stages * tiling_.StageBytes() + offset);
  }

  /// What the loops over k carry.
  struct Progress {
    Values Flatten() {
      Values values = accumulators;
      for (Cursor& cursor : cursors)
        cursor.ForEach([&](Int& number) { values.push_back(number.value()); });
      return values;
    }
    void Restore(Ir& ir, const Values& values) {
      auto next = values.begin();
      for (Value& sum : accumulators) sum = *next++;
      for (Cursor& cursor : cursors) cursor.ForEach([&](Int& number) { number = {ir, *next++}; });
    }

    std::array<Cursor, 2> cursors;
    Values accumulators{};
  };

  void Repeat(Int count, Progress& progress, llvm::function_ref<void(Int)> body) const {
    progress.Restore(ir_, ir_.Loop(count, progress.Flatten(), [&](Int step, const Values& carried) {
      progress.Restore(ir_, carried);
      body(step);
      return progress.Flatten();
    }));
  }

  /// Brings in the tiles of `step`, and does `meanwhile` while they travel.
  void Prefetch(Int step, std::array<Cursor, 2>& cursors,
                llvm::function_ref<void()> meanwhile) const {
    std::array<Values, 2> fetched;
    for (const IndexMap operand : {A, B}) {
      if (!loaders_[operand].is_async())
        fetched[operand] = loaders_[operand].Fetch(cursors[operand]);
    }
    const Values scales =
        scales_ ? scales_->Fetch((tile_.slice * steps_ + step) * tiling_.k) : Values();
    if (IsAsync()) {
      ir_.If(step < steps_, [&] {
        for (const IndexMap operand : {A, B}) {
          if (loaders_[operand].is_async())
            loaders_[operand].StartCopies(cursors[operand], TileIn(step, operand));
        }
      });
      machine_.CpAsyncCommitGroup();
    }
    machine_.SchedBarrier();
    meanwhile();
    // Past the end, registers fetch the last tile again: a branch would make them wait for it
    // early.
    for (const IndexMap operand : {A, B})
      cursors[operand] = loaders_[operand].Next(cursors[operand], step + 1 < steps_);
    machine_.SchedBarrier();
    for (const IndexMap operand : {A, B}) {
      if (!loaders_[operand].is_async())
        loaders_[operand].Stage(fetched[operand], TileIn(step, operand));
    }
    if (scales_) scales_->Stage(scales, TileIn(step, A));
  }

  bool IsAsync() const { return loaders_[A].is_async() || loaders_[B].is_async(); }

  Values LoadOperand(IndexMap operand, Value tile, int row, Int first_k, int k) const {
    const Staging& staging = tiling_.operands[operand];
    Staging::Position<Int> own = multiplier_->OperandPosition(operand, lane_);
    own.row = own.row + (operand == A ? wave_m_ * (tiles_m_ * instruction_.m)
                                      : wave_n_ * (tiles_n_ * instruction_.n));
    own.k = own.k + first_k;
    const Int address = staging.ByteAddress(own);
    Values chunks;
    for (int chunk = 0; chunk < instruction_.ChunksPerLane(kernel_.spec.TypeOf(A)); ++chunk) {
      chunks.push_back(machine_.LoadChunk(
          ir_,
          StagedAddress(ir_, tile, staging, address, {row, k + chunk * staging.ChunkElements()})));
    }
    return multiplier_->Prepare(operand, chunks);
  }

  /// The operand's scale at `k` for each accumulator of one of its tiles.
  Value LoadScales(IndexMap operand, Value stage, int tile, Int k) const {
    const Multiplier::Cell origin = OriginOf(tile, tile);
    Values scales;
    for (int index = 0; index < instruction_.AccumulatorsPerLane(); ++index) {
      const auto [row, column] = multiplier_->CellOfAccumulator(lane_, index);
      scales.push_back(scales_->Read(operand, stage,
                                     operand == A ? origin.row + row : origin.column + column, k));
    }
    return ir_.FromElements(scales);
  }

  Value AddScaled(const Values& row, const Values& column, Value scales, Value sum) const {
    const Value zeros = Zeros(AccumulatorOf(kernel_.spec.TypeOf(A)));
    sum = ir_.MultiplyAdd(ir_.ToFloats(multiplier_->Multiply(row, column, zeros)), scales, sum);
    // Otherwise LLVM would hold the products of all tiles at once.
    machine_.Finish(sum);
    return sum;
  }

  Values MultiplyUnrolled(Int step, Int first_k, int count, Values accumulators) const {
    const Value a_tile = TileIn(step, A);
    const Value b_tile = TileIn(step, B);
    for (int k = 0; k < count; k += instruction_.Depth(kernel_.spec.TypeOf(A))) {
      std::vector<Values> columns(tiles_n_);
      Values column_scales(tiles_n_);
      const auto add_to_sums = [&](IndexMap operand, int tile, const Values& fragment) {
        if (!zero_points_) return;
        Value& sums = accumulators[PositionOfSums(operand, tile)];
        sums = zero_points_->AddToSums(operand, fragment, sums);
      };
      for (int j = 0; j < tiles_n_; ++j) {
        columns[j] = LoadOperand(B, b_tile, j * instruction_.n, first_k, k);
        add_to_sums(B, j, columns[j]);
        if (scales_) column_scales[j] = LoadScales(B, a_tile, j, first_k + k);
      }
      for (int i = 0; i < tiles_m_; ++i) {
        const Values row = LoadOperand(A, a_tile, i * instruction_.m, first_k, k);
        add_to_sums(A, i, row);
        const Value row_scales = scales_ ? LoadScales(A, a_tile, i, first_k + k) : Value();
        for (int j = 0; j < tiles_n_; ++j) {
          Value& sum = accumulators[i * tiles_n_ + j];
          sum = scales_
                    ? AddScaled(row, columns[j], ir_.Multiply(row_scales, column_scales[j]), sum)
                    : multiplier_->Multiply(row, columns[j], sum);
        }
      }
    }
    return accumulators;
  }

  Values MultiplyStage(Int step, const Values& accumulators) const {
    const DataType type = kernel_.spec.TypeOf(A);
    if (instruction_.family != Family::Fma || type == AccumulatorOf(type))
      return MultiplyUnrolled(step, ir_.Constant(0), tiling_.k, accumulators);
    // Widened operands take more registers. Unrolled, LLVM would read them all early, and spill.
    const int depth = instruction_.Depth(type);
    return ir_.Loop(ir_.Constant(tiling_.k / depth), accumulators,
                    [&](Int turn, const Values& sums) {
                      return MultiplyUnrolled(step, turn * depth, depth, sums);
                    });
  }

  // One barrier a step both publishes this step's stage and frees the last one's for the prefetch.
  Values SumOverK() const {
    const int lead = tiling_.stages - 1;
    const Int first_k = tile_.slice * steps_ * tiling_.k;
    Progress progress{{loaders_[A].Start(first_k), loaders_[B].Start(first_k)}};
    Repeat(steps_.Like(lead), progress, [&](Int step) { Prefetch(step, progress.cursors, [] {}); });
    progress.accumulators.assign(zero_points_ ? PositionOfSums(B, tiles_n_) : PositionOfSums(A, 0),
                                 Zeros(kernel_.spec.sum_type));
    Repeat(steps_, progress, [&](Int step) {
      if (IsAsync()) machine_.CpAsyncWaitGroup(lead - 1);
      machine_.Barrier();
      Prefetch(step + lead, progress.cursors,
               [&] { progress.accumulators = MultiplyStage(step, progress.accumulators); });
    });
    return zero_points_ ? WithoutZeroPoints(progress.accumulators) : progress.accumulators;
  }

  Values WithoutZeroPoints(const Values& sums) const {
    Values corrected;
    for (int i = 0; i < tiles_m_; ++i) {
      for (int j = 0; j < tiles_n_; ++j) {
        corrected.push_back(zero_points_->Correct(
            sums[i * tiles_n_ + j], {sums[PositionOfSums(A, i)], sums[PositionOfSums(B, j)]},
            OriginOf(i, j)));
      }
    }
    return corrected;
  }

  Value CellInLds(Int row, Int column) const {
    return ir_.Advance(lds_, row * tiling_.PassPitch() + column, 4);
  }

  void Deposit(const Values& accumulators, int pass) const {
    const int run = multiplier_->AccumulatorRun();
    const Int first_row = wave_m_ * (tiling_.tiles_per_pass * instruction_.m);
    const Int first_column = wave_n_ * (tiles_n_ * instruction_.n);
    for (int index = 0; index < instruction_.AccumulatorsPerLane(); index += run) {
      const auto [row, column] = multiplier_->CellOfAccumulator(lane_, index);
      const Value first = CellInLds(first_row + row, first_column + column);
      for (int i = 0; i < tiling_.tiles_per_pass; ++i) {
        for (int j = 0; j < tiles_n_; ++j) {
          const int offset = i * instruction_.m * tiling_.PassPitch() + j * instruction_.n;
          const Value tile = accumulators[(pass * tiling_.tiles_per_pass + i) * tiles_n_ + j];
          ir_.Store(ir_.Slice(tile, index, run), ir_.Advance(first, ir_.Constant(offset), 4),
                    4 * run);
        }
      }
    }
  }

  /// Threads go along the rows, so that a wave writes whole lines of memory.
  void Drain(const ResultWriter& writer, Int pass) const {
    const KernelSpec& spec = kernel_.spec;
    const int vector = spec.result_vector;
    const int across = std::min(tiling_.n / vector, spec.threads);
    const int down = spec.threads / across;
    const int wave_rows = tiling_.tiles_per_pass * instruction_.m;
    const Type type = ir_.VectorOf(spec.sum_type, vector);
    ir_.Loop(ir_.Constant(tiling_.n / vector / across), [&](Int turn) {
      const Int column = (turn * across + thread_ % across) * vector;
      const Int n = tile_.first_n + column;
      const Point column_place = writer.Column(n);
      ir_.Loop(ir_.Constant(CeilDiv(tiling_.PassRows(), down)), [&](Int line) {
        const Int row = line * down + thread_ / across;
        const Int m = tile_.first_m + (row / wave_rows * (tiles_m_ * instruction_.m) +
                                       pass * wave_rows + row % wave_rows);
        ir_.If((row < row.Like(tiling_.PassRows())) & (m < kernel_.Size(M)) & (n < kernel_.Size(N)),
               [&] {
                 writer.Write(
                     writer.Row(m) + column_place,
                     ir_.Load(type, CellInLds(row, column), std::min(4 * vector, kChunkBytes)));
               });
      });
    });
  }

  // A loop, so that the epilogue's code is there only once.
  void WriteOut(const Values& accumulators) const {
    const ResultWriter writer(kernel_, tile_.slice, tile_.batch);
    const int passes = tiles_m_ / tiling_.tiles_per_pass;
    ir_.Loop(ir_.Constant(passes), [&](Int pass) {
      machine_.Barrier();
      for (int each = 0; each < passes; ++each)
        ir_.If(pass == pass.Like(each), [&] { Deposit(accumulators, each); });
      machine_.Barrier();
      Drain(writer, pass);
    });
  }

  const Kernel& kernel_;
  Ir& ir_;
  Machine& machine_;
  const TiledPipeline& tiling_;
  const Instruction& instruction_;
  std::unique_ptr<Multiplier> multiplier_;
  Kernel::Tile tile_;
  std::unique_ptr<ScaleStager> scales_;
  std::unique_ptr<ZeroPoints> zero_points_;
  std::array<TileLoader, 2> loaders_;
  Value lds_;
  Int steps_, thread_, lane_, wave_m_, wave_n_;
  int tiles_m_, tiles_n_;  // Of the instruction's, in one wave's part.
};

}  // namespace

void EmitGpuTile(const Kernel& kernel) { GpuTile(kernel).Emit(); }

}  // namespace kiln::lowering
