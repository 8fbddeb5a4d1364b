// Convolution and GEMM.

#include "ops/descriptor.hpp"
#include "ops/fusion_line.hpp"
#include "problem/flags.hpp"
#include "problem/pointwise/parsed_expression.hpp"
#include "problem/quantization.hpp"

namespace kiln {
namespace {

Convolution ConvolutionOf(Direction direction, const Tensor& w, const Tensor& x, const Tensor& y,
                          const std::vector<ConvolutionAxis>& axes) {
  const bool has_channels = w.dims.size() > 1 && x.dims.size() > 1 && w.dims[1] > 0;
  return {direction, w,    x,
          y,         axes, has_channels ? std::max<std::int64_t>(x.dims[1] / w.dims[1], 1) : 1};
}

/// `tensors` are as in Problem::Tensors. With no direction it is a GEMM.
Problem ProblemOf(const NamedOperation& operation, const OperandList& tensors,
                  std::optional<Direction> direction) {
  const auto at = [&](int position) { return operation.tensors.at(tensors[position]); };
  const Flags attributes(operation.attributes);
  Problem problem{Gemm{at(0), at(1), at(2)},
                  {.activation = operation.activation},
                  attributes.Switch("tf32"),
                  attributes.Switch("deterministic")};
  if (direction) problem.operation = ConvolutionOf(*direction, at(0), at(1), at(2), operation.axes);
  for (const auto& entry : operation.tensors) {
    if (IsQuantization(entry.first)) problem.quantization.insert(entry);
  }
  if (operation.expression.empty()) {
    problem.epilogue.has_bias = operation.tensors.contains(Operand::Bias);
    problem.epilogue.has_residual = operation.tensors.contains(Operand::Residual);
    return problem;
  }
  problem.expression = {operation.expression, operation.tensors, operation.scalars};
  std::erase_if(problem.expression.tensors, [&](const auto& entry) {
    return std::ranges::count(tensors, entry.first) != 0 || IsQuantization(entry.first) ||
           entry.first == Operand::Amax;
  });
  // As with the fixed epilogue, a bias may be at any address.
  if (const auto bias = problem.expression.tensors.find(Operand::Bias);
      bias != problem.expression.tensors.end())
    bias->second.alignment_bytes = BytesOf(bias->second.type);
  return problem;
}

Signature SignatureOf(const NamedOperation& operation, const OperandList& tensors, bool is_gemm) {
  Signature signature{tensors};
  if (operation.expression.empty()) {
    signature.optional = {{Operand::Bias}, {Operand::Residual}};
  } else {
    AddVariables(operation.expression, signature);
    if (std::ranges::count(VariablesOf(operation.expression), Operand::Amax) != 0)
      signature.required.push_back(Operand::Amax);
  }
  for (const Operand operand : QuantizationKeys::For(is_gemm).All())
    signature.optional.push_back({operand});
  return signature;
}

Descriptor ContractionDescriptor(std::string name, const OperandList& tensors, Operand result,
                                 std::optional<Direction> direction) {
  Descriptor descriptor{
      std::move(name),
      {result, Operand::Amax},
      [=](const NamedOperation& operation) { return SignatureOf(operation, tensors, !direction); },
      [=](const NamedOperation& operation) {
        return Define(ProblemOf(operation, tensors, direction));
      },
      {"activation", "expression", "tf32", "deterministic"}};
  if (direction) descriptor.options.emplace_back("axes");
  descriptor.takes_float8 = true;
  return descriptor;
}

}  // namespace

std::vector<Descriptor> ContractionDescriptors() {
  using enum Operand;
  Descriptor forward =
      ContractionDescriptor("convolution_forward", {W, X, Y}, Y, Direction::Forward);
  forward.driver_verb = "CBAInfer";
  forward.read_driver_line = ReadFusionLine;
  return {
      forward,
      ContractionDescriptor("convolution_backward_data", {W, Dx, Dy}, Dx, Direction::BackwardData),
      ContractionDescriptor("convolution_backward_weights", {Dw, X, Dy}, Dw,
                            Direction::BackwardWeights),
      ContractionDescriptor("gemm", {A, B, C}, C, std::nullopt)};
}

}  // namespace kiln
