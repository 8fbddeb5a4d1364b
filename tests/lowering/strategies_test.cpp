// Each strategy and each of its options, on every device that has it, against the fp64 reference.

#include "conformance/device_test.hpp"

#include "random_case.hpp"

namespace kiln::test {
namespace {

class Strategies : public DeviceTest {
 protected:
  /// The host runs a GPU's kernels too.
  PlanOptions GpuOptions() const {
    return Is(Backend::Host) ? PlanOptions{Target::Parse("gfx906")} : PlanOptionsFor(handle());
  }

  void ExpectCasesVerify(const Trait& trait, int rounds) const {
    PlanOptions options = GpuOptions();
    std::mt19937 random = SeededRandom(3);
    for (int round = 0; round < Rounds(rounds); ++round) {
      const Problem problem = RandomCase(trait, Is(Backend::Cuda) ? 1e8 : 2e5, options, random);
      ExpectPlanVerifies(handle(), problem, options);
    }
  }
};
KILN_ON_EVERY_DEVICE(Strategies);

TEST_P(Strategies, Direct) { ExpectCasesVerify(kDirect, 16); }

TEST_P(Strategies, DirectWeightsWithRows) { ExpectCasesVerify(kDirectRowsForWeights, 6); }

// The image is no multiple of the rows, and the taps are more than the LDS holds at once.
TEST_P(Strategies, DirectWeightsOfALargeDepthwiseFilterTakeRows) {
  for (const char* layout : {"", " -I NHWC -f NHWC -O NHWC"}) {
    const Problem problem =
        ParseLine(
            fmt::format("convbfp16 -n 12 -c 4 -k 4 -g 4 -H 13 -W 18 -y 7 -x 7 -p 3 -q 3 -F 4{}",
                        layout))
            .at(0);
    PlanOptions options = GpuOptions();
    ASSERT_GT(std::get<DirectTuning>(MakePlan(problem, options).tuning.pipeline).rows, 1);
    ExpectPlanVerifies(handle(), problem, options);
  }
}

TEST_P(Strategies, DirectReadsACopyOfALargeDepthwiseFilter) {
  const auto layer = [](const char* verb, const char* flags) {
    return ParseLine(
        fmt::format("{} -y 5 -x 5 -p 2 -q 2 -F 3 -I NHWC -f NHWC -O NHWC {}", verb, flags));
  };
  PlanOptions options = GpuOptions();
  for (const Problem& problem : layer("convbfp16", "-n 64 -c 96 -k 96 -g 96 -H 28 -W 28"))
    EXPECT_EQ(MakePlan(problem, options).tuning.repack, Repack::Channels);
  options.tuning = Tuning::Parse("direct,tile=8x2x1,repack");
  for (const char* verb : {"conv", "convbfp16"}) {
    for (const Problem& problem : layer(verb, "-n 2 -c 12 -k 24 -g 12 -H 5 -W 11 -u 2"))
      ExpectPlanVerifies(handle(), problem, options);
  }
}

TEST_P(Strategies, FmaInBlocksTakesOperandsInAnyLayout) {
  PlanOptions options = GpuOptions();
  if (Is(Backend::Host)) options.target = Target::Parse("gfx1100");
  options.tuning = Tuning::Parse("fma4x4,tile=64x32x8,waves=1x2");
  if (options.target.limits().wave_size != 32) GTEST_SKIP() << "it takes waves of 32";
  for (const char* line : {"-m 70 -n 36 -k 20", "-transA true -transB true -m 72 -n 37 -k 28",
                           "-transA true -m 67 -n 35 -k 9", "conv -n 2 -c 5 -k 9 -H 6 -W 8 -p 1"}) {
    for (const Problem& problem : ParseLine(line)) ExpectPlanVerifies(handle(), problem, options);
  }
}

TEST_P(Strategies, WorkgroupsGoDownFewRowsFirst) {
  PlanOptions options = GpuOptions();
  options.tuning = Tuning::Parse("fma,tile=16x16x8");
  const Problem few = ParseLine("-g 2 -m 40 -n 70 -k 8").at(0);
  const Problem many = ParseLine("-g 2 -m 100 -n 70 -k 8").at(0);
  const auto stacked = [&](const Problem& problem) {
    const PlannedKernel kernel = MakePlan(problem, options).kernels.at(0);
    return kernel.scalars.at(kernel.spec.grid.stacked_m.value.number);
  };
  EXPECT_EQ(stacked(few), 3);
  EXPECT_EQ(stacked(many), 1);
  for (const Problem& problem : {few, many}) ExpectPlanVerifies(handle(), problem, options);
}

TEST_P(Strategies, DirectVectorSuitsEveryPart) {
  PlanOptions options = GpuOptions();
  options.specializes = true;
  const Problem problem =
      ParseLine("convfp16 -n 2 -c 8 -H 3 -W 3 -k 8 -g 2 -p 1 -q 1 -u 2 -v 2 -F 2").at(0);
  ASSERT_EQ(MakePlan(problem, options).tuning.Instruction(), "direct");
  ExpectPlanVerifies(handle(), problem, options);
}

TEST_P(Strategies, DirectReachesRowsThatAreFarApart) {
  PlanOptions options = GpuOptions();
  options.specializes = true;
  for (Problem problem : ParseLine("convfp16 -n 1 -c 2 -H 6 -W 5 -k 2 -g 2 -p 1 -q 1")) {
    auto& convolution = std::get<Convolution>(problem.operation);
    convolution.x.strides = convolution.y.strides = {6 << 20, 8, 1 << 20, 1};
    ASSERT_EQ(MakePlan(problem, options).tuning.Instruction(), "direct");
    ExpectPlanVerifies(handle(), problem, options);
  }
}

TEST_P(Strategies, SpaceToDepthTiles) {
  PlanOptions options = PlanOptionsFor(handle());
  if (options.target.processor() == "sm_90a") GTEST_SKIP() << "its space-to-depth is for WGMMA";
  ExpectCasesVerify(kSpaceToDepthTiles, 6);
}

TEST_P(Strategies, CopiesWithTheirChannelsLast) {
  for (const char* line : {"convfp16 -n 2 -c 21 -H 5 -W 7 -k 72 -y 3 -x 2 -p 1",
                           "convbfp16 -n 3 -c 96 -H 6 -W 5 -k 9 -y 3 -x 3 -p 1 -q 1 -u 2 -v 2",
                           "convfp16 -n 2 -c 24 -H 7 -W 6 -k 40 -y 1 -x 1 -u 2 -v 3"}) {
    for (const Problem& problem : ParseLine(line)) {
      PlanOptions options = GpuOptions();
      options.tuning = Tuning::Parse("fma,tile=32x32x16,waves=2x2,repack");
      ExpectPlanVerifies(handle(), problem, options);
    }
  }
}

TEST_P(Strategies, CopiesOfUnalignedChannelsThatAreLast) {
  for (const Problem& problem :
       ParseLine("convfp16 -n 2 -c 26 -H 5 -W 7 -k 19 -y 3 -x 2 -p 1 -I NHWC -f NHWC -O NHWC")) {
    PlanOptions options = GpuOptions();
    options.tuning = Tuning::Parse("fma,tile=32x32x16,waves=2x2,repack");
    ExpectPlanVerifies(handle(), problem, options);
  }
}

TEST_P(Strategies, UnalignedGemmTakesTheQuickPipelineOnCopies) {
  PlanOptions options = GpuOptions();
  if (Is(Backend::Host)) options.target = Target::Parse("gfx942");
  if (MakePlan(ParseLine("64 64 64").at(0), options).tuning.PipelineName() == "tiled")
    GTEST_SKIP() << "it has no such pipeline";
  for (const char* line :
       {"-t f16 -m 40 -n 72 -k 77", "-t bf16 -transB true -g 2 -m 33 -n 35 -k 130",
        "-t f16 -transA true -m 67 -n 40 -k 71 --bias 1", "-t bf16 -transA true -m 72 -n 41 -k 64",
        "-t f16 -g 3 -m 35 -n 49 -k 49 --b_strides 0,49,1", "-t i8 -m 40 -n 48 -k 137",
        "-t f16 -g 2 -m 35 -n 48 -k 68 --a_strides 0,68,1",
        "-t f16 -transB true -m 40 -n 48 -k 70 --a_strides 0,71,1 --b_strides 0,1,72"}) {
    const Problem problem = ParseLine(line).at(0);
    const std::vector<Tuning> space = Planner(problem, options).Space();
    const auto found = std::ranges::find_if(space, [](const Tuning& tuning) {
      return tuning.repack == Repack::Channels && tuning.PipelineName() != "tiled";
    });
    ASSERT_NE(found, space.end()) << line;
    PlanOptions tuned = options;
    tuned.tuning = *found;
    ExpectPlanVerifies(handle(), problem, tuned);
  }
}

class Hopper : public testing::TestWithParam<Trait> {};
INSTANTIATE_TEST_SUITE_P(With, Hopper, testing::ValuesIn(kWarpSpecializedTraits),
                         testing::PrintToStringParamName());

TEST_P(Hopper, RandomCasesVerify) {
  const Sandbox sandbox;
  std::optional<Handle> handle;
  try {
    handle.emplace(sandbox.MakeSettings(Backend::Cuda));
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  PlanOptions options = PlanOptionsFor(*handle);
  if (options.target.processor() != "sm_90a") GTEST_SKIP() << "the GPU has no WGMMA";
  std::mt19937 random =
      SeededRandom(std::string_view(GetParam().name).front() + std::strlen(GetParam().name));
  for (int round = 0; round < Rounds(12); ++round) {
    const Problem problem = RandomCase(GetParam(), 1e8, options, random);
    ExpectPlanVerifies(*handle, problem, options);
  }
}

}  // namespace
}  // namespace kiln::test
