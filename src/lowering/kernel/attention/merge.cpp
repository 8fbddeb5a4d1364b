// Joins the results of the splits of the keys, each weighted by its sum of exponentials.

#include "lowering/kernel/attention/passes.hpp"
#include "lowering/kernel/attention/scores.hpp"

namespace kiln::lowering::attention {
namespace {

void MergeRow(const Tensors& tensors, Int row, Int column) {
  Ir& ir = tensors.ir;
  const Int splits = tensors.Size(AttentionSize::Splits);
  const Logarithms logarithms(tensors);
  const auto statistic = [&](Tensor tensor, Int split) {
    return tensors.LoadElement(tensor, tensors.RowAddress(tensor, row, split));
  };
  const Value lowest = Real::Constant(ir, kLowestScore).value();
  const Real greatest(ir, ir.Loop(splits, {lowest}, [&](Int split, const Values& so_far) {
    return Values{Max(Real(ir, so_far[0]), statistic(Tensor::PartialShift, split)).value()};
  })[0]);

  const Type vector = ir.VectorOf(DataType::F32, kMergedColumns);
  const Values zeros{greatest.Like(0).value(), ir.Zero(vector)};
  const Values sums = ir.Loop(splits, zeros, [&](Int split, const Values& so_far) {
    const Real weight = statistic(Tensor::PartialTotal, split) *
                        logarithms.Exp(statistic(Tensor::PartialShift, split) - greatest);
    const Value address = tensors.ColumnAddress(
        Tensor::PartialY, tensors.RowAddress(Tensor::PartialY, row, split), column);
    const Value part = ir.Load(vector, address, kChunkBytes);
    return Values{(Real(ir, so_far[0]) + weight).value(),
                  ir.MultiplyAdd(ir.Broadcast(weight.value(), kMergedColumns), part, so_far[1])};
  });

  const Real total(ir, sums[0]);
  const Real inverse = logarithms.InverseOrZero(total);
  Reals results = RealsOf(ir, ir.Elements(sums[1]));
  for (Real& result : results) result = result * inverse;
  tensors.Store(Tensor::Y, tensors.RowAddress(Tensor::Y, row), column, results, true);
  if (!tensors.spec.Has(Tensor::LogSumExp)) return;
  ir.If(column < column.Like(1), [&] {
    const Real logarithm = logarithms.ToNatural(greatest, total);
    ir.Store(logarithm.value(), tensors.RowAddress(Tensor::LogSumExp, row), 4);
  });
}

}  // namespace

void EmitMerge(const Kernel& kernel) {
  Tensors tensors(kernel);
  const Int blocks = tensors.Size(AttentionSize::Blocks);
  const Int heads = tensors.Size(AttentionSize::KeyHeads);
  const Int workgroup = kernel.machine.WorkgroupIndex();
  const Int head = workgroup / blocks;
  tensors.batch = head / heads;
  tensors.key_head = head - tensors.batch * heads;

  const int width = tensors.Access(Tensor::Y).width;
  const int in_row = MergeThreadsInRow(width);
  const Int thread = kernel.machine.ThreadIndex();
  const Int row = (workgroup - head * blocks) * (kernel.spec.threads / in_row) + thread / in_row;
  const Int column = thread % in_row * kMergedColumns;
  const Int rows = tensors.Size(AttentionSize::Queries) * tensors.spec.group_size;
  kernel.ir.If((row < rows) & (column < column.Like(width)),
               [&] { MergeRow(tensors, row, column); });
}

}  // namespace kiln::lowering::attention
