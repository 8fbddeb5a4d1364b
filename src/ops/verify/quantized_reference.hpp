#pragma once

#include "ops/verify/reference_case.hpp"
#include "problem/quantization.hpp"

namespace kiln {

/// The sums of a GEMM or forward convolution with scales or zero points. Const members are
/// thread-safe.
class QuantizedReference {
 public:
  /// `inputs` has the two operands, and gains the tensors of Problem::quantization.
  QuantizedReference(Problem problem, std::uint64_t seed, InputValues& inputs);

  Sum SumAt(const Index& result) const;

 private:
  /// The number that an element of an operand stands for.
  double ValueAt(int position, const Index& index) const;
  /// Over the filter's taps from `dim` on, and then the channels.
  void AddTaps(const Index& result, std::size_t dim, Index w, Index x, Sum& sum) const;

  Problem problem_;
  Quantization blocks_;
  std::array<RandomValues, 2> elements_, scales_, zero_points_;
};

}  // namespace kiln
