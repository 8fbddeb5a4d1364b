#include "lowering/kernel/attention/tensors.hpp"

namespace kiln::lowering::attention {
namespace {

bool HasHeadsOfQ(Tensor tensor) {
  using enum AttentionTensor;
  return std::ranges::count(std::array{K, V, Dk, Dv, RowShift, RowDelta}, tensor) == 0;
}

}  // namespace

Real Tensors::SoftmaxScale() const {
  const Value bits = kernel.Argument(kernel.spec.pointer_count + kernel.spec.scalar_count - 1);
  return {ir, ir.Bitcast(bits, ir.builder().getF32Type())};
}

Int Tensors::Stride(Tensor tensor, AttentionAccess::Stride which) const {
  const int position = static_cast<int>(AttentionSize::Count) +
                       Access(tensor).pointer * AttentionAccess::StrideCount + which;
  return kernel.Number({position, true}, 32).As(64);
}

Int Tensors::WideStride(Tensor tensor, AttentionAccess::Stride low) const {
  const Int high = Stride(tensor, static_cast<AttentionAccess::Stride>(low + 1));
  return Stride(tensor, low) | high * (std::int64_t{1} << 32);
}

Value Tensors::RowAddress(Tensor tensor, Int row, std::optional<Int> split) const {
  const int heads = HasHeadsOfQ(tensor) ? spec.group_size : 1;
  const Int entry = split ? *split * Size(AttentionSize::Batches) + batch : batch;
  const Int head_stride = WideStride(tensor, AttentionAccess::HeadLow);
  const Int start =
      entry * WideStride(tensor, AttentionAccess::BatchLow) + key_head * heads * head_stride;
  const Value first_row = ir.Advance(kernel.Argument(Access(tensor).pointer), start);
  return ir.Advance(first_row,
                    row / heads * Stride(tensor, AttentionAccess::Row) + row % heads * head_stride);
}

Value Tensors::ColumnAddress(Tensor tensor, Value row, Int column) const {
  const AttentionAccess& access = Access(tensor);
  return access.is_row_major ? ir.Advance(row, column, BytesOf(access.type))
                             : ir.Advance(row, column * Stride(tensor, AttentionAccess::Column));
}

Real Tensors::LoadElement(Tensor tensor, Value address) const {
  const DataType type = Access(tensor).type;
  return {ir, ir.Element(ir.Widen(ir.Load(ir.BitsOf(type, 1), address, BytesOf(type)), type), 0)};
}

Values Tensors::FetchChunk(Tensor tensor, Value row, Int column, bool may_overrun) const {
  const AttentionAccess& access = Access(tensor);
  const int chunk = kChunkBytes / BytesOf(access.type);
  // Where chunks are whole, one limit serves all their loads, and so does one address.
  const bool limits_each = may_overrun && access.width % chunk != 0;
  if (may_overrun && !limits_each) column = Min(column, column.Like(access.width - chunk));
  const Value first = ColumnAddress(tensor, row, column);
  Values loads;
  for (int part = 0; part < chunk; part += access.vector) {
    const Value address =
        limits_each ? ColumnAddress(tensor, row,
                                    Min(column + part, column.Like(access.width - access.vector)))
                    : ColumnAddress(tensor, first, column.Like(part));
    loads.push_back(ir.LoadBits(access.type, access.vector, address));
  }
  return loads;
}

Value Tensors::JoinChunk(const Values& loads) const {
  Values elements;
  for (const Value load : loads) std::ranges::copy(ir.Elements(load), std::back_inserter(elements));
  return ir.Bitcast(ir.FromElements(elements), ir.BitsOf(DataType::I32, 4));
}

Value Tensors::LoadChunk(Tensor tensor, Value row, Int column, bool may_overrun) const {
  Values loads = FetchChunk(tensor, row, column, may_overrun);
  if (!may_overrun) return JoinChunk(loads);
  const AttentionAccess& access = Access(tensor);
  for (int part = 0; Value& load : loads) {
    const Int is_inside = column + part < column.Like(access.width);
    load = ir.Select(is_inside, load, ir.Zero(load.getType()));
    part += access.vector;
  }
  return JoinChunk(loads);
}

void Tensors::Store(Tensor tensor, Value row, Int column, std::span<const Real> elements,
                    bool may_overrun) const {
  const AttentionAccess& access = Access(tensor);
  const int vector = std::min(access.vector, static_cast<int>(elements.size()));
  for (int part = 0; part < std::ssize(elements); part += vector) {
    const Int is_inside =
        may_overrun ? column + part < column.Like(access.width) : ir.Constant(1, 1);
    ir.If(is_inside, [&] {
      const Value bits =
          ir.Narrow(ir.FromElements(ValuesOf(elements.subspan(part, vector))), access.type);
      ir.Store(bits, ColumnAddress(tensor, row, column + part), vector * BytesOf(access.type));
    });
  }
}

}  // namespace kiln::lowering::attention
