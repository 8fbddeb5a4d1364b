#include "ops/graph/fusion.hpp"

#include "ops/graph/merge.hpp"
#include "ops/planned_operation.hpp"
#include "problem/float8.hpp"

#include <algorithm>
#include <set>

namespace kiln {
namespace {

class Fuser {
 public:
  Fuser(const Handle& handle, const Graph& graph)
      : handle_(handle), graph_(graph), nodes_(graph.nodes.begin(), graph.nodes.end()) {
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      const Descriptor& descriptor = DescriptorOf(*nodes_[index]);
      writers_[ResultOf(*nodes_[index])] = index;
      for (const auto& [operand, uid] : nodes_[index]->operands) {
        if (!descriptor.Writes(operand)) readers_.emplace(uid, Reader{index, operand});
      }
    }
  }

  std::vector<GraphNode> Run() {
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      if (nodes_[index] && !FuseBackwardNorm(index)) FuseNormAndActivation(index);
    }
    for (const auto& node : nodes_) fusable_.push_back(node ? DefineIfFusable(*node) : nullptr);
    for (std::size_t index = nodes_.size(); index-- > 0;) {
      if (IsPointwise(index)) FuseInto(index);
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

  /// Nodes that are to become one, which takes the place of the last.
  using Region = std::set<std::size_t>;

  static bool Is(const GraphNode& node, std::string_view operation) {
    return DescriptorOf(node).name == operation;
  }

  bool IsPointwise(std::size_t index) const {
    return fusable_[index] && fusable_[index]->is_pointwise();
  }

  const std::vector<std::int64_t>& DimsOfResult(std::size_t index) const {
    return TensorOf(graph_, ResultOf(*nodes_[index])).dims;
  }

  bool CanRun(const GraphNode& node) const {
    try {
      CheckSupported(handle_, *Define(OperationOf(graph_, node)));
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  /// Null unless it is valid. A node with integers or 8-bit floats can run only in an epilogue, so
  /// it is checked as f32.
  DefinitionPtr DefineAsFloating(const GraphNode& node) const {
    NamedOperation operation = OperationOf(graph_, node);
    std::erase_if(operation.tensors, [](const auto& entry) { return IsQuantization(entry.first); });
    for (auto& [operand, tensor] : operation.tensors) {
      if (IsInteger(tensor.type) || IsByteFloat(tensor.type))
        tensor = {DataType::F32, tensor.dims, tensor.strides};
    }
    try {
      return Define(operation);
    } catch (const Error&) {
      return nullptr;
    }
  }

  DefinitionPtr DefineIfFusable(const GraphNode& node) const {
    DefinitionPtr definition = DefineAsFloating(node);
    if (!definition || definition->expression() == nullptr) return nullptr;
    for (const auto& [operand, tensor] : definition->expression()->tensors) {
      // The fixed epilogue's bias may lie along another dim than an expression would read it.
      const std::vector<std::int64_t>& given = TensorOf(graph_, node.operands.at(operand)).dims;
      if (DescriptorOf(node).Writes(operand) || (given != tensor.dims && given.size() != 1))
        return nullptr;
    }
    return definition;
  }

  /// The nodes, in order, whose results nothing but the region can see.
  Region ProducersOf(const Region& region) const {
    Region producers;
    for (const std::size_t index : region) {
      for (const auto& [operand, uid] : nodes_[index]->operands) {
        const auto writer = writers_.find(uid);
        if (!graph_.virtual_tensors.contains(uid) || writer == writers_.end() ||
            region.contains(writer->second) || !fusable_[writer->second])
          continue;
        const auto [first, end] = readers_.equal_range(uid);
        if (DimsOfResult(writer->second) == DimsOfResult(index) &&
            std::all_of(first, end,
                        [&](const auto& reader) { return region.contains(reader.second.index); }))
          producers.insert(writer->second);
      }
    }
    return producers;
  }

  /// Whether a node up to `last` reads one of its lesser results, such as a norm's statistics.
  bool IsAwaited(std::size_t index, std::size_t last) const {
    const GraphNode& node = *nodes_[index];
    return std::ranges::any_of(node.operands, [&](const auto& use) {
      const auto [first, end] = readers_.equal_range(use.second);
      return DescriptorOf(node).Writes(use.first) && use.second != ResultOf(node) &&
             std::any_of(first, end, [&](const auto& each) { return each.second.index <= last; });
    });
  }

  /// Nothing if one expression cannot hold it.
  std::optional<GraphNode> Merged(Region region, std::size_t also) const {
    region.insert(also);
    std::vector<MergedPart> parts;
    for (const std::size_t index : region)
      parts.push_back({&*nodes_[index], fusable_[index]->expression(), !IsPointwise(index)});
    try {
      GraphNode merged = Merge(graph_, parts);
      return DefineAsFloating(merged) ? std::optional(std::move(merged)) : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  /// Takes in the pointwise nodes that feed only this one, and then the first node with an epilogue
  /// that does.
  void FuseInto(std::size_t last) {
    Region region{last};
    std::optional<GraphNode> fused;
    const auto take_one = [&](bool is_pointwise) {
      return std::ranges::any_of(ProducersOf(region), [&](std::size_t producer) {
        if (IsPointwise(producer) != is_pointwise || IsAwaited(producer, last)) return false;
        auto merged = Merged(region, producer);
        if (!merged || (!is_pointwise && !CanRun(*merged))) return false;
        region.insert(producer);
        fused = std::move(merged);
        return true;
      });
    };
    while (take_one(true)) continue;
    if (!take_one(false) && (!fused || !CanRun(*fused))) return;
    for (const std::size_t index : region) {
      nodes_[index].reset();
      fusable_[index].reset();
    }
    nodes_[last] = std::move(fused);
  }

  /// Of a node's result that nothing else can see, if that reader is still there.
  std::optional<Reader> OnlyReader(const GraphNode& node) const {
    const Uid uid = ResultOf(node);
    if (!graph_.virtual_tensors.contains(uid) || readers_.count(uid) != 1) return std::nullopt;
    const Reader reader = readers_.find(uid)->second;
    const bool keeps_shape =
        nodes_[reader.index] && DimsOfResult(reader.index) == TensorOf(graph_, uid).dims;
    return keeps_shape ? std::optional(reader) : std::nullopt;
  }

  /// The norm keeps its place, since nodes that read its statistics must not wait for the other.
  void FuseNormAndActivation(std::size_t first) {
    GraphNode norm = *nodes_[first];
    if ((!Is(norm, "batch_norm_inference") && !Is(norm, "batch_norm_training")) ||
        norm.activation.mode != ActivationMode::Identity)
      return;
    const auto reader = OnlyReader(norm);
    if (!reader || !Is(*nodes_[reader->index], "activation_forward")) return;
    const GraphNode& next = *nodes_[reader->index];
    norm.operands[Operand::Y] = ResultOf(next);
    norm.activation = next.activation;
    norm.name += " + " + next.name;
    if (!CanRun(norm)) return;
    nodes_[first] = std::move(norm);
    nodes_[reader->index].reset();
  }

  /// Inference that only finds where an activation's gradient is taken, for the same norm's
  /// backward.
  bool FuseBackwardNorm(std::size_t first) {
    using enum Operand;
    const GraphNode& inference = *nodes_[first];
    if (!Is(inference, "batch_norm_inference") ||
        inference.activation.mode != ActivationMode::Identity) {
      return false;
    }
    const auto second = OnlyReader(inference);
    if (!second || second->operand != X || !Is(*nodes_[second->index], "activation_backward"))
      return false;
    const GraphNode& gradient = *nodes_[second->index];
    const auto third = OnlyReader(gradient);
    if (!third || third->operand != Dy) return false;
    GraphNode node = *nodes_[third->index];
    const auto is_shared = [&](Operand operand) {
      return inference.operands.contains(operand) && node.operands.contains(operand) &&
             inference.operands.at(operand) == node.operands.at(operand);
    };
    if (!Is(node, "batch_norm_backward") || node.activation.mode != ActivationMode::Identity ||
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
  std::vector<DefinitionPtr> fusable_;  // Of each node that has an expression or an epilogue.
  std::map<Uid, std::size_t> writers_;
  std::multimap<Uid, Reader> readers_;
};

}  // namespace

std::vector<GraphNode> Fuse(const Handle& handle, const Graph& graph) {
  return Fuser(handle, graph).Run();
}

}  // namespace kiln
