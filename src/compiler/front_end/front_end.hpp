#pragma once

#include "compiler/front_end/workspace.hpp"

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace kiln {

struct FrontEndOutput {
  std::string code;
  std::string log;
  std::map<std::string, std::string> lowered_names;
  std::optional<std::vector<fs::path>> files_read;  ///< Unset if the compiler cannot say.
};

/// One installed compiler. Thread-safe.
class FrontEnd {
 public:
  virtual ~FrontEnd() = default;
  virtual FrontEndOutput Compile(const Workspace& workspace) = 0;
  virtual CompilerIdentity Identify() = 0;
};

std::unique_ptr<FrontEnd> OpenHiprtc(const fs::path& library);
std::unique_ptr<FrontEnd> OpenNvrtc(const fs::path& library);
std::unique_ptr<FrontEnd> OpenHostCompiler(const fs::path& program);

inline void Append(std::vector<std::string>& flags, const std::vector<std::string>& more) {
  flags.insert(flags.end(), more.begin(), more.end());
}

/// The prerequisites in a file written by -MD; unset if there is no such file.
std::optional<std::vector<fs::path>> ReadDependencyFile(const fs::path& path);

}  // namespace kiln
