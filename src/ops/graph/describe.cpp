#include "ops/graph/nodes.hpp"
#include "ops/operands.hpp"
#include "problem/checks.hpp"
#include "problem/limits.hpp"
#include "support/fail.hpp"

#include <fmt/ranges.h>

namespace kiln {
namespace {

class Describer {
 public:
  Describer(const Graph& graph, const GraphNode& node) : graph_(graph), node_(node) {}

  OperationDescription Description() const {
    using enum Operand;
    const Activation& activation = node_.activation;
    switch (node_.kind) {
      case NodeKind::ConvolutionForward:
        return ConvolutionOf(Direction::Forward, At(W), At(X), At(Y));
      case NodeKind::ConvolutionBackwardData:
        return ConvolutionOf(Direction::BackwardData, At(W), At(Dx), At(Dy));
      case NodeKind::ConvolutionBackwardWeights:
        return ConvolutionOf(Direction::BackwardWeights, At(Dw), At(X), At(Dy));
      case NodeKind::Gemm:
        return ProblemOf(Gemm{At(A), At(B), At(C)});
      case NodeKind::Add:
        return Add{At(A), At(B), At(C), activation};
      case NodeKind::ActivationForward:
        return ActivationForward{At(X), At(Y), activation};
      case NodeKind::ActivationBackward:
        return ActivationBackward{At(X), At(Dy), At(Dx), activation};
      case NodeKind::BatchNormInference:
        return BatchNormInference{At(X), At(Y), activation, Value(Epsilon)};
      case NodeKind::BatchNormTraining:
        return BatchNormTraining{At(X),           At(Y),           activation,
                                 *Value(Epsilon), Value(Momentum), Has(Mean)};
      case NodeKind::BatchNormBackward:
        break;
    }
    return BatchNormBackward{At(X), At(Dy), At(Dx), activation, Value(Epsilon)};
  }

  /// A description implies some tensors, such as the bias, that a graph states.
  void CheckSuits(const TensorUse& use) const {
    const Tensor& given = At(use.operand);
    const Tensor& wanted = use.tensor;
    if (given.type == wanted.type && HaveOneLayout(given, wanted) &&
        given.alignment_bytes >= std::min(wanted.alignment_bytes, kWidestAlignment)) {
      return;
    }
    Fail(Status::Unsupported, "{} must be {}, but tensor {} is {}", ToString(use.operand),
         Spell(wanted), node_.operands.at(use.operand), Spell(given));
  }

 private:
  static std::string Spell(const Tensor& tensor) {
    return fmt::format("{} {} with strides {} and alignment {}", ToString(tensor.type),
                       DimsText(tensor.dims), fmt::join(tensor.strides, ","),
                       tensor.alignment_bytes);
  }

  bool Has(Operand operand) const { return node_.operands.contains(operand); }
  const Tensor& At(Operand operand) const { return TensorOf(graph_, node_.operands.at(operand)); }

  /// One that comes at execution is planned as zero.
  std::optional<double> Value(Operand operand) const {
    if (!Has(operand)) return std::nullopt;
    return graph_.scalars.at(node_.operands.at(operand)).value_or(0);
  }

  Problem ProblemOf(decltype(Problem::operation) operation) const {
    return {std::move(operation),
            {Has(Operand::Bias), Has(Operand::Residual), node_.activation},
            graph_.allows_tf32,
            graph_.is_deterministic};
  }

  Problem ConvolutionOf(Direction direction, const Tensor& w, const Tensor& x,
                        const Tensor& y) const {
    const bool has_channels = w.dims.size() > 1 && x.dims.size() > 1 && w.dims[1] > 0;
    const std::int64_t groups = has_channels ? std::max<std::int64_t>(x.dims[1] / w.dims[1], 1) : 1;
    return ProblemOf(Convolution{direction, w, x, y, node_.axes, groups});
  }

  const Graph& graph_;
  const GraphNode& node_;
};

}  // namespace

OperationDescription Describe(const Graph& graph, const GraphNode& node) {
  const Describer describer(graph, node);
  OperationDescription description = describer.Description();
  Validate(description);
  for (const TensorUse& use : TensorsOf(description)) describer.CheckSuits(use);
  return description;
}

}  // namespace kiln
