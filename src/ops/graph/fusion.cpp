#include "ops/graph/fusion.hpp"

#include "ops/graph/nodes.hpp"
#include "ops/planned_operation.hpp"

#include <algorithm>

namespace kiln {
namespace {

class Fuser {
 public:
  Fuser(const Handle& handle, const Graph& graph)
      : handle_(handle), graph_(graph), nodes_(graph.nodes.begin(), graph.nodes.end()) {
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      for (const auto& [operand, uid] : nodes_[index]->operands) {
        if (!IsResult(nodes_[index]->kind, operand)) readers_.emplace(uid, Reader{index, operand});
      }
    }
  }

  std::vector<GraphNode> Run() {
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      if (nodes_[index] && !FuseBackwardNorm(index)) FuseChain(index);
    }
    std::vector<GraphNode> fused;
    for (auto& node : nodes_) {
      if (node) fused.push_back(std::move(*node));
    }
    return fused;
  }

 private:
  struct Reader {
    std::size_t index;
    Operand operand;
  };

  static Operand MainResult(const GraphNode& node) {
    return std::ranges::find_if(node.operands,
                                [&](const auto& use) { return IsResult(node.kind, use.first); })
        ->first;
  }

  /// Of a node's result that nothing else can see, if that reader is still as it was.
  std::optional<Reader> OnlyReader(const GraphNode& node) const {
    const Uid uid = node.operands.at(MainResult(node));
    if (!graph_.virtual_tensors.contains(uid) || readers_.count(uid) != 1) return std::nullopt;
    const Reader reader = readers_.find(uid)->second;
    const auto& next = nodes_[reader.index];
    if (!next || next->kind != graph_.nodes[reader.index].kind) return std::nullopt;
    const bool keeps_shape =
        TensorOf(graph_, next->operands.at(MainResult(*next))).dims == TensorOf(graph_, uid).dims;
    return keeps_shape ? std::optional(reader) : std::nullopt;
  }

  bool CanRun(const GraphNode& node) const {
    try {
      CheckSupported(handle_, Describe(graph_, node));
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  /// What the addend would be to a convolution or GEMM that has neither yet.
  std::optional<Operand> RoleOfAddend(const GraphNode& node, Uid addend) const {
    if (!IsConvolution(node.kind) && node.kind != NodeKind::Gemm) return std::nullopt;
    const auto& dims = TensorOf(graph_, node.operands.at(MainResult(node))).dims;
    const auto& added = TensorOf(graph_, addend).dims;
    std::vector<std::int64_t> channels(dims.size(), 1);
    if (const std::size_t dim = node.kind == NodeKind::Gemm ? 2 : 1; dim < dims.size())
      channels[dim] = dims[dim];
    if (added == channels && !node.operands.contains(Operand::Bias)) return Operand::Bias;
    if (added == dims && !node.operands.contains(Operand::Residual)) return Operand::Residual;
    return std::nullopt;
  }

  /// Has the node do the reader's work too, if it has a place for that.
  bool Absorb(GraphNode& node, const Reader& reader) const {
    const GraphNode& next = *nodes_[reader.index];
    // Their activation is one that they differentiate.
    if (node.kind == NodeKind::ActivationBackward || node.kind == NodeKind::BatchNormBackward ||
        node.activation.mode != ActivationMode::Identity) {
      return false;
    }
    if (next.kind == NodeKind::Add) {
      const Uid addend = next.operands.at(reader.operand == Operand::A ? Operand::B : Operand::A);
      const auto role = RoleOfAddend(node, addend);
      if (!role) return false;
      node.operands[*role] = addend;
    } else if (next.kind != NodeKind::ActivationForward) {
      return false;
    }
    node.operands[MainResult(node)] = next.operands.at(MainResult(next));
    node.activation = next.activation;
    node.name += " + " + next.name;
    return true;
  }

  /// Takes the longest chain that can run. A shorter one may not, if its result has another type.
  void FuseChain(std::size_t first) {
    constexpr std::size_t kLongestChain = 4;
    GraphNode node = *nodes_[first];
    std::vector<std::size_t> chain{first};
    std::size_t length = 1;
    GraphNode best = node;
    for (auto reader = OnlyReader(node);
         reader && chain.size() < kLongestChain && Absorb(node, *reader);
         reader = OnlyReader(node)) {
      chain.push_back(reader->index);
      if (CanRun(node)) std::tie(best, length) = std::pair(node, chain.size());
    }
    // It must wait for its addends, but nodes that read a batch norm's statistics must not for it.
    std::size_t place = first;
    for (const std::size_t index : std::span(chain).first(length)) {
      if (nodes_[index]->kind == NodeKind::Add) place = index;
      nodes_[index].reset();
    }
    nodes_[place] = std::move(best);
  }

  /// Inference that only finds where an activation's gradient is taken, for the same norm's
  /// backward.
  bool FuseBackwardNorm(std::size_t first) {
    using enum Operand;
    const GraphNode& inference = *nodes_[first];
    if (inference.kind != NodeKind::BatchNormInference ||
        inference.activation.mode != ActivationMode::Identity) {
      return false;
    }
    const auto second = OnlyReader(inference);
    if (!second || second->operand != X ||
        nodes_[second->index]->kind != NodeKind::ActivationBackward)
      return false;
    const GraphNode& gradient = *nodes_[second->index];
    const auto third = OnlyReader(gradient);
    if (!third || third->operand != Dy) return false;
    GraphNode node = *nodes_[third->index];
    const auto is_shared = [&](Operand operand) {
      return inference.operands.contains(operand) && node.operands.contains(operand) &&
             inference.operands.at(operand) == node.operands.at(operand);
    };
    if (node.kind != NodeKind::BatchNormBackward ||
        node.activation.mode != ActivationMode::Identity ||
        !std::ranges::all_of(std::array{X, Scale, Mean, InverseDeviation}, is_shared)) {
      return false;
    }
    node.name = inference.name + " + " + gradient.name + " + " + node.name;
    node.activation = gradient.activation;
    node.operands[Dy] = gradient.operands.at(Dy);
    node.operands[Bias] = inference.operands.at(Bias);
    if (!CanRun(node)) return false;
    nodes_[third->index] = std::move(node);
    nodes_[first] = nodes_[second->index] = std::nullopt;
    return true;
  }

  const Handle& handle_;
  const Graph& graph_;
  std::vector<std::optional<GraphNode>> nodes_;
  std::multimap<Uid, Reader> readers_;
};

}  // namespace

std::vector<GraphNode> Fuse(const Handle& handle, const Graph& graph) {
  return Fuser(handle, graph).Run();
}

}  // namespace kiln
