#include "lowering/kernel/attention/row_statistics.hpp"

namespace kiln::lowering::attention {

RowStatistics::RowStatistics(const OwnRows& wave, const Scores& scores)
    : wave_(wave), workgroup_(wave.workgroup()) {
  const Int rows = workgroup_.Size(AttentionSize::Queries) * workgroup_.spec.group_size;
  padded_rows_ = (rows + (kStatisticsGranule - 1)) / kStatisticsGranule * kStatisticsGranule;
  if (workgroup_.spec.OwnsKeys()) return;

  const Reals deltas = wave.DotProducts(Tensor::Dy, Tensor::Y);
  for (std::size_t row = 0; row < deltas.size(); ++row) {
    const Real log_sum_exp = workgroup_.LoadElement(
        Tensor::LogSumExp, workgroup_.RowAddress(Tensor::LogSumExp, wave.RowToRead(row)));
    const Real shift = Max(scores.FromNatural(log_sum_exp), log_sum_exp.Like(kLowestScore));
    for (const auto& [tensor, value] :
         {std::pair(Tensor::RowShift, shift), std::pair(Tensor::RowDelta, deltas[row])}) {
      own_[tensor].push_back(Select(wave.IsReal(row), value, value.Like(0)));
      wave.StoreStatistic(tensor, row, padded_rows_, own_[tensor].back());
    }
  }
}

Rows RowStatistics::At(Tensor tensor, Int first) const {
  const int count = workgroup_.spec.ScoresInLane();
  Rows rows;
  if (!workgroup_.spec.OwnsKeys()) {
    for (const Real value : own_.at(tensor)) rows.emplace_back(count, value);
    return rows;
  }
  constexpr int kInLoad = kChunkBytes / 4;
  Ir& ir = workgroup_.ir;
  const Value start = workgroup_.RowAddress(tensor, first.Like(0));
  Reals streamed;
  for (int element = 0; element < count; element += kInLoad) {
    const Int row = Min(first + wave_.ColumnOf(element), padded_rows_ - kInLoad);
    const Value loaded =
        ir.Load(ir.VectorOf(DataType::F32, kInLoad), ir.Advance(start, row, 4), kChunkBytes);
    std::ranges::copy(RealsOf(ir, ir.Elements(loaded)), std::back_inserter(streamed));
  }
  rows.assign(wave_.own_rows().size(), streamed);
  return rows;
}

}  // namespace kiln::lowering::attention
