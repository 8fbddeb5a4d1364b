#include "ops/graph/merge.hpp"

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

class Merger {
 public:
  Merger(const Graph& graph, const std::vector<MergedPart>& parts)
      : graph_(graph), parts_(parts), result_(TensorOf(graph, ResultOf(*parts.back().node))) {
    const auto root = std::ranges::find_if(parts, &MergedPart::has_epilogue);
    if (root == parts.end()) return;
    merged_ = *root->node;
    const Descriptor& descriptor = DescriptorOf(merged_);
    bias_is_free_ = descriptor.Takes("tf32");
    // A backward norm's activation is that of its forward pass, and no epilogue.
    if (bias_is_free_ || descriptor.results.front() == Operand::Y) merged_.activation = {};
    if (!bias_is_free_) {
      DropEpilogueOperands(*root->expression);
      return;
    }
    // Its bias keeps its name, which lets it have one dim.
    std::erase_if(merged_.operands, [&](const auto& use) {
      return use.first != Operand::Bias && use.first != Operand::Amax &&
             !IsQuantization(use.first) && !IsOwn(*root->node, use.first);
    });
    if (merged_.operands.contains(Operand::Bias))
      names_[merged_.operands[Operand::Bias]] = VariableName(Operand::Bias);
  }

  GraphNode Run() && {
    std::string statements;
    std::string value;
    std::vector<std::string> node_names;
    for (const MergedPart& part : parts_) {
      value = part.expression->formula.Spell(statements,
                                             [&](const Term& leaf) { return NameOf(part, leaf); });
      names_[ResultOf(*part.node)] = value;
      node_names.push_back(part.node->name);
    }
    merged_.name = Join(node_names, " + ");
    merged_.expression = statements + value;
    merged_.operands[DescriptorOf(merged_).results.front()] = ResultOf(*parts_.back().node);
    return std::move(merged_);
  }

 private:
  /// They come back as the merged expression names them.
  void DropEpilogueOperands(const ParsedExpression& epilogue) {
    const OperandList required =
        DescriptorOf(merged_).signature({.attributes = merged_.attributes}).required;
    const auto drop = [&](Operand operand) {
      if (std::ranges::count(required, operand) == 0) merged_.operands.erase(operand);
    };
    for (const TensorOperand& tensor : epilogue.tensors) drop(tensor.operand);
    for (const ScalarOperand& scalar : epilogue.scalars) {
      if (scalar.operand) drop(*scalar.operand);
    }
  }

  /// Whether it is one of a contraction's three tensors.
  static bool IsOwn(const GraphNode& node, Operand operand) {
    return std::ranges::count(DescriptorOf(node).signature({}).required, operand) != 0;
  }

  std::string NameOf(const MergedPart& part, const Term& leaf) {
    if (leaf.kind == Term::Kind::Accumulator) return "acc";
    const ParsedExpression& expression = *part.expression;
    const bool is_tensor = leaf.kind == Term::Kind::Tensor;
    const std::optional<Operand> operand =
        is_tensor ? expression.tensors[leaf.index].operand : expression.scalars[leaf.index].operand;
    if (!operand)
      return fmt::format("{}", static_cast<float>(*expression.scalars[leaf.index].value));
    const Uid uid = part.node->operands.at(*operand);
    if (!names_.contains(uid)) {
      const Operand fresh =
          is_tensor ? OperandForTensor(TensorOf(graph_, uid)) : FirstFree(Operand::Scalar0);
      merged_.operands[fresh] = uid;
      names_[uid] = VariableName(fresh);
    }
    return names_[uid];
  }

  /// A name that says what it is, for messages, if that is free.
  Operand OperandForTensor(const Tensor& tensor) const {
    const Operand telling = tensor.dims == result_.dims ? Operand::Residual : Operand::Bias;
    const bool suits =
        telling == Operand::Residual ||
        (tensor.dims.size() > 1 && tensor.ElementCount() == std::ranges::max(tensor.dims));
    return bias_is_free_ && suits && !merged_.operands.contains(telling)
               ? telling
               : FirstFree(Operand::Input0);
  }

  Operand FirstFree(Operand first) const {
    for (int index = 0; index < kNumberedOperands; ++index) {
      const auto operand = static_cast<Operand>(static_cast<int>(first) + index);
      if (!merged_.operands.contains(operand)) return operand;
    }
    Fail(Status::Unsupported, "the nodes have too many operands");
  }

  const Graph& graph_;
  const std::vector<MergedPart>& parts_;
  const Tensor& result_;
  GraphNode merged_{NodeKind::Pointwise};
  // Whether Bias and Residual are for the expression to name. A norm has its own.
  bool bias_is_free_ = true;
  std::map<Uid, std::string> names_;  // Of each value so far, in the expression.
};

}  // namespace

GraphNode Merge(const Graph& graph, const std::vector<MergedPart>& parts) {
  return Merger(graph, parts).Run();
}

}  // namespace kiln
