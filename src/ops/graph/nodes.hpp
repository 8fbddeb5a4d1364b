#pragma once

// From a graph's nodes to operations.

#include <kiln/error.hpp>
#include <kiln/graph.hpp>

namespace kiln {

/// Of tensors and scalars together, and of nodes.
inline constexpr std::size_t kMaxGraphSize = 4096;

bool IsConvolution(NodeKind kind);

/// Whether a node of that kind writes the operand.
bool IsResult(NodeKind kind, Operand operand);

/// A real or virtual one that the graph has.
const Tensor& TensorOf(const Graph& graph, Uid uid);

/// Throws InvalidArgument unless each node has the operands that its kind takes, each uid is
/// known, and each tensor is written at most once, before it is read.
void CheckStructure(const Graph& graph);

/// A valid description whose tensors are the node's. The structure has been checked.
OperationDescription Describe(const Graph& graph, const GraphNode& node);

/// "node 'conv1' (X = 1, W = 2, Y = 3)"
std::string Label(const GraphNode& node);

/// Does `work`, and puts `label` before the message of any Error.
template <typename Work>
auto Blaming(const std::string& label, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(error.status(), label + ": " + error.what());
  }
}

}  // namespace kiln
