// A persistent group whose last two warps feed the others.

#include "lowering/kernel/streamed/stream.hpp"

namespace kiln::lowering {
namespace {

constexpr int kWarp = 32;

void InitBarriers(const Stream& stream) {
  const KernelSpec& spec = stream.spec;
  const int readers = spec.tiling.waves_m * spec.tiling.waves_n * Streaming::kWarpgroup / kWarp;
  Ir& ir = stream.ir;
  ir.If(stream.hopper.Elect(), [&] {
    for (const Form operand : {A, B}) {
      const Ring& ring = stream.RingOf(operand);
      ir.Loop({stream.warp, ir.Constant(ring.stages), ir.Constant(spec.threads / kWarp)}, {},
              [&](Int stage, const Values&) {
                stream.hopper.InitBarrier(stream.FullBarrier(operand, stage), 1);
                stream.hopper.InitBarrier(stream.EmptyBarrier(operand, stage),
                                          readers * ring.sharers);
                return Values();
              });
    }
  });
  if (spec.grid.ClusterSize() > 1) stream.hopper.PublishBarriers();
  stream.hopper.ShowToCopyEngine();
  stream.kernel.machine.Barrier();
  if (spec.grid.ClusterSize() > 1) stream.hopper.SyncCluster();
}

}  // namespace

Stream::Stream(const Kernel& of)
    : kernel(of),
      ir(of.ir),
      spec(of.spec),
      streaming(spec.streaming),
      hopper(ir),
      lds(of.machine.Lds()),
      lds_address(hopper.Address(lds)),
      warp(hopper.Uniform(of.machine.ThreadIndex() / kWarp)),
      lane(of.machine.ThreadIndex() % kWarp),
      rank(of.machine.GroupIndex() % spec.grid.ClusterSize()),
      first_tile(of.machine.GroupIndex() / spec.grid.ClusterSize()),
      tile_stride(of.Index(spec.grid.stride)),
      tile_count(of.Index(spec.grid.count)) {}

Stream::Turn Stream::TurnAt(Form operand, Int position) const {
  const Ring& ring = RingOf(operand);
  if (ring.is_resident) return {position, position.Like(0)};
  return {position % ring.stages, position / ring.stages % 2};
}

Int Stream::Wrap(Int steps) const {
  int period = 2;
  for (const Ring& ring : streaming.rings) period *= ring.is_resident ? 1 : ring.stages;
  return steps % period;
}

Int Stream::StageAddress(Form operand, Int stage) const {
  return lds_address + streaming.RingOffset(operand) + stage * RingOf(operand).StageBytes();
}

Int Stream::FullBarrier(Form operand, Int stage) const {
  const Int pair = stage + (operand == A ? 0 : RingOf(A).stages);
  return lds_address + streaming.BarriersOffset() + pair * 2 * Streaming::kBarrierBytes;
}

Stream::Steps Stream::StepsOf(const Kernel::Tile& tile) const {
  const Int steps = kernel.Index(spec.steps);
  if (!spec.is_partial) return {steps.Like(0), steps};
  const Int total = (kernel.Size(K) + (spec.tiling.k - 1)) / spec.tiling.k;
  const Int first = Min(tile.slice * steps, total);
  return {first, Min(steps, total - first)};
}

std::vector<Int> Stream::Locate(const std::vector<Coordinate>& coordinates,
                                const std::array<Int, Tap + 1>& indices) const {
  std::vector<Int> digits(spec.contraction.dims.size());
  for (const Role role : {Batch, M, N, K, Tap}) kernel.SetDigits(role, indices[role], digits);
  std::vector<Int> values;
  for (const auto& [base, steps] : coordinates) {
    Int& value = values.emplace_back(kernel.Index(base));
    for (std::size_t dim = 0; dim < steps.size(); ++dim) {
      if (!steps[dim].Is(0)) value = value + digits[dim] * kernel.Index(steps[dim]);
    }
  }
  return values;
}

void EmitStreamed(const Kernel& kernel) {
  const Stream stream(kernel);
  const Hopper& hopper = stream.hopper;
  Ir& ir = kernel.ir;
  const Int first_producer =
      ir.Constant(stream.streaming.warpgroups * Streaming::kWarpgroup / kWarp);
  ir.If(stream.warp == first_producer, [&] {
    for (int form = 0; form < kernel.spec.map_count; ++form)
      hopper.PrefetchMap(kernel.Map(static_cast<Form>(form)));
  });
  const auto as_producers = [&](void (&work)(const Stream&, Form)) {
    for (const Form operand : {A, B}) {
      ir.If(stream.warp == first_producer + operand,
            [&] { ir.If(hopper.Elect(), [&] { work(stream, operand); }); });
    }
  };
  if (stream.streaming.prefetched_stages > 0) as_producers(Prefetch);
  InitBarriers(stream);
  kernel.machine.AwaitEarlierKernel();
  ir.If(stream.warp < first_producer, [&] { Consume(stream); }, [&] { as_producers(Produce); });
}

}  // namespace kiln::lowering
