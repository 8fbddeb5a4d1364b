// One workgroup's tile on AMD's matrix cores, by one of three schedules. docs/pipelines.md draws
// them.

#include "lowering/kernel/interleaved/slice.hpp"
#include "lowering/kernel/interleaved/tile_writer.hpp"
#include "lowering/kernel/interleaved/wave.hpp"

namespace kiln::lowering {
namespace {

class InterleavedKernel {
 public:
  explicit InterleavedKernel(const Kernel& kernel)
      : kernel_(kernel),
        machine_(kernel.machine),
        memory_(machine_.amd_memory()),
        pipeline_(kernel.spec.As<InterleavedPipeline>()),
        tile_(kernel.TileOfWorkgroup()),
        slice_(SliceOfK::Of(kernel, tile_)),
        wave_(kernel, tile_, slice_.first),
        wave_index_(memory_.WaveIndex()) {}

  void Emit() {
    if (kernel_.spec.scales) EmitAll(wave_.ScaleLoads(slice_.Opening()));
    pipeline_.is_ping_pong ? PingPong() : pipeline_.IsDirect() ? DirectToLds() : ThroughRegisters();
    WriteInterleavedTile(kernel_, tile_, wave_index_, wave_.accumulators());
  }

 private:
  /// One stage in LDS. The next tile waits in registers until every wave has read this one.
  void ThroughRegisters() {
    EmitAll(AddressesOfFirst(slice_.Opening()) + wave_.Loads());
    Wave::Fetched other = wave_.fetched();
    EmitAll(AddressesOfFirst(slice_.At(1)));
    // In another order than the loop's own, they would make each of its turns wait for all loads.
    for (const Action& load : wave_.Loads()) {
      machine_.SchedBarrier();
      load();
    }
    machine_.SchedBarrier();
    std::swap(other, wave_.fetched());
    EmitAll(wave_.Writes());
    std::swap(other, wave_.fetched());
    machine_.Barrier();
    if (pipeline_.reads_ahead) EmitAll(wave_.Reads(0, 0));

    wave_.Repeat(slice_.count, [&](Int turn) {
      Schedule schedule(wave_.Multiplies());
      const auto [all_read, all_written] =
          pipeline_.reads_ahead ? ReadAhead(schedule) : ReadJustInTime(schedule);
      // Lanes' own cursors take many instructions, for which there is more room early.
      const Actions advances = wave_.AdvanceCursors();
      const Actions addresses = wave_.Addresses(slice_.At(turn + 2));
      const bool are_early = pipeline_.reads_ahead && !advances.empty();
      schedule.Spread(0, all_read, are_early ? advances + addresses : advances);

      schedule.At(all_read, [&] { machine_.Barrier(); });
      schedule.Spread(all_read, all_read, NextScaleLoads(turn));
      WriteAndLoad(all_read, std::max(all_read, all_written - schedule.LdsLatency()),
                   are_early ? wave_.Loads() : Pairs(addresses, wave_.Loads()), schedule);
      schedule.At(all_written, [&] { machine_.Barrier(); });
      if (pipeline_.reads_ahead)
        schedule.Spread(all_written, schedule.end() - schedule.LdsLatency() / 2, wave_.Reads(0, 0));
      schedule.Emit(machine_);
    });
  }

  /// These two place the step's own reads, and give the times between which LDS can be written.
  std::pair<int, int> ReadAhead(Schedule& schedule) {
    const int fragments = pipeline_.Tiles(A) + pipeline_.Tiles(B);
    const int for_substep = std::min(schedule.end() / wave_.substeps() / 2, 2 * fragments);
    const int reads_end = for_substep * (wave_.substeps() - 1);
    Actions reads;
    for (int substep = 1; substep < wave_.substeps(); ++substep)
      reads = std::move(reads) + wave_.Reads(0, substep);
    schedule.BlendUntil(reads_end + schedule.LdsLatency(), reads_end, reads);
    return {reads_end + schedule.LdsLatency(),
            schedule.end() - for_substep - schedule.LdsLatency() / 2};
  }

  /// For want of registers, A's fragments are read only one ahead.
  std::pair<int, int> ReadJustInTime(Schedule& schedule) {
    const int row = schedule.end() / wave_.substeps() / pipeline_.Tiles(A);
    int time = 0;
    for (int substep = 0; substep < wave_.substeps(); ++substep) {
      for (int index = 0; const Action& read : wave_.Reads(0, substep)) {
        time = (substep * pipeline_.Tiles(A) + std::max(0, index++ - pipeline_.Tiles(B) - 1)) * row;
        schedule.At(time, read);
      }
    }
    return {time + row, schedule.end()};
  }

  /// A piece is loaded again once it is written, and no sooner than an even pace allows.
  void WriteAndLoad(int start, int writes_end, const Actions& loads, Schedule& schedule) {
    const auto share = [&](int end, double loads_done) {
      return start +
             static_cast<int>(loads_done * (end - start) / static_cast<double>(loads.size()));
    };
    const Actions writes = wave_.Writes();
    auto write = writes.begin();
    int load = 0;
    for (const IndexMap operand : {A, B}) {
      const OperandTile& tile = pipeline_.operands[operand];
      for (int piece = 0; piece < pipeline_.Loads(operand) / tile.loads_in_piece; ++piece) {
        int time = start;
        for (int each = 0; each < tile.WritesInPiece(); ++each) {
          time = share(writes_end, load + 1.0 * each * tile.loads_in_piece / tile.WritesInPiece());
          schedule.At(time, *write++);
        }
        for (int each = 0; each < tile.loads_in_piece; ++each, ++load)
          schedule.At(std::min(schedule.end(), std::max(++time, share(schedule.end(), load))),
                      loads[load]);
      }
    }
  }

  /// B is read a step ahead and A half a step, so their stages fall free in turn and the loads
  /// never pause.
  void DirectToLds() {
    const int stages = pipeline_.stages;
    const int loads = pipeline_.Loads(A) + pipeline_.Loads(B);
    EmitAll(AddressesOfFirst(slice_.Opening()) + wave_.LoadsToLds(0));
    wave_.MoveCursorsTo(slice_.At(1));
    for (int stage = 1; stage < stages; ++stage)
      EmitAll(wave_.Addresses(slice_.At(stage)) + wave_.LoadsToLds(stage) + wave_.AdvanceCursors());
    WaitForAllWaves((stages - 1) * loads);
    EmitAll(wave_.Reads(0, 0) + wave_.Reads(0, 1, B));

    RepeatOverStages([&](Int turn, int stage) {
      Schedule schedule(wave_.Multiplies());
      const int start = schedule.end() / 16;
      const int middle = schedule.end() / 2;
      const int next = (stage + 1) % stages;
      Actions refill = Pairs(wave_.Addresses(slice_.At(turn + stages)), wave_.LoadsToLds(stage));
      std::ranges::rotate(refill, refill.begin() + pipeline_.Loads(A));
      const int early = std::min(pipeline_.Loads(B), loads / 2);

      schedule.At(start, [&] { WaitForAllWaves(std::nullopt); });
      schedule.Spread(start, middle - start, wave_.Reads(stage, 1, A));
      schedule.Spread(start, middle, {refill.begin(), refill.begin() + early});
      schedule.At(middle, [&] { WaitForAllWaves((stages - 2) * loads + early); });
      schedule.Spread(middle, middle, NextScaleLoads(turn));
      schedule.Spread(middle, schedule.end(), wave_.Reads(next, 0) + wave_.Reads(next, 1, B));
      schedule.Spread(middle, schedule.end(),
                      Actions(refill.begin() + early, refill.end()) + wave_.AdvanceCursors());
      schedule.Emit(machine_);
    });
    memory_.WaitForLoads(0);
  }

  /// Half the waves run one barrier behind, so that on each SIMD one wave multiplies while the
  /// other reads.
  void PingPong() {
    EmitAll(AddressesOfFirst(slice_.Opening()) + wave_.LoadsToLds(0));
    wave_.MoveCursorsTo(slice_.At(1));
    WaitForAllWaves(0);
    const Int is_ahead = wave_index_ < wave_index_.Like(pipeline_.waves_m * pipeline_.waves_n / 2);
    kernel_.ir.If(is_ahead ^ 1, [&] { memory_.BareBarrier(); });

    RepeatOverStages([&](Int turn, int stage) {
      const Actions multiplies = wave_.Multiplies();
      EmitAll(NextScaleLoads(turn));
      EmitAll(wave_.Addresses(slice_.At(turn + 1)) + wave_.LoadsToLds(1 - stage) +
              wave_.AdvanceCursors());
      const auto count = std::ssize(multiplies) / wave_.substeps();
      for (int substep = 0; substep < wave_.substeps(); ++substep) {
        EmitAll(wave_.Reads(stage, substep));
        if (substep == wave_.substeps() - 1) memory_.WaitForLoads(0);
        memory_.WaitForLds();
        ChangeTurns(1);
        EmitAll({multiplies.begin() + substep * count, multiplies.begin() + (substep + 1) * count});
        ChangeTurns(0);
      }
    });
    kernel_.ir.If(is_ahead, [&] { memory_.BareBarrier(); });
  }

  /// They come before the step's other loads, so that the wait for them is not for those too.
  Actions NextScaleLoads(Int turn) {
    return kernel_.spec.scales ? wave_.ScaleLoads(slice_.At(turn + 1)) : Actions();
  }

  /// Of a step that does not follow the one before.
  Actions AddressesOfFirst(const TileAddresses::Step& step) {
    wave_.MoveCursorsTo(step);
    return wave_.Addresses(step);
  }

  /// Until they have done their reads of LDS and, given a count, all but that many of their loads.
  void WaitForAllWaves(std::optional<int> pending_loads) const {
    if (pending_loads) memory_.WaitForLoads(*pending_loads);
    memory_.WaitForLds();
    memory_.BareBarrier();
  }

  void ChangeTurns(int priority) const {
    machine_.SchedBarrier();
    memory_.SetPriority(priority);
    memory_.BareBarrier();
    machine_.SchedBarrier();
  }

  /// The loop has a step for each stage, so that their addresses are constants. A count that is not
  /// compiled in is made up with steps of zeros. Odd steps come before the loop, since after it
  /// they make LLVM spill.
  void RepeatOverStages(llvm::function_ref<void(Int turn, int stage)> body) {
    const int stages = pipeline_.stages;
    const auto known = slice_.count.AsConstant();
    const auto odd = static_cast<int>(known.value_or(0) % stages);
    for (int turn = 0; turn < odd; ++turn) body(slice_.count.Like(turn), turn);
    wave_.Repeat((slice_.count + (known ? 0 : stages - 1)) / stages, [&](Int round) {
      for (int turn = odd; turn < odd + stages; ++turn) body(round * stages + turn, turn % stages);
    });
  }

  const Kernel& kernel_;
  Machine& machine_;
  AmdMemory& memory_;
  const InterleavedPipeline& pipeline_;
  Kernel::Tile tile_;
  SliceOfK slice_;
  Wave wave_;
  Int wave_index_;
};

}  // namespace

void EmitInterleaved(const Kernel& kernel) { InterleavedKernel(kernel).Emit(); }

}  // namespace kiln::lowering
