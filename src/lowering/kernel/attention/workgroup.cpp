#include "lowering/kernel/attention/workgroup.hpp"

namespace kiln::lowering::attention {

Workgroup::Workgroup(const Kernel& of) : Tensors(of), thread(of.machine.ThreadIndex()) {
  Take(ItemInGrid());
}

Workgroup::Workgroup(const Kernel& of, const Item& item)
    : Tensors(of), thread(of.machine.ThreadIndex()) {
  Take(item);
}

void Workgroup::Take(const Item& item) {
  slice = item.slice;
  first_own_row = item.first_own_row;
  split = item.split;
  key_head = item.key_head;
  batch = item.batch;
  queries_ = LengthOf(Tensor::QueryLengths, AttentionSize::Queries);
  keys_ = LengthOf(Tensor::KeyLengths, AttentionSize::Keys);
  own_count = queries_ * spec.group_size;
  streamed_count = keys_;
  if (spec.OwnsKeys()) std::swap(own_count, streamed_count);
  own_extent = OwnExtent();
  ChooseSteps();
}

Item Workgroup::ItemInGrid() const {
  using enum AttentionSize;
  const Int blocks = Size(Blocks);
  const Int count = Size(Batches) * Size(KeyHeads) * Size(Splits) * blocks * spec.slices;

  // Each XCD gets one stretch of the order, so that its cache serves the blocks of a head.
  const Int xcds = Size(Xcds);
  Int index = kernel.machine.WorkgroupIndex();
  const auto take = [&](Int radix) {
    const Int whole = std::exchange(index, index / radix);
    return whole - index * radix;
  };
  const Int xcd = take(xcds);
  const Int stretch = count / xcds;
  index = xcd * stretch + Min(xcd, count - stretch * xcds) + index;

  Item item;
  item.slice = spec.slices == 1 ? index.Like(0) : take(index.Like(spec.slices));
  // Under a causal mask the last queries and the first keys have the most to do, so they go first.
  const Int block = take(blocks);
  item.first_own_row = (spec.OwnsKeys() ? block : blocks - block - 1) * spec.OwnRows();
  item.split = take(Size(Splits));
  item.key_head = take(Size(KeyHeads));
  item.batch = index;
  return item;
}

Int Workgroup::LengthOf(Tensor lengths, AttentionSize most) const {
  if (!spec.Has(lengths)) return Size(most);
  return Clamp(ir.LoadInt(RowAddress(lengths, ir.Constant(0)), 32), Size(most));
}

Interval Workgroup::SeenBy(Int own_row) const {
  const Int shift = (keys_ - queries_) * Size(AttentionSize::IsBottomRight);
  const Int left = Size(AttentionSize::WindowLeft);
  const Int right = Size(AttentionSize::WindowRight);
  if (spec.OwnsKeys()) {
    const Int query = own_row - shift;
    return {Clamp(query - right, queries_) * spec.group_size,
            Clamp(query + left + 1, queries_) * spec.group_size};
  }
  const Int key = own_row / spec.group_size + shift;
  return {Clamp(key - left, keys_), Clamp(key + right + 1, keys_)};
}

// Both ends of what a row sees only grow from one own row to the next.
void Workgroup::ChooseSteps() {
  const Interval top = SeenBy(first_own_row);
  const Interval bottom = SeenBy(Min(first_own_row + spec.OwnRows(), own_count) - 1);
  seen_by_all_ = {bottom.first, top.end};

  const int span = spec.step * spec.StreamStride();
  const bool ends_whole =
      spec.IsWgmma() && spec.Has(spec.OwnsKeys() ? Tensor::QueryLengths : Tensor::KeyLengths);
  const Int first = ends_whole ? top.first : top.first / span * span;
  const Int has_work = (first_own_row < own_count) & (top.first < bottom.end);
  const Int end = ir.Select(has_work, bottom.end, first);
  const Int splits = Size(AttentionSize::Splits);
  const Int step_count = (end - first + (span - 1)) / span;
  const Int share = (step_count + splits - 1) / splits * span;
  steps.first = (ends_whole ? end - step_count * span : first) + split * share;
  steps.end = Min(steps.first + share, end);
}

Int Workgroup::NeedsMask(Int first) const {
  const Int crosses_edge = (first < seen_by_all_.first) |
                           (seen_by_all_.end < first + ((spec.step - 1) * spec.StreamStride() + 1));
  return spec.IsWgmma() ? crosses_edge | IsNegative(first) : crosses_edge;
}

}  // namespace kiln::lowering::attention
