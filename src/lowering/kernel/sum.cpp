#include "lowering/kernel/lanes.hpp"
#include "lowering/kernel/result_writer.hpp"

namespace kiln::lowering {

// Slices are added in a fixed order, so the result is the same on every run.
void EmitSum(const Kernel& kernel) {
  Ir& ir = kernel.ir;
  const KernelSpec& spec = kernel.spec;
  const std::vector<Divisor> radices(spec.grid.digits.begin() + Grid::OfBatch,
                                     spec.grid.digits.end());
  const Int vectors = kernel.Size(Batch) * kernel.Size(M) * kernel.Index(radices.back().value);
  const int count = spec.result_vector;
  const Type sums_type = ir.VectorOf(AccumulatorOf(spec.operand_type), count);
  const Scalar slices = spec.grid.digits[Grid::Slice].value;
  const Int steps = kernel.Index(spec.steps);
  const Int first_step = kernel.machine.GroupIndex() * steps;
  const SharedSums shared(kernel);
  const int lanes = spec.lanes.count;

  ir.Loop(steps, [&](Int step) {
    const Int index = (first_step + step) * (spec.threads / lanes) + shared.set();
    const std::vector<Int> digits = kernel.Digits(index, radices);
    const ResultWriter writer(kernel, index.Like(0), digits[0]);
    const Int n = digits[2] * count;
    const Int has_results =
        (index < vectors) & writer.HasResults(M, digits[1]) & writer.HasResults(N, n);

    const auto add_slice = [&](Int slice, const Values& sums) {
      const Int offset =
          ResultWriter::WorkspaceOffset(kernel, slice, slice.Like(0)) + index * count;
      const Value address = ir.Advance(kernel.Pointer(Slot::Workspace), offset, 4);
      return Values{ir.Add(sums[0], ir.Load(sums_type, address, std::min(4 * count, kChunkBytes)))};
    };
    Value sums = ir.Zero(sums_type);
    if (!slices.Is(0)) {
      const Int end = ir.Select(has_results, kernel.Index(slices), index.Like(0));
      sums = ir.Loop({shared.lane().As(end.bits()), end, end.Like(lanes)}, {sums}, add_slice)[0];
    }
    sums = ir.FromElements(shared.Add(ir.Elements(sums)));
    ir.If(has_results & (shared.lane() == shared.lane().Like(0)),
          [&] { writer.Write(writer.Row(digits[1]) + writer.Column(n), sums); });
  });
}

}  // namespace kiln::lowering
