#include <kiln/problem.hpp>

#include "problem/pointwise/parsed_expression.hpp"

namespace kiln {

std::int64_t ConvolutionAxis::OutputExtent(std::int64_t input, std::int64_t filter) const {
  const std::int64_t room = input + pad_before + pad_after - dilation * (filter - 1) - 1;
  return room < 0 ? 0 : room / stride + 1;
}

std::array<const Tensor*, 3> Problem::Tensors() const {
  if (const auto* gemm = std::get_if<Gemm>(&operation)) return {&gemm->a, &gemm->b, &gemm->c};
  const auto& convolution = std::get<Convolution>(operation);
  return {&convolution.w, &convolution.x, &convolution.y};
}

int Problem::ResultIndex() const {
  const auto* convolution = std::get_if<Convolution>(&operation);
  if (convolution == nullptr || convolution->direction == Direction::Forward) return 2;
  return convolution->direction == Direction::BackwardData ? 1 : 0;
}

double Problem::FlopCount() const {
  const auto [first, second, third] = Tensors();
  const std::int64_t products_per_output = std::holds_alternative<Gemm>(operation)
                                               ? first->dims[2]
                                               : first->ElementCount() / first->dims[0];
  return 2 * static_cast<double>(third->ElementCount()) * static_cast<double>(products_per_output);
}

double Problem::BytesMoved() const {
  std::int64_t bytes = 0;
  for (const Tensor* tensor : Tensors()) bytes += tensor->ElementCount() * BytesOf(tensor->type);
  for (const auto& [operand, tensor] : ParsedExpression::Of(*this).tensors)
    bytes += tensor.ElementCount() * BytesOf(tensor.type);
  for (const auto& [operand, tensor] : quantization)
    bytes += tensor.ElementCount() * BytesOf(tensor.type);
  return static_cast<double>(bytes);
}

}  // namespace kiln
