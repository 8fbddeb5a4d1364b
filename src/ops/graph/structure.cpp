#include "ops/graph/nodes.hpp"
#include "ops/operands.hpp"
#include "problem/checks.hpp"
#include "support/fail.hpp"

#include <fmt/ranges.h>

#include <set>

namespace kiln {
namespace {

using OperandList = std::vector<Operand>;

struct Signature {
  OperandList required;
  /// A node has all of a group or none of it.
  std::vector<OperandList> optional{};
  /// It has exactly one of these groups.
  std::vector<OperandList> either{};
};

Signature SignatureOf(const GraphNode& node) {
  using enum Operand;
  const std::vector<OperandList> epilogue{{Bias}, {Residual}};
  switch (node.kind) {
    case NodeKind::ConvolutionForward:
      return {{X, W, Y}, epilogue};
    case NodeKind::ConvolutionBackwardData:
      return {{Dy, W, Dx}, epilogue};
    case NodeKind::ConvolutionBackwardWeights:
      return {{X, Dy, Dw}};
    case NodeKind::Gemm:
      return {{A, B, C}, epilogue};
    case NodeKind::Add:
      return {{A, B, C}};
    case NodeKind::ActivationForward:
      return {{X, Y}};
    case NodeKind::ActivationBackward:
      return {{X, Dy, Dx}};
    case NodeKind::BatchNormInference:
      return {{X, Y, Scale, Bias, Mean}, {}, {{InverseDeviation}, {Variance, Epsilon}}};
    case NodeKind::BatchNormTraining:
      return {{X, Y, Scale, Bias, Epsilon},
              {{Mean, InverseDeviation},
               {RunningMean, RunningVariance, NextRunningMean, NextRunningVariance, Momentum}}};
    case NodeKind::BatchNormBackward: {
      Signature backward{
          {X, Dy, Dx, Scale, Dscale, Dbias}, {}, {{Mean, InverseDeviation}, {Epsilon}}};
      if (node.activation.mode != ActivationMode::Identity) backward.required.push_back(Bias);
      return backward;
    }
  }
  Fail(Status::InvalidArgument, "there is no node kind {}", static_cast<int>(node.kind));
}

void CheckOperands(const GraphNode& node) {
  auto [wanted, optional, either] = SignatureOf(node);
  const auto has = [&](Operand operand) { return node.operands.contains(operand); };
  const auto has_some = [&](const OperandList& group) { return std::ranges::any_of(group, has); };
  if (!either.empty()) {
    const OperandList& chosen = has_some(either[1]) && !has_some(either[0]) ? either[1] : either[0];
    wanted.insert(wanted.end(), chosen.begin(), chosen.end());
  }
  for (const OperandList& group : optional) {
    if (has_some(group)) wanted.insert(wanted.end(), group.begin(), group.end());
  }
  for (const Operand operand : wanted) {
    if (!has(operand)) Fail(Status::InvalidArgument, "it lacks {}", ToString(operand));
  }
  for (const auto& [operand, uid] : node.operands) {
    if (std::ranges::count(wanted, operand) == 0)
      Fail(Status::InvalidArgument, "it has no use for {}", ToString(operand));
  }
  if (!IsConvolution(node.kind) && !node.axes.empty())
    Fail(Status::InvalidArgument, "it has axes, but is no convolution");
}

/// Follows the nodes in order.
class Flow {
 public:
  explicit Flow(const Graph& graph) : graph_(graph) {}

  void Step(const GraphNode& node) {
    CheckOperands(node);
    for (const auto& [operand, uid] : node.operands) {
      if (IsScalar(operand)) {
        if (!graph_.scalars.contains(uid))
          Fail(Status::InvalidArgument, "there is no scalar {}", uid);
      } else if (!IsResult(node.kind, operand)) {
        Read(uid);
      }
    }
    for (const auto& [operand, uid] : node.operands) {
      if (IsResult(node.kind, operand)) Write(uid);
    }
  }

 private:
  void CheckKnown(Uid uid) const {
    if (!graph_.tensors.contains(uid) && !graph_.virtual_tensors.contains(uid))
      Fail(Status::InvalidArgument, "there is no tensor {}", uid);
    const Tensor& tensor = TensorOf(graph_, uid);
    CheckTensor(tensor, fmt::format("tensor {}", uid), tensor.dims.size(), tensor.dims.size());
  }

  void Read(Uid uid) {
    CheckKnown(uid);
    if (graph_.virtual_tensors.contains(uid) && !written_.contains(uid))
      Fail(Status::InvalidArgument, "no earlier node writes the virtual tensor {}", uid);
    read_.insert(uid);
  }

  void Write(Uid uid) {
    CheckKnown(uid);
    if (!written_.insert(uid).second)
      Fail(Status::InvalidArgument, "tensor {} is written twice", uid);
    if (read_.contains(uid))
      Fail(Status::InvalidArgument, "tensor {} is read before it is written", uid);
  }

  const Graph& graph_;
  std::set<Uid> read_;
  std::set<Uid> written_;
};

}  // namespace

bool IsConvolution(NodeKind kind) {
  return kind == NodeKind::ConvolutionForward || kind == NodeKind::ConvolutionBackwardData ||
         kind == NodeKind::ConvolutionBackwardWeights;
}

bool IsResult(NodeKind kind, Operand operand) {
  using enum Operand;
  if (operand == Mean || operand == InverseDeviation) return kind == NodeKind::BatchNormTraining;
  constexpr std::array kResults{Y, Dx, Dw, C, Dscale, Dbias, NextRunningMean, NextRunningVariance};
  return std::ranges::count(kResults, operand) != 0;
}

const Tensor& TensorOf(const Graph& graph, Uid uid) {
  const auto real = graph.tensors.find(uid);
  return real != graph.tensors.end() ? real->second : graph.virtual_tensors.at(uid);
}

std::string Label(const GraphNode& node) {
  std::vector<std::string> uses;
  uses.reserve(node.operands.size());
  for (const auto& [operand, uid] : node.operands)
    uses.push_back(fmt::format("{} = {}", ToString(operand), uid));
  return fmt::format("node '{}' ({})", node.name, fmt::join(uses, ", "));
}

void CheckStructure(const Graph& graph) {
  const std::size_t uids =
      graph.tensors.size() + graph.virtual_tensors.size() + graph.scalars.size();
  if (std::max(uids, graph.nodes.size()) > kMaxGraphSize) {
    Fail(Status::Unsupported, "the graph has {} uids and {} nodes, and the limit of each is {}",
         uids, graph.nodes.size(), kMaxGraphSize);
  }
  std::set<Uid> seen;
  const auto note_uids = [&](const auto& by_uid) {
    for (const auto& [uid, unused] : by_uid) {
      if (!seen.insert(uid).second)
        Fail(Status::InvalidArgument, "the uid {} names two things", uid);
    }
  };
  note_uids(graph.tensors);
  note_uids(graph.virtual_tensors);
  note_uids(graph.scalars);
  Flow flow(graph);
  for (const GraphNode& node : graph.nodes) Blaming(Label(node), [&] { flow.Step(node); });
}

}  // namespace kiln
