#pragma once

#include "lowering/ir/real.hpp"
#include "lowering/kernel/kernel.hpp"

namespace kiln::lowering::attention {

using Tensor = AttentionTensor;

/// Attention's arguments, and its tensors within one head of K. Borrows the kernel.
class Tensors {
 public:
  explicit Tensors(const Kernel& of) : kernel(of), ir(of.ir), spec(of.spec.As<AttentionKernel>()) {}

  Int Size(AttentionSize size) const { return kernel.Number({static_cast<int>(size), true}, 32); }
  /// The own rows that the tensors have.
  Int OwnExtent() const {
    return spec.OwnsKeys() ? Size(AttentionSize::Keys)
                           : Size(AttentionSize::Queries) * spec.group_size;
  }
  Real SoftmaxScale() const;
  const AttentionAccess& Access(Tensor tensor) const { return spec.tensors.at(tensor); }

  /// Whether a chunk of a row can be read at once.
  Int HasWideRows(Tensor tensor) const {
    return ir.Constant(0) < Stride(tensor, AttentionAccess::IsWide);
  }

  /// `split` chooses among the batches of a partial result.
  Value RowAddress(Tensor tensor, Int row, std::optional<Int> split = {}) const;
  Value ColumnAddress(Tensor tensor, Value row, Int column) const;

  /// As f32.
  Real LoadElement(Tensor tensor, Value address) const;
  /// Starts the loads of a chunk of a row. Columns past the tensor's repeat its last ones.
  Values FetchChunk(Tensor tensor, Value row, Int column, bool may_overrun) const;
  /// Those loads, as four i32.
  Value JoinChunk(const Values& loads) const;
  /// The two together, but with zeros past the tensor's columns.
  Value LoadChunk(Tensor tensor, Value row, Int column, bool may_overrun) const;
  /// Those that are within the tensor's columns, rounded to its type.
  void Store(Tensor tensor, Value row, Int column, std::span<const Real> elements,
             bool may_overrun) const;

  const Kernel& kernel;
  Ir& ir;
  const AttentionKernel& spec;
  Int batch;
  Int key_head;

 private:
  Int Stride(Tensor tensor, AttentionAccess::Stride which) const;
  Int WideStride(Tensor tensor, AttentionAccess::Stride low) const;
};

}  // namespace kiln::lowering::attention
