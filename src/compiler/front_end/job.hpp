#pragma once

// The work of a compile worker, as plain values.

#include "compiler/cache/probe.hpp"
#include "compiler/program_input.hpp"
#include "compiler/toolchain.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace kiln {

/// A Target, reduced to what a compiler is told.
struct JobTarget {
  std::string id;
  std::vector<std::string> features;
  int max_code_object_version = 0;  ///< Zero if any will do.
  std::string cpu_level;

  static auto Fields(auto& self) {
    return std::tie(self.id, self.features, self.max_code_object_version, self.cpu_level);
  }
};

struct CompileJob {
  ProgramInput input;
  SourceMap sources;  ///< Borrowed.
  JobTarget target;

  static auto Fields(auto& self) { return std::tie(self.input, self.sources, self.target); }
};

struct CompileResult {
  std::string code;
  std::string log;
  std::map<std::string, std::string> lowered_names;  ///< By name expression.
  std::vector<Probe> probes;
  std::string why_uncacheable;  ///< Empty if the probes cover all that shaped the code.

  static auto Fields(auto& self) {
    return std::tie(self.code, self.log, self.lowered_names, self.probes, self.why_uncacheable);
  }
};

/// These load the compiler into the calling process. Thread-safe.
CompileResult CompileHere(const Toolchain& toolchain, const CompileJob& job);
CompilerIdentity IdentifyHere(const Toolchain& toolchain);

}  // namespace kiln
