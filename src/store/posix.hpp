#pragma once

// What the store needs of the system beyond support/files.hpp.

#include "support/files.hpp"
#include "support/process.hpp"

#include <sys/stat.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

using FileStatus = struct stat;

/// Throws for errno: NotFound if the path is gone, else IoFailed.
[[noreturn]] void FailOnPath(std::string_view action, const fs::path& path);

struct OpenFile {
  FileDescriptor descriptor{-1};
  FileStatus status{};
};

/// Opens for reading. Gives no descriptor if the file is missing, and throws InvalidArgument,
/// without blocking, for a pipe, a folder or the like.
OpenFile OpenRegularFile(const fs::path& path);

/// The paths in a folder, in no order; none if it is missing.
std::vector<fs::path> ListFolder(const fs::path& folder);

/// 32 hexadecimal digits that no other process will choose.
std::string RandomName();

/// Whether `text` is all lower-case hexadecimal digits, as the names of kiln's own files are.
bool IsHexName(std::string_view text, std::size_t digits);

/// A descriptor that is closed in a forked child, which would otherwise keep its parent's locks
/// alive and talk on its connections.
class UnsharedDescriptor {
 public:
  /// `open` throws on failure. It is called again if another thread forks meanwhile.
  explicit UnsharedDescriptor(const std::function<FileDescriptor()>& open);
  UnsharedDescriptor(const UnsharedDescriptor&) = delete;
  UnsharedDescriptor& operator=(const UnsharedDescriptor&) = delete;
  ~UnsharedDescriptor();

  int get() const { return descriptor_; }

 private:
  ProcessMark mark_;
  int descriptor_ = -1;
};

}  // namespace kiln
