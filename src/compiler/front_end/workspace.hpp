#pragma once

#include "compiler/front_end/job.hpp"
#include "support/files.hpp"

#include <string>
#include <vector>

namespace kiln {

/// One compile's view of the file system: its in-memory sources and kiln's headers, written to a
/// private folder, and the order in which #include searches. Borrows the job.
class Workspace {
 public:
  struct SearchFolder {
    Location location;
    bool is_system;
  };

  Workspace(const Toolchain& toolchain, const CompileJob& job);

  const CompileJob& job() const { return job_; }
  const std::vector<SearchFolder>& search_order() const { return search_order_; }

  fs::path PathOf(const Location& location) const;
  fs::path Scratch(std::string_view name) const { return directory_.path() / name; }

  /// What the compiler is given as its main file: an #include for each of TopLevelFiles, and the
  /// user's macros after the first.
  std::string Stub() const;
  /// kiln's prelude, the forced includes, and the program.
  std::vector<Location> TopLevelFiles() const;

  /// The user's flags, less the macros that the stub defines, and with a language standard.
  std::vector<std::string> CompilerFlags() const;

  /// The search order as flags. System folders get `system_flag`.
  std::vector<std::string> IncludeFlags(std::string_view system_flag) const;

  /// A compiler's log, with files named as the user knows them.
  std::string TidyLog(std::string log) const;

  [[noreturn]] void FailCompile(const std::string& log) const;

 private:
  const CompileJob& job_;
  Roots roots_;
  TemporaryDirectory directory_;
  std::vector<SearchFolder> search_order_;
};

}  // namespace kiln
