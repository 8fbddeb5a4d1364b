#include "lowering/kernel/result_writer.hpp"

namespace kiln::lowering {

Int ResultWriter::WorkspaceOffset(const Kernel& kernel, Int slice, Int batch) {
  return (slice.As(kernel.OffsetBits()) * kernel.Size(Batch) + batch) * kernel.Size(M) *
         kernel.Size(N);
}

ResultWriter::ResultWriter(const Kernel& kernel, Int slice, Int batch)
    : kernel_(kernel),
      is_partial_(kernel.spec.kind == KernelSpec::Kind::Partial),
      origin_(is_partial_ ? Point{{WorkspaceOffset(kernel, slice, batch)}}
                          : kernel.At(Batch, batch, {Result, Bias})) {}

Point ResultWriter::Row(Int m) const {
  return origin_ + (is_partial_ ? Point{{m.As(kernel_.OffsetBits()) * kernel_.Size(N)}}
                                : kernel_.At(M, m, {Result, Bias}));
}

Point ResultWriter::Column(Int n) const {
  return is_partial_ ? Point{{n}} : kernel_.At(N, n, {Result, Bias});
}

Value ResultWriter::LoadWide(Value pointer, Int offset, int count, int aligned_count) const {
  Ir& ir = kernel_.ir;
  const DataType type = kernel_.spec.result_type;
  const int bytes = BytesOf(type);
  return ir.Widen(
      ir.Load(ir.BitsOf(type, count), ir.Advance(pointer, offset, bytes), aligned_count * bytes),
      type);
}

void ResultWriter::Write(const Point& place, Value sums) const {
  Ir& ir = kernel_.ir;
  const KernelSpec& spec = kernel_.spec;
  const int count = spec.result_vector;
  const Int offset = place.forms[0];
  if (is_partial_) {
    ir.Store(sums, ir.Advance(kernel_.Pointer(Slot::Workspace), offset, 4),
             std::min(4 * count, kChunkBytes));
    return;
  }
  if (spec.epilogue.has_bias) {
    const bool is_one_channel = count == 1 || spec.contraction.Innermost(N)->steps[Bias].Is(0);
    const Value bias =
        LoadWide(kernel_.Pointer(Slot::Bias), place.forms[1], is_one_channel ? 1 : count, 1);
    sums = ir.Add(sums, is_one_channel ? ir.Broadcast(ir.Element(bias, 0), count) : bias);
  }
  if (spec.epilogue.has_residual)
    sums = ir.Add(sums, LoadWide(kernel_.Pointer(Slot::Residual), offset, count, count));
  const int bytes = BytesOf(spec.result_type);
  ir.Store(ir.Narrow(ir.Activate(sums, spec.epilogue.activation), spec.result_type),
           ir.Advance(kernel_.Pointer(Result), offset, bytes), count * bytes);
}

}  // namespace kiln::lowering
