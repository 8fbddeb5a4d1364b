#pragma once

#include <kiln/graph.hpp>

namespace kiln {

/// Nodes that compute the same, in an order that works, with each chain that one operation can do
/// made one node. The structure has been checked.
std::vector<GraphNode> Fuse(const Handle& handle, const Graph& graph);

}  // namespace kiln
