#include "target/format/msgpack.hpp"

#include "support/text.hpp"

#include <fmt/format.h>
#include <msgpack/null_visitor.hpp>
#include <msgpack/pack.hpp>
#include <msgpack/sbuffer.hpp>
#include <msgpack/unpack.hpp>

namespace kiln {
namespace {

// Memory follows the values that arrive, never a length that the file claims.
class Visitor : public msgpack::null_visitor {
 public:
  explicit Visitor(TreeBuilder& tree) : tree_(tree) {}

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): msgpack dispatches statically.
  bool visit_nil() { return Add({}); }
  bool visit_boolean(bool value) { return Add(Node::Boolean(value)); }
  bool visit_positive_integer(std::uint64_t value) {
    return Add({.kind = Node::Kind::Integer, .text = std::to_string(value)});
  }
  bool visit_negative_integer(std::int64_t value) { return Add(Node::Integer(value)); }
  bool visit_float32(float value) { return visit_float64(value); }
  bool visit_float64(double value) { return Add(Node::Text(fmt::format("{}", value))); }
  bool visit_str(const char* text, std::uint32_t size) { return Add(Node::Text({text, size})); }
  bool visit_bin(const char* /*bytes*/, std::uint32_t /*size*/) {
    tree_.Refuse(0, "a definition holds no binary values");
  }
  bool visit_ext(const char* bytes, std::uint32_t size) { return visit_bin(bytes, size); }
  bool start_array(std::uint32_t /*size*/) { return Open(Node::Kind::List); }
  bool end_array() { return Close(); }
  bool start_map(std::uint32_t /*size*/) { return Open(Node::Kind::Map); }
  bool end_map() { return Close(); }
  void parse_error(std::size_t /*parsed*/, std::size_t offset) {
    tree_.Refuse(0, fmt::format("not valid msgpack at byte {}", offset));
  }
  void insufficient_bytes(std::size_t /*parsed*/, std::size_t /*offset*/) {
    tree_.Refuse(0, "the msgpack data is truncated");
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  bool Add(Node leaf) {
    tree_.Add(std::move(leaf));
    return true;
  }
  bool Open(Node::Kind kind) {
    tree_.Open(kind, 0);
    return true;
  }
  bool Close() {
    tree_.Close();
    return true;
  }

  TreeBuilder& tree_;
};

using Packer = msgpack::packer<msgpack::sbuffer>;

void PackText(Packer& out, const std::string& text) {
  const auto size = static_cast<std::uint32_t>(text.size());
  out.pack_str(size).pack_str_body(text.data(), size);
}

void Pack(Packer& out, const Node& node) {
  const auto size = static_cast<std::uint32_t>(node.children.size());
  switch (node.kind) {
    case Node::Kind::Null:
      out.pack_nil();
      break;
    case Node::Kind::Text:
      PackText(out, node.text);
      break;
    case Node::Kind::Integer:
      out.pack_int64(ParseNumber<std::int64_t>(node.text).value());
      break;
    case Node::Kind::Boolean:
      node.text == "true" ? out.pack_true() : out.pack_false();
      break;
    case Node::Kind::List:
      out.pack_array(size);
      break;
    case Node::Kind::Map:
      out.pack_map(size);
      break;
  }
  for (const Node& child : node.children) {
    if (node.kind == Node::Kind::Map) PackText(out, child.key);
    Pack(out, child);
  }
}

}  // namespace

Node ReadMsgpack(std::string_view bytes, std::string_view file) {
  TreeBuilder tree(file);
  Visitor visitor(tree);
  std::size_t offset = 0;
  msgpack::parse(bytes.data(), bytes.size(), offset, visitor);
  if (offset != bytes.size()) {
    tree.Refuse(0, fmt::format("the msgpack data ends at byte {} of {}", offset, bytes.size()));
  }
  return tree.Finish();
}

std::string WriteMsgpack(const Node& root) {
  msgpack::sbuffer buffer;
  Packer out(buffer);
  Pack(out, root);
  return {buffer.data(), buffer.size()};
}

}  // namespace kiln
