#include "common/sandbox.hpp"

#include <kiln/handle.hpp>

namespace kiln::test {
namespace {

using testing::ElementsAre;

TEST(Sources, NameThatCannotBeAFileIsRefusedAndSpoilsNoCompile) {
  const Sandbox sandbox;
  const Handle handle(sandbox.MakeSettings());
  handle.AddSource("lib/main.cpp", "__global__ void empty() {}");
  EXPECT_FAILS(handle.AddSource("lib", ""), Status::InvalidArgument, "folder of lib/main.cpp");
  EXPECT_FAILS(handle.AddSource("lib/main.cpp/a.h", ""), Status::InvalidArgument, "not a folder");
  EXPECT_FAILS(handle.AddSource(std::string(256, 'a'), ""), Status::InvalidArgument, "too long");
  EXPECT_THAT(handle.LoadProgram("lib/main.cpp", "").GetKernelNames(), ElementsAre("empty"));
}

/// Sources that are added while a load is under way.
class SourceThreads : public testing::Test {
 protected:
  /// Starts to load main.cpp, and returns once its compile is held at the gate.
  std::future<Program> StartLoad() const {
    handle.AddSource("main.cpp", "#include \"name.h\"\n__global__ void NAME() {}\n");
    handle.AddSource("name.h", "#define NAME old_name\n");
    auto load = handle.LoadProgramAsync("main.cpp", kParams);
    EXPECT_TRUE(Eventually([&] { return compiler.HasArrival(); }));
    return load;
  }

  Settings GatedSettings() const {
    Settings settings = sandbox.MakeSettings();
    settings.host_compiler = compiler.path();
    return settings;
  }

  static constexpr const char* kParams = "-DKILN_GATED";
  Sandbox sandbox;
  GatedCompiler compiler{sandbox};
  Handle handle{GatedSettings()};
};

TEST_F(SourceThreads, UnrelatedSourceLeavesTheLoadAlone) {
  auto load = StartLoad();
  handle.AddSource("next.cpp", "");
  compiler.Open();
  load.get();
  EXPECT_TRUE(handle.HasProgram("main.cpp", kParams));
}

TEST_F(SourceThreads, LaterLoadGetsTheReplacedHeader) {
  auto earlier = StartLoad();
  handle.AddSource("name.h", "#define NAME new_name\n");
  auto later = handle.LoadProgramAsync("main.cpp", kParams);
  compiler.Open();
  EXPECT_THAT(earlier.get().GetKernelNames(), ElementsAre("old_name"));
  EXPECT_THAT(later.get().GetKernelNames(), ElementsAre("new_name"));
  EXPECT_THAT(handle.LoadProgram("main.cpp", kParams).GetKernelNames(), ElementsAre("new_name"));
}

}  // namespace
}  // namespace kiln::test
