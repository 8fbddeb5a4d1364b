#pragma once

#include "target/format/node.hpp"

namespace kiln {

/// Throws InvalidArgument, naming `file`.
Node ReadMsgpack(std::string_view bytes, std::string_view file);

std::string WriteMsgpack(const Node& root);

}  // namespace kiln
