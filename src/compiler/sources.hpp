#pragma once

// Programs and headers that live in memory.

#include <kiln/embed.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

namespace kiln {

/// kernels/include, named "hip/kiln/prelude.h" and so on.
extern const std::span<const EmbeddedFile> kBuiltinHeaders;

/// Texts by name. Whoever hands one out keeps the texts alive.
using SourceMap = std::map<std::string, std::string_view, std::less<>>;

/// The sources added to one Handle, over those embedded in the process. Thread-safe.
class SourceLibrary {
 public:
  /// Returns whether that changed what `name` means. Throws InvalidArgument unless `name` is a
  /// relative path that stays inside its folder.
  bool Add(std::string_view name, std::string text);

  /// Later changes do not affect the result.
  std::shared_ptr<const SourceMap> Snapshot();

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const std::string>> added_;
  std::shared_ptr<const SourceMap> snapshot_;
  const void* embedded_in_snapshot_ = nullptr;
};

/// How a name is spelled in a SourceMap: "./a//b.h" is "a/b.h".
std::string NormalSourceName(std::string_view name);

}  // namespace kiln
