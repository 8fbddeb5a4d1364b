#include "lowering/kernel/result_writer.hpp"

namespace kiln::lowering {

Int ResultWriter::WorkspaceOffset(const Kernel& kernel, Int slice, Int batch) {
  return (slice.As(kernel.OffsetBits()) * kernel.Size(Batch) + batch) * kernel.Size(M) *
         kernel.Size(N);
}

ResultWriter::ResultWriter(const Kernel& kernel, Int slice, Int batch)
    : kernel_(kernel),
      is_partial_(kernel.spec.is_partial),
      epilogue_(kernel, Result, kernel.spec.epilogue),
      origin_(is_partial_ ? Point{{WorkspaceOffset(kernel, slice, batch)}}
                          : kernel.At(Batch, batch, epilogue_.index_maps())) {}

Point ResultWriter::Row(Int m) const {
  return origin_ + (is_partial_ ? Point{{m.As(kernel_.OffsetBits()) * kernel_.Size(N)}}
                                : kernel_.At(M, m, epilogue_.index_maps()));
}

Point ResultWriter::Column(Int n) const {
  return is_partial_ ? Point{{n}} : kernel_.At(N, n, epilogue_.index_maps());
}

Int ResultWriter::HasResults(Role role, Int index) const {
  const Contraction& contraction = kernel_.spec.contraction;
  const Int is_before_end = index < kernel_.Size(role);
  const Scalar limit = contraction.coordinate_limits[role];
  if (limit.Is(0)) return is_before_end;
  const Int coordinate =
      kernel_.Coordinates(index, {Scalar(0), contraction.Innermost(role)->extent}).back();
  return is_before_end & (coordinate < kernel_.Index(limit));
}

void ResultWriter::Store(const Point& place, Value bits) const {
  Ir& ir = kernel_.ir;
  const Value pointer =
      is_partial_ ? kernel_.Argument(KernelSpec::kWorkspacePointer) : kernel_.Pointer(Result);
  const auto type = mlir::cast<mlir::VectorType>(bits.getType());
  const int bytes = Ir::CountOf(bits) * static_cast<int>(type.getElementTypeBitWidth()) / 8;
  ir.Store(
      bits,
      ir.Advance(pointer, place.values[0], is_partial_ ? 4 : BytesOf(kernel_.spec.TypeOf(Result))),
      std::min(bytes, kChunkBytes));
}

Value ResultWriter::Finish(const Point& place, Value accumulators,
                           EpilogueEmitter::Condition has_results) const {
  return is_partial_ ? accumulators : epilogue_.Finish(place, accumulators, has_results);
}

void ResultWriter::Write(const Point& place, Value accumulators) const {
  Store(place, Finish(place, accumulators));
}

}  // namespace kiln::lowering
