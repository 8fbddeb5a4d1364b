#include "lowering/kernel/result_writer.hpp"

namespace kiln::lowering {

// Slices are added in order by one thread, so the result is the same on every run.
void EmitSum(const Kernel& kernel) {
  Ir& ir = kernel.ir;
  const KernelSpec& spec = kernel.spec;
  const std::vector<Divisor> radices(spec.grid.begin() + KernelSpec::GridBatch, spec.grid.end());
  const Int vectors = kernel.Size(Batch) * kernel.Size(M) * kernel.Index(radices.back().value);
  const Type sums_type = ir.VectorOf(AccumulatorOf(spec.operand_type), spec.result_vector);
  const Scalar slices = spec.grid[KernelSpec::Slice].value;
  const Int steps = kernel.Index(spec.steps);
  const Int first_step = kernel.machine.GroupIndex() * steps;
  const Int thread = kernel.machine.ThreadIndex();

  ir.Loop(steps, [&](Int step) {
    const Int index = (first_step + step) * spec.threads + thread;
    ir.If(index < vectors, [&] {
      const auto add_slice = [&](Int slice, const Values& sums) {
        const Int offset = ResultWriter::WorkspaceOffset(kernel, slice, slice.Like(0)) +
                           index * spec.result_vector;
        const Value address = ir.Advance(kernel.Pointer(Slot::Workspace), offset, 4);
        return Values{ir.Add(
            sums[0], ir.Load(sums_type, address, std::min(4 * spec.result_vector, kChunkBytes)))};
      };
      Values sums{ir.Zero(sums_type)};
      if (!slices.Is(0)) sums = ir.Loop(kernel.Index(slices), sums, add_slice);
      const std::vector<Int> digits = kernel.Digits(index, radices);
      const ResultWriter writer(kernel, index.Like(0), digits[0]);
      writer.Write(writer.Row(digits[1]) + writer.Column(digits[2] * spec.result_vector), sums[0]);
    });
  });
}

}  // namespace kiln::lowering
