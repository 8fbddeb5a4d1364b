#pragma once

#include "support/digest.hpp"
#include "support/files.hpp"

#include <span>
#include <string>
#include <vector>

namespace kiln {

/// The `*.kpack` files of a folder in order of name, or else `place` itself.
std::vector<fs::path> PackFilesAt(const fs::path& place);

/// Every blob under `key` in the embedded packs, then in the packs at `places`. The process keeps
/// each index until its file changes. A faulty pack costs one warning.
std::vector<std::string> SearchPacks(std::span<const fs::path> places, const Digest& key);

}  // namespace kiln
