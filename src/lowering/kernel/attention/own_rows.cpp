#include "lowering/kernel/attention/own_rows.hpp"

namespace kiln::lowering::attention {

OwnRows::OwnRows(const Workgroup& workgroup)
    : workgroup_(workgroup),
      ir_(workgroup.ir),
      machine_(workgroup.kernel.machine),
      spec_(workgroup.spec),
      layout_(spec_.Layout()),
      type_(workgroup.Access(Tensor::Q).type) {
  const int wave_size = spec_.instruction.wave_size;
  const Int lane = workgroup.thread % wave_size;
  group_ = layout_.GroupOf(lane);
  row_in_tile_ = layout_.RowOf(lane);
  const int in_wave = spec_.own_tiles * layout_.side_own;
  const Int first = workgroup.first_own_row + workgroup.thread / wave_size * in_wave + row_in_tile_;
  for (int row = 0; row < in_wave; row += layout_.side_own / layout_.rows_in_lane)
    own_rows_.push_back(first + row);
}

Int OwnRows::RowToRead(std::size_t row) const {
  return Min(own_rows_[row], workgroup_.own_extent - 1);
}

Int OwnRows::ColumnOf(int element) const {
  return group_ * layout_.chunk +
         (element / layout_.chunk * layout_.Depth() + element % layout_.chunk);
}

Values OwnRows::LoadChunks(Tensor tensor, Int depth_index) const {
  const int width = workgroup_.Access(tensor).width;
  const int depth = LoadedDepth();
  const bool may_overrun =
      width % depth != 0 && depth_index.AsConstant().value_or(width / depth) == width / depth;
  Values chunks;
  for (std::size_t row = 0; row < own_rows_.size(); ++row) {
    chunks.push_back(workgroup_.LoadChunk(tensor, workgroup_.RowAddress(tensor, RowToRead(row)),
                                          depth_index * depth + group_ * (depth / layout_.groups),
                                          may_overrun));
  }
  return chunks;
}

Accumulators OwnRows::Zeros(int columns) const {
  const Value zeros =
      ir_.Zero(ir_.VectorOf(DataType::F32, spec_.instruction.AccumulatorsPerLane()));
  return Accumulators(columns / layout_.side * spec_.own_tiles, zeros);
}

Values OwnRows::Rounded(const Rows& weights) const {
  Values chunks;
  for (int first = 0; first < std::ssize(weights.front()); first += layout_.chunk) {
    for (const Reals& row : weights) {
      const Values elements = ValuesOf(std::span(row).subspan(first, layout_.chunk));
      chunks.push_back(machine_.RoundToWords(ir_, ir_.FromElements(elements), type_));
    }
  }
  return chunks;
}

std::pair<int, int> OwnRows::PlaceOf(int accumulator) const {
  const int run = accumulator / layout_.run;
  return {run % layout_.rows_in_lane,
          run / layout_.rows_in_lane * layout_.run + accumulator % layout_.run};
}

Rows OwnRows::RowsOf(const Accumulators& sums) const {
  const int tiles = static_cast<int>(sums.size()) / spec_.own_tiles;
  Rows rows(own_rows_.size(), Reals(tiles * layout_.ResultsPerRow()));
  for (int tile = 0; tile < std::ssize(sums); ++tile) {
    for (int index = 0; const Value element : ir_.Elements(sums[tile])) {
      const auto [row, result] = PlaceOf(index++);
      rows[tile % spec_.own_tiles * layout_.rows_in_lane + row]
          [tile / spec_.own_tiles * layout_.ResultsPerRow() + result] = {ir_, element};
    }
  }
  return rows;
}

Accumulators OwnRows::Scaled(Accumulators sums, const Reals& factor_of_row) const {
  for (int tile = 0; tile < std::ssize(sums); ++tile) {
    Values factors(Ir::CountOf(sums[tile]));
    for (int index = 0; Value& factor : factors)
      factor = factor_of_row[tile % spec_.own_tiles * layout_.rows_in_lane + PlaceOf(index++).first]
                   .value();
    sums[tile] = ir_.Multiply(sums[tile], ir_.FromElements(factors));
  }
  return sums;
}

Real OwnRows::AcrossRow(Real value, Real (*combine)(Real, Real)) const {
  for (int apart = 1; apart < layout_.groups; apart *= 2) {
    const Value bits = ir_.Bitcast(value.value(), ir_.builder().getI32Type());
    const Value other = machine_.Shuffle(bits, {.flipped = apart * LaneStride()});
    value = combine(value, {ir_, ir_.Bitcast(other, value.value().getType())});
  }
  return value;
}

Reals OwnRows::DotProducts(Tensor a, Tensor b) const {
  const Int depths = ir_.Constant(CeilDiv(workgroup_.Access(a).width, LoadedDepth()));
  const Values zeros(own_rows_.size(), Real::Constant(ir_, 0).value());
  Reals sums = RealsOf(ir_, ir_.Loop(depths, zeros, [&](Int depth, Values partial) {
    const Values left = LoadChunks(a, depth);
    const Values right = LoadChunks(b, depth);
    for (std::size_t row = 0; row < partial.size(); ++row) {
      for (int word = 0; word < 4; ++word) {
        partial[row] = machine_.Machine::AddDotProduct(ir_, type_, ir_.Element(left[row], word),
                                                       ir_.Element(right[row], word), partial[row]);
      }
    }
    return partial;
  }));
  for (Real& sum : sums) sum = AcrossRow(sum, [](Real x, Real y) { return x + y; });
  return sums;
}

void OwnRows::Store(Tensor tensor, const Accumulators& sums, std::optional<Int> split) const {
  Rows rows = RowsOf(sums);
  const bool has_lengths = spec_.Has(spec_.OwnsKeys() ? Tensor::KeyLengths : Tensor::QueryLengths);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Int is_real = has_lengths ? IsReal(row) : ir_.Constant(1, 1);
    for (Real& element : rows[row]) element = Select(is_real, element, element.Like(0));
    StoreRow(tensor, own_rows_[row], rows[row], split);
  }
}

void OwnRows::StoreRow(Tensor tensor, Int row, const Reals& elements,
                       std::optional<Int> split) const {
  const int count = static_cast<int>(elements.size());
  const int columns = count * layout_.groups;
  ir_.If(row < workgroup_.own_extent, [&] {
    const Value address = workgroup_.RowAddress(tensor, row, split);
    for (int first = 0; first < count; first += layout_.chunk) {
      const int furthest = (spec_.slices - 1) * columns + (first + layout_.chunk) * layout_.groups;
      workgroup_.Store(tensor, address, workgroup_.slice * columns + ColumnOf(first),
                       std::span(elements).subspan(first, layout_.chunk),
                       furthest > workgroup_.Access(tensor).width);
    }
  });
}

void OwnRows::StoreStatistic(Tensor tensor, std::size_t row, Int limit, Real value,
                             std::optional<Int> split) const {
  const Int is_first_to_have_it = (group_ | workgroup_.slice) < group_.Like(1);
  ir_.If(is_first_to_have_it & (own_rows_[row] < limit), [&] {
    ir_.Store(value.value(), workgroup_.RowAddress(tensor, own_rows_[row], split), 4);
  });
}

}  // namespace kiln::lowering::attention
