#include "target/target_id.hpp"

#include "support/text.hpp"
#include "target/format/names.hpp"

#include <algorithm>

namespace kiln {
namespace {

struct Triple {
  std::string_view text;
  Backend backend;
};

// TVM's spelling comes first, and a spelling before any that it starts with.
constexpr Triple kTriples[] = {
    {"amdgcn-amd-amdhsa-hcc", Backend::Hip}, {"amdgcn-amd-amdhsa-unknown", Backend::Hip},
    {"amdgcn-amd-amdhsa", Backend::Hip},     {"hipv4-amdgcn-amd-amdhsa", Backend::Hip},
    {"hip-amdgcn-amd-amdhsa", Backend::Hip}, {"nvptx64-nvidia-cuda", Backend::Cuda},
};

// Removes the triple, and what parts it from the processor, from the front of `text`.
std::optional<Backend> TakeTriple(std::string_view& text) {
  for (const Triple& triple : kTriples) {
    if (!text.starts_with(triple.text)) continue;
    const std::string_view rest = text.substr(triple.text.size());
    const std::size_t separators = std::min(rest.find_first_not_of("-:"), rest.size());
    if (separators == 0 && !rest.empty()) continue;
    text = rest.substr(separators);
    return triple.backend;
  }
  return std::nullopt;
}

}  // namespace

TargetId SplitTargetId(std::string_view text) {
  const std::string normal = NormalName(text);
  std::string_view rest = normal;
  TargetId id{.triple_backend = TakeTriple(rest)};
  const std::vector<std::string_view> parts = Split(rest, ':');
  id.processor = parts.front();
  for (std::string_view part : std::span(parts).subspan(1)) {
    // rocRoller leaves out the second colon: ":sramecc+xnack+".
    while (!part.empty()) {
      const std::size_t size = std::min(part.find_first_of("+-", 1), part.size() - 1) + 1;
      id.features.emplace_back(part.substr(0, size));
      part.remove_prefix(size);
    }
  }
  return id;
}

std::string_view TripleOf(Backend backend) {
  const auto* triple = std::ranges::find(kTriples, backend, &Triple::backend);
  return triple == std::end(kTriples) ? "" : triple->text;
}

bool IsTripleOf(Backend backend, std::string_view triple) {
  const std::string normal = NormalName(triple);
  std::string_view rest = normal;
  return TakeTriple(rest) == backend && rest.empty();
}

}  // namespace kiln
