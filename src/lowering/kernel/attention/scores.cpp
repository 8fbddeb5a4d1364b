#include "lowering/kernel/attention/scores.hpp"

#include "lowering/machine/hopper.hpp"

#include <numbers>

namespace kiln::lowering::attention {
namespace {

Rows Mapped(Rows rows, llvm::function_ref<Real(Real, std::size_t row, int element)> change) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (int element = 0; Real& score : rows[row]) score = change(score, row, element++);
  }
  return rows;
}

}  // namespace

Real Logarithms::Exp(Real score) const {
  Ir& ir = tensors_.ir;
  const Real power = AreNatural() ? score * std::numbers::log2e_v<float> : score;
  return {ir, ir.Element(tensors_.kernel.machine.Exp2(ir.FromElements({power.value()})), 0)};
}

Real Logarithms::FromNatural(Real logarithm) const {
  return AreNatural() ? logarithm : logarithm * std::numbers::log2e_v<float>;
}

Real Logarithms::ToNatural(Real score, Real factor) const {
  constexpr float kLn2 = std::numbers::ln2_v<float>;
  return AreNatural() ? score + Log2(factor) * kLn2 : (score + Log2(factor)) * kLn2;
}

// On NVIDIA a true division calls a routine, and any call makes ptxas serialise WGMMA.
Real Logarithms::InverseOrZero(Real total) const {
  Ir& ir = tensors_.ir;
  const Value inverse = tensors_.kernel.machine.Reciprocal(ir.FromElements({total.value()}));
  return Select(IsZero(total), total, {ir, ir.Element(inverse, 0)});
}

Scores::Scores(const OwnRows& wave)
    : Logarithms(wave.workgroup()), wave_(wave), workgroup_(wave.workgroup()), ir_(workgroup_.ir) {
  for (const Int row : wave.own_rows()) seen_by_row_.push_back(workgroup_.SeenBy(row));
}

Value Scores::AddressOf(Tensor tensor, std::size_t row, int element, Int first) const {
  Int query_row = wave_.RowToRead(row);
  const Int count = workgroup_.streamed_count;
  Int key = Min(first + wave_.ColumnOf(element) * workgroup_.spec.StreamStride(), count - 1);
  if (workgroup_.spec.OwnsKeys()) std::swap(query_row, key);
  const Value address =
      workgroup_.ColumnAddress(tensor, workgroup_.RowAddress(tensor, query_row), key);
  // WGMMA takes a step even with nothing to stream.
  return workgroup_.spec.IsWgmma()
             ? ir_.Select(count == count.Like(0), workgroup_.kernel.machine.zeros(), address)
             : address;
}

Int Scores::AreAnySeen(Int first) const {
  Int is_seen = ir_.Constant(0, 1);
  for (std::size_t row = 0; row < seen_by_row_.size(); ++row) {
    const Interval& seen = seen_by_row_[row];
    is_seen = is_seen | (wave_.IsReal(row) & (first < seen.end) &
                         (seen.first < first + workgroup_.spec.step));
  }
  return workgroup_.kernel.machine.Any(is_seen);
}

Values Scores::FetchElements(Tensor tensor, Int first) const {
  const DataType type = workgroup_.Access(tensor).type;
  Values loads;
  for (std::size_t row = 0; row < seen_by_row_.size(); ++row) {
    for (int element = 0; element < workgroup_.spec.ScoresInLane(); ++element)
      loads.push_back(
          ir_.Load(ir_.BitsOf(type, 1), AddressOf(tensor, row, element, first), BytesOf(type)));
  }
  return loads;
}

// Whether the loads can be wide may depend on the length, so the kernel has both ways.
Values Scores::FetchChunks(Tensor tensor, Int first) const {
  const AttentionKernel& spec = workgroup_.spec;
  const int chunk = spec.Layout().chunk;
  const int element_bytes = BytesOf(workgroup_.Access(tensor).type);
  const int bytes = chunk * element_bytes;
  const Type words =
      bytes < 4 ? ir_.BitsOf(DataType::F16, 1) : ir_.BitsOf(DataType::I32, bytes / 4);
  const auto wide = [&] {
    const int alignment = spec.has_unaligned_loads ? element_bytes : std::min(bytes, kChunkBytes);
    Values loads;
    for (std::size_t row = 0; row < seen_by_row_.size(); ++row) {
      const Value start = ir_.Advance(workgroup_.RowAddress(tensor, wave_.RowToRead(row)),
                                      first + wave_.ColumnOf(0), element_bytes);
      for (int key = 0; key < spec.step; key += spec.Layout().Depth())
        loads.push_back(
            ir_.Load(words, ir_.Advance(start, ir_.Constant(key), element_bytes), alignment));
    }
    return loads;
  };
  const auto narrow = [&] {
    Values elements = FetchElements(tensor, first);
    for (Value& element : elements) element = ir_.Element(element, 0);
    Values loads;
    for (auto next = elements.begin(); next != elements.end(); next += chunk)
      loads.push_back(ir_.Bitcast(ir_.FromElements({next, next + chunk}), words));
    return loads;
  };
  Int is_whole = first + (spec.step - 1) < workgroup_.streamed_count;
  if (spec.IsWgmma())
    is_whole = is_whole & (first < workgroup_.streamed_count) & (first % chunk == first.Like(0));
  const std::vector types(seen_by_row_.size() * spec.ScoresInLane() / chunk, words);
  return ir_.IfElse(workgroup_.HasWideRows(tensor) & is_whole, types, wide, narrow);
}

Scores::Fetched Scores::Fetch(Int first) const {
  Fetched fetched;
  for (const Tensor tensor : kScoreTensors) {
    if (!workgroup_.spec.Has(tensor)) continue;
    fetched[tensor] =
        workgroup_.spec.OwnsKeys() ? FetchElements(tensor, first) : FetchChunks(tensor, first);
  }
  return fetched;
}

Rows Scores::WithTensor(Rows rows, Tensor tensor, const Fetched& fetched,
                        llvm::function_ref<Real(Real, Value)> change) const {
  if (!fetched.contains(tensor)) return rows;
  const DataType type = workgroup_.Access(tensor).type;
  const Type bits =
      ir_.BitsOf(type, workgroup_.spec.OwnsKeys() ? 1 : workgroup_.spec.Layout().chunk);
  Values elements;
  for (const Value load : fetched.at(tensor))
    std::ranges::copy(ir_.Elements(ir_.Widen(ir_.Bitcast(load, bits), type)),
                      std::back_inserter(elements));
  auto next = elements.begin();
  return Mapped(rows, [&](Real score, std::size_t, int) { return change(score, *next++); });
}

Rows Scores::WithScaleTensor(Rows rows, const Fetched& fetched) const {
  return WithTensor(std::move(rows), Tensor::Scale, fetched,
                    [&](Real score, Value factor) { return score * Real(ir_, factor); });
}

Int Scores::SeenBits(std::size_t row, int element, int count, Int first) const {
  const FragmentLayout layout = workgroup_.spec.Layout();
  const int stride = workgroup_.spec.StreamStride();
  const auto bits_below = [&](Int bound) {
    const Int distance = bound - first - wave_.ColumnOf(element) * stride + (stride - 1);
    const Int columns = Clamp(distance, first.Like(count * layout.groups * stride)) / stride;
    const Int elements = columns / layout.Depth() * layout.chunk +
                         Min(columns % layout.Depth(), first.Like(layout.chunk));
    return first.Like((1 << count) - 1) >> (first.Like(count) - elements);
  };
  // Worked out again, so that the other steps need no registers for it.
  Values own_row{wave_.own_rows()[row].value()};
  Hopper(ir_).Pin(own_row);
  const Interval seen = workgroup_.SeenBy({ir_, own_row[0]});
  return bits_below(seen.end) ^ bits_below(seen.first);
}

Rows Scores::HiddenOutsideWindow(Rows rows, Int first) const {
  if (workgroup_.spec.IsWgmma()) {
    // One instruction then makes several predicates.
    constexpr int kInWord = 24;
    Int bits;
    return Mapped(std::move(rows), [&](Real score, std::size_t row, int element) {
      if (element % kInWord == 0) bits = SeenBits(row, element, kInWord, first);
      const Int is_hidden = (bits & bits.Like(1 << element % kInWord)) == bits.Like(0);
      return Select(is_hidden, score.Like(kHiddenScore), score);
    });
  }
  return Mapped(std::move(rows), [&](Real score, std::size_t row, int element) {
    const Interval& seen = seen_by_row_[row];
    // The comparison is unsigned, so a position before the first fails it too.
    const Int distance = first - seen.first + wave_.ColumnOf(element);
    return Select(distance < seen.end - seen.first, score, score.Like(kHiddenScore));
  });
}

// Only a step that crosses an edge of the window pays for this.
Rows Scores::WithinWindow(Rows rows, Int first) const {
  const Values masked = ir_.If(ir_.Expect(workgroup_.NeedsMask(first), false), Flattened(rows),
                               [&] { return Flattened(HiddenOutsideWindow(rows, first)); });
  return Unflattened(ir_, std::move(rows), masked);
}

Rows Scores::From(Rows products, const Fetched& fetched, Int first) const {
  const Real scale = FromNatural(workgroup_.SoftmaxScale());
  Rows rows = WithScaleTensor(std::move(products), fetched);
  rows = fetched.contains(Tensor::Bias)
             ? WithTensor(rows, Tensor::Bias, fetched,
                          [&](Real product, Value bias) {
                            return MultiplyAdd(product, scale, {ir_, bias});
                          })
             : Mapped(rows, [&](Real product, std::size_t, int) { return product * scale; });
  rows = WithTensor(rows, Tensor::Mask, fetched, [&](Real score, Value byte) {
    return Select(ir_.Constant(0) < Int(ir_, byte), score, score.Like(kHiddenScore));
  });
  return WithinWindow(rows, first);
}

Scores::Unscaled Scores::UnscaledFrom(Rows products, const Fetched& fetched, Int first) const {
  const Real scale = FromNatural(workgroup_.SoftmaxScale());
  if (!fetched.empty()) return {From(std::move(products), fetched, first), scale.Like(1)};
  const Int scales_now = workgroup_.NeedsMask(first) | ((scale.Like(0) < scale) ^ 1);
  const Values results =
      ir_.If(ir_.Expect(scales_now, false), Joined(Flattened(products), {scale.value()}), [&] {
        const Rows scaled =
            Mapped(products, [&](Real product, std::size_t, int) { return product * scale; });
        return Joined(Flattened(HiddenOutsideWindow(scaled, first)), {scale.Like(1).value()});
      });
  return {Unflattened(ir_, std::move(products), results), {ir_, results.back()}};
}

Rows Scores::ShiftedFrom(Rows products, const Fetched& fetched, Int first,
                         const Rows& shifts) const {
  if (!fetched.empty())
    return Combined(From(std::move(products), fetched, first), shifts, std::minus());
  const Real scale = FromNatural(workgroup_.SoftmaxScale());
  const auto shifted = [&](Real product, Real shift) {
    return MultiplyAdd(product, scale, -shift);
  };
  return WithinWindow(Combined(std::move(products), shifts, shifted), first);
}

}  // namespace kiln::lowering::attention
