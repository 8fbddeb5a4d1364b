#include "ops/verify/quantized_reference.hpp"

namespace kiln {
namespace {

double BlockAt(const BlockTensor& blocks, const RandomValues& values, const Index& index) {
  std::int64_t offset = 0;
  for (std::size_t dim = 0; dim < blocks.blocks.size(); ++dim)
    offset += index[dim] / blocks.blocks[dim] * blocks.tensor.strides[dim];
  return values.At(offset);
}

}  // namespace

QuantizedReference::QuantizedReference(Problem problem, std::uint64_t seed, InputValues& inputs)
    : problem_(std::move(problem)), blocks_(Quantization::Of(problem_)) {
  const auto random = [&](const BlockTensor& blocks) {
    return RandomValues::Of(blocks.tensor.type, RandomBits(seed, static_cast<int>(blocks.operand)));
  };
  for (const int position : {0, 1}) {
    elements_[position] = inputs.at(OperandsOf(problem_)[position]);
    if (const auto& scales = blocks_.scales[position]) {
      scales_[position] = random(*scales);
      // So that a neighbour's scale is plainly wrong.
      scales_[position].scale = 2;
      scales_[position].octaves = 4;
      inputs[scales->operand] = scales_[position];
    }
    if (const auto& points = blocks_.zero_points[position]) {
      zero_points_[position] = random(*points);
      zero_points_[position].precision_bits = elements_[position].precision_bits;
      inputs[points->operand] = zero_points_[position];
    }
  }
}

double QuantizedReference::ValueAt(int position, const Index& index) const {
  double value = elements_[position].At(OffsetOf(*problem_.Tensors()[position], index));
  if (const auto& points = blocks_.zero_points[position])
    value -= BlockAt(*points, zero_points_[position], index);
  if (const auto& scales = blocks_.scales[position])
    value *= BlockAt(*scales, scales_[position], index);
  return value;
}

void QuantizedReference::AddTaps(const Index& result, std::size_t dim, Index w, Index x,
                                 Sum& sum) const {
  const auto& convolution = std::get<Convolution>(problem_.operation);
  const std::vector<std::int64_t>& filter = convolution.w.dims;
  if (dim == filter.size()) {
    x[1] = result[1] / (filter[0] / convolution.groups) * filter[1];
    for (; w[1] < filter[1]; ++w[1], ++x[1]) sum.Add(ValueAt(0, w) * ValueAt(1, x));
    return;
  }
  const ConvolutionAxis& axis = convolution.axes[dim - 2];
  for (; w[dim] < filter[dim]; ++w[dim]) {
    x[dim] = result[dim] * axis.stride + w[dim] * axis.dilation - axis.pad_before;
    if (x[dim] >= 0 && x[dim] < convolution.x.dims[dim]) AddTaps(result, dim + 1, w, x, sum);
  }
}

Sum QuantizedReference::SumAt(const Index& result) const {
  Sum sum;
  if (const auto* gemm = std::get_if<Gemm>(&problem_.operation)) {
    for (std::int64_t k = 0; k < gemm->a.dims[2]; ++k)
      sum.Add(ValueAt(0, {result[0], result[1], k}) * ValueAt(1, {result[0], k, result[2]}));
  } else {
    AddTaps(result, 2, {result[1]}, {result[0]}, sum);
  }
  return sum;
}

}  // namespace kiln
