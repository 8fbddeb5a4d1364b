#pragma once

#include <kiln/architecture.hpp>

#include <optional>

namespace kiln {

/// The parts of an id such as "amdgcn-amd-amdhsa--gfx942:xnack-", not yet held to any definition.
struct TargetId {
  std::optional<Backend> triple_backend{};
  std::string processor{};
  std::vector<std::string> features{};  ///< Each as written: "xnack-".
};

/// Letter case and white space do not matter. A triple that kiln does not compile for is left
/// as part of the processor.
TargetId SplitTargetId(std::string_view text);

/// The triple as TVM writes it; empty for the host.
std::string_view TripleOf(Backend backend);

/// Whether `triple` is a spelling of TripleOf(backend).
bool IsTripleOf(Backend backend, std::string_view triple);

}  // namespace kiln
