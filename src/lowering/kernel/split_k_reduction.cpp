#include "lowering/kernel/result_writer.hpp"
#include "lowering/kernel/workgroup_reduction.hpp"

namespace kiln::lowering {

namespace {

/// Whether some part of backward data writes the element.
Int IsReached(const Kernel& kernel, const std::vector<ReachedPositions>& axes, Int n) {
  Int is_reached = kernel.ir.Constant(1, 1);
  for (int bound = FirstBound; const auto& [stride, common, inverse, limit] : axes) {
    const std::vector<int> index_maps{bound++};
    const Point point = kernel.At(Batch, n.Like(0), index_maps) + kernel.At(N, n, index_maps);
    const Int phase = (point.values[0] % stride).As(64);
    is_reached = is_reached & (phase % common == phase.Like(0)) &
                 (phase * inverse % stride < phase.Like(limit));
  }
  return is_reached;
}

}  // namespace

// Slices are added in a fixed order, so the result is the same on every run.
void EmitSplitKReduction(const Kernel& kernel) {
  Ir& ir = kernel.ir;
  const KernelSpec& spec = kernel.spec;
  const std::vector<Divisor> radices(spec.grid.extents.begin() + Grid::OfBatch,
                                     spec.grid.extents.end());
  const Int vectors = kernel.Size(Batch) * kernel.Size(M) * kernel.Index(radices.back().value);
  const int count = spec.result_vector;
  const Type accumulators_type = ir.VectorOf(spec.sum_type, count);
  const Scalar slices = spec.grid.extents[Grid::Slice].value;
  const Int steps = kernel.Index(spec.steps);
  const Int first_step = kernel.machine.WorkgroupIndex() * steps;
  const WorkgroupReduction shared(kernel, spec.As<SplitKReduction>().lanes);
  const int lanes = spec.As<SplitKReduction>().lanes.count;

  ir.Loop(steps, [&](Int step) {
    const Int index = (first_step + step) * (spec.threads / lanes) + shared.set();
    const std::vector<Int> coordinates = kernel.Coordinates(index, radices);
    const ResultWriter writer(kernel, index.Like(0), coordinates[0]);
    const Int n = coordinates[2] * count;
    Int has_results =
        (index < vectors) & writer.HasResults(M, coordinates[1]) & writer.HasResults(N, n);

    if (const auto& skipped = spec.As<SplitKReduction>().skipped; !skipped.empty())
      has_results = has_results & (IsReached(kernel, skipped, n) ^ 1);
    const auto add_slice = [&](Int slice, const Values& accumulators) {
      const Int offset =
          ResultWriter::WorkspaceOffset(kernel, slice, slice.Like(0)) + index * count;
      const Value address = ir.Advance(kernel.Argument(KernelSpec::kWorkspacePointer), offset, 4);
      return Values{ir.Add(accumulators[0],
                           ir.Load(accumulators_type, address, std::min(4 * count, kChunkBytes)))};
    };
    Value accumulators = ir.Zero(accumulators_type);
    if (!slices.Is(0)) {
      const Int end = ir.Select(has_results, kernel.Index(slices), index.Like(0));
      accumulators = ir.Loop({shared.lane().As(end.bits()), end, end.Like(lanes)}, {accumulators},
                             add_slice)[0];
    }
    accumulators = ir.FromElements(shared.Add(ir.Elements(accumulators)));
    ir.If(has_results & (shared.lane() == shared.lane().Like(0)),
          [&] { writer.Write(writer.Row(coordinates[1]) + writer.Column(n), accumulators); });
  });
}

}  // namespace kiln::lowering
