#include "plan/repack/copy.hpp"

#include "plan/epilogue.hpp"
#include "plan/kernels.hpp"

namespace kiln::repack {

Shape ShapeOf(const Task& task, const Tensor& tensor, int position) {
  const bool specializes = task.options.specializes;
  if (task.convolution() != nullptr)
    return position == kFilter ? Shape(tensor) : ImageShape(tensor, specializes);
  if (IsMatrixA(task, position)) return Exchanged(MatrixShape(Exchanged(tensor), specializes));
  Shape shape(tensor);
  shape.dims[0].varies = !specializes && tensor.dims[0] > 1;
  return shape;
}

DataType TypeOfCopy(const Task& task, int position) {
  const bool is_unfinished =
      position == task.problem.ResultIndex() && !task.epilogue.formula.IsAccumulator();
  return is_unfinished ? DataType::F32 : task.problem.Tensors()[position]->type;
}

void AddCopy(const Task& task, int position, const Tensor& tensor, const Tensor& copy,
             const WalkBuilder& build, Repacked& repacked) {
  const bool is_result = position == task.problem.ResultIndex();
  const ParsedExpression epilogue =
      is_result ? std::exchange(repacked.epilogue, {}) : ParsedExpression();
  KernelSpec spec{
      .body = Repacking{!is_result},
      .threads = kPlainThreads,
      .operands = {{tensor.type, A}, {tensor.type, B}, {copy.type, Result}},
      .contraction = WithEpilogueMaps(epilogue, tensor, ShapeOf(task, tensor, position), A,
                                      [&](const Shape& shape) { return std::vector{build(shape)}; })
                         .front()};
  spec.contraction.tensors.fill(position);
  spec.contraction.CountSizes();
  if (!is_result && (task.convolution() == nullptr || copy.type != tensor.type))
    spec.As<Repacking>().load_width = spec.contraction.VectorWidth(A, M, WidestAccess(tensor));
  SetEpilogue(epilogue, tensor, A, spec);
  const std::int64_t workgroups = CeilDiv(spec.contraction.sizes[N].number, kPlainThreads);
  std::int64_t elements = 0;  // With the padding at the end, which Span leaves out.
  for (std::size_t dim = 0; dim < copy.dims.size(); ++dim)
    elements = std::max(elements, copy.dims[dim] * copy.strides[dim]);
  repacked.copies.push_back(
      {position, elements * BytesOf(copy.type), Bind(std::move(spec), workgroups)});
}

}  // namespace kiln::repack
