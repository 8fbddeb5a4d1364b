#pragma once

#include "common/sandbox.hpp"
#include "compiler/compiler.hpp"
#include "support/settings.hpp"
#include "support/text.hpp"

#include <ostream>

namespace kiln::test {

/// One of the compilers under test, and a target that it knows.
struct CompilerCase {
  std::string name;
  std::string target;
  std::optional<fs::path> hiprtc_library{};

  friend std::ostream& operator<<(std::ostream& out, const CompilerCase& self) {
    return out << self.name;
  }
};

/// KILN_SECOND_HIPRTC is a release besides the system's, which scripts/test installs where it can.
inline const std::vector<CompilerCase>& Compilers() {
  static const std::vector<CompilerCase> compilers{{"SystemHiprtc", "gfx90a"},
                                                   {"SecondHiprtc", "gfx942", KILN_SECOND_HIPRTC},
                                                   {"Nvrtc", "sm_90"},
                                                   {"Host", "host"}};
  return compilers;
}

inline std::optional<std::string> WhyMissing(Backend backend, const Settings& settings) {
  try {
    Toolchain::Locate(backend, WithEnvironment(settings));
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

/// Builds with no device, through a new facade each time, as a new process would.
class CompilerTest : public testing::TestWithParam<CompilerCase> {
 protected:
  void SetUp() override {
    settings.hiprtc_library = GetParam().hiprtc_library;
    if (const auto reason = WhyMissing(target.backend(), settings)) GTEST_SKIP() << *reason;
  }

  BuildResult Build(const std::string& program, const std::string& params = "",
                    std::vector<std::string> names = {}) {
    const auto snapshot = sources.Snapshot();
    return Compiler(WithEnvironment(settings))
        .Build({ResolveProgram(program, SplitWords(params), std::move(names), *snapshot), snapshot,
                target});
  }

  Sandbox sandbox;
  Settings settings = sandbox.MakeSettings();
  SourceLibrary sources;
  Target target = Target::Parse(GetParam().target);
};

}  // namespace kiln::test

#define KILN_WITH_EVERY_COMPILER(Suite)                                 \
  INSTANTIATE_TEST_SUITE_P(With, Suite, testing::ValuesIn(Compilers()), \
                           testing::PrintToStringParamName())
