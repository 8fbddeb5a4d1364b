// AMD's interleaved pipeline against the fp64 reference: on an AMD GPU, and for each generation on
// the host, with lane-exact models of its instructions.

#include "amd_analysis.hpp"
#include "common/sandbox.hpp"
#include "random_plan.hpp"

#include <numeric>

namespace kiln::test {
namespace {

constexpr const char* kChannelsLast = " -I NHWC -f NHWC -O NHWC";

/// The parameter is a processor to model, or "gpu".
class InterleavedKernels : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const bool is_gpu = GetParam() == "gpu";
    try {
      handle.emplace(sandbox.MakeSettings(is_gpu ? Backend::Hip : Backend::Host));
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
    options = is_gpu ? PlanOptionsFor(*handle) : PlanOptions{Target::Parse(GetParam()), 4};
    if (!IsInterleaved(MakePlan(ParseLine("64 64 64").at(0), *options).tuning))
      GTEST_SKIP() << "it has no MFMA or WMMA";
  }

  static bool IsInterleaved(const Tuning& tuning) {
    return std::holds_alternative<InterleavedTuning>(tuning.pipeline);
  }

  void ExpectDefaultsVerify(const std::string& line) {
    for (const Problem& problem : ParseLine(line)) {
      EXPECT_TRUE(IsInterleaved(MakePlan(problem, *options).tuning)) << ToLine(problem);
      ExpectPlanVerifies(*handle, problem, *options);
    }
  }

  /// A small problem whose operands are in whole chunks, though ragged in every other way.
  static std::string RandomLine(std::mt19937& random) {
    const auto one_of = [&](auto... choices) {
      return std::array{choices...}[random() % sizeof...(choices)];
    };
    const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
    const char* epilogue = one_of("", "", " --epilogue 'relu(acc + 0.5 * residual)'");
    if (random() % 3 == 0) {
      return fmt::format("-t {} -g {} -m {} -n {} -k {} -transA {} -transB {} -transC {}{}",
                         one_of("f16", "bf16", "f32"), up_to(2), 8 * up_to(20), 8 * up_to(20),
                         8 * up_to(40), one_of(true, false), one_of(true, false),
                         one_of(true, false), epilogue);
    }
    const int groups = one_of(1, 1, 2);
    return fmt::format(
        "{} -n {} -g {} -c {} -k {} -H {} -W {} -y {} -x {} -p {} -q {} -u {} -v {} -l {} -F "
        "{}{}{}",
        one_of("convfp16", "convbfp16", "conv"), up_to(3), groups,
        groups * one_of(16, 24, 32, 64, 128), groups * one_of(16, 40, 64), 4 + up_to(4),
        2 + up_to(7), up_to(3), up_to(3), up_to(3) - 1, up_to(2) - 1, up_to(2), up_to(2), up_to(2),
        one_of(1, 2, 4), one_of("", kChannelsLast, kChannelsLast), epilogue);
  }

  InterleavedTuning RandomTuning(const Problem& problem, std::mt19937& random) const {
    const auto one_of = [&](auto... choices) {
      return std::array{choices...}[random() % sizeof...(choices)];
    };
    const auto side = [&] { return one_of(16, 32, 48, 64, 64, 96, 128, 128, 192, 224, 256); };
    return {InstructionsFor(problem, *options).front().Name(),
            side(),
            side(),
            one_of(64, 128) / BytesOf(problem.OperandType()),
            one_of(1, 2, 4),
            one_of(1, 2, 4),
            one_of(1, 2, 2, 3, 4),
            one_of(1, 1, 2, 3),
            one_of(true, false)};
  }

  Sandbox sandbox;
  std::optional<Handle> handle;
  std::optional<PlanOptions> options;
};

INSTANTIATE_TEST_SUITE_P(On, InterleavedKernels,
                         testing::Values("gfx942", "gfx950", "gfx1100", "gfx1201", "gpu"),
                         [](const auto& test) { return test.param; });

TEST_P(InterleavedKernels, RaggedAndPaddedProblemsInEachDirection) {
  ExpectDefaultsVerify(
      "-t bf16 -transA true -m 72 -n 136 -k 100 --bias 1 --residual 1 --activation gelu");
  ExpectDefaultsVerify("-t i8 -transB true -m 33 -n 40 -k 144");
  ExpectDefaultsVerify(std::string("convfp16 -n 2 -c 64 -H 4 -W 3 -k 64 -p 1 -q 1") +
                       kChannelsLast);
  ExpectDefaultsVerify(
      "convfp16 -n 1 -c 24 -! 3 -H 4 -W 5 -k 24 -_ 3 -@ 2 -$ 1 -p 1 -q 1 -v 2 -F 5");
}

TEST_P(InterleavedKernels, EachDefaultTileInFloat8) {
  const bool is_fnuz = options->target.processor() == "gfx942";
  const Problem problem = ParseLine(fmt::format("-t {} -transB true -m 200 -n 256 -k 272",
                                                is_fnuz ? "fp8_fnuz_bf8_fnuz" : "fp8_bf8"))
                              .at(0);
  const std::vector<Tuning> defaults = Planner(problem, *options).DefaultTunings();
  if (defaults.at(0).repack == Repack::Widen) GTEST_SKIP() << "it has no instruction for them";
  for (const Tuning& tuning : defaults) {
    options->tuning = tuning;
    ExpectPlanVerifies(*handle, problem, *options);
  }
}

TEST_P(InterleavedKernels, RandomProblemsAndParameters) {
  std::mt19937 random = SeededRandom(std::accumulate(GetParam().begin(), GetParam().end(), 0U));
  for (int round = 0; round < Rounds(6);) {
    const Problem problem = ParseLine(RandomLine(random)).at(0);
    Vary(*options, random);
    const Planner planner(problem, *options);
    for (int attempt = 0; attempt < 1000; ++attempt) {
      options->tuning = Tuning{RandomTuning(problem, random),
                               random() % 2 == 0 ? Repack::None : Repack::Channels};
      if (planner.WhyInvalid(*options->tuning)) continue;
      ExpectPlanVerifies(*handle, problem, *options);
      ++round;
      break;
    }
  }
}

TEST_P(InterleavedKernels, StepsThatAreNoMultipleOfTheStages) {
  if (!options->target.architecture()->HasCapability("HasWiderDirectToLds"))
    GTEST_SKIP() << "it has no loads direct to LDS";
  for (const char* schedule : {"stages=2", "stages=3", "ping_pong"}) {
    options->tuning = Tuning::Parse(
        fmt::format("mfma16x16x32,tile=128x64x64,waves=4x2,pipeline=interleaved,{}", schedule));
    for (const int k : {56, 312}) {
      ExpectPlanVerifies(*handle, ParseLine(fmt::format("-t f16 -m 24 -n 40 -k {}", k)).at(0),
                         *options);
    }
  }
}

TEST_P(InterleavedKernels, PingPong) {
  if (!options->target.architecture()->HasCapability("HasWiderDirectToLds"))
    GTEST_SKIP() << "it has no loads direct to LDS";
  options->tuning =
      Tuning::Parse("mfma16x16x32,tile=128x64x64,waves=4x2,pipeline=interleaved,ping_pong");
  ExpectDefaultsVerify(std::string("convfp16 -n 2 -c 64 -H 4 -W 3 -k 64 -p 1 -q 1") +
                       kChannelsLast);
}

// The images are 1.5 GiB apart, and only their own pages are touched.
TEST_P(InterleavedKernels, TensorPastFourGibibytesIsReadThroughSeveralBuffers) {
  if (GetParam() == "gpu") GTEST_SKIP() << "it would take too much of a GPU's memory";
  constexpr std::int64_t kImages = 4;
  constexpr std::int64_t kImageStride = std::int64_t{3} << 28;
  constexpr std::int64_t kPixels = 256;
  constexpr std::int64_t kChannels = 64;
  constexpr std::uint16_t kOne = 0x3C00;
  const Buffer x = handle->Create(2 * kImages * kImageStride);
  // Image i is 2^i throughout.
  for (std::int64_t image = 0; image < kImages; ++image)
    std::fill_n(static_cast<std::uint16_t*>(x.get()) + image * kImageStride, kPixels * kChannels,
                kOne + image * 0x400);
  const Buffer ones = handle->Write(std::vector(kImages * kPixels * kChannels, kOne));

  const auto run = [&](int direction, Operand other, Operand result) {
    const Problem problem =
        ParseLine(fmt::format("convfp16 -n 4 -c 64 -H 16 -W 16 -k 64 -y 1 -x 1{} --in_strides "
                              "{},1,1024,64 --result_type f32 -F {}",
                              kChannelsLast, kImageStride, direction))
            .at(0);
    const Plan plan = MakePlan(problem, *options);
    EXPECT_TRUE(IsInterleaved(plan.tuning));
    const Buffer output = handle->Create(problem.Result().SpanBytes());
    const Buffer workspace = handle->Create(plan.workspace_bytes);
    Addresses addresses;
    addresses[Operand::X] = x.get();
    addresses[other] = ones.get();
    addresses[result] = output.get();
    addresses[Operand::Workspace] = workspace.get();
    Executable(*handle, plan)(addresses);
    return handle->Read<float>(output, problem.Result().ElementCount());
  };
  const std::vector<float> y = run(1, Operand::W, Operand::Y);
  for (std::int64_t image = 0; image < kImages; ++image)
    EXPECT_EQ(std::count(y.begin(), y.end(), static_cast<float>(kChannels << image)),
              kPixels * kChannels);
  EXPECT_THAT(run(4, Operand::Dy, Operand::Dw), testing::Each(15.0F * kPixels));
}

TEST(InterleavedSpace, HasAmdsWinningShapesAndNoBankConflict) {
  for (const auto& [name, winner] :
       {std::pair("gfx942", "mfma16x16x16,tile=224x256x64,waves=2x2,stages=1,pipeline=interleaved"),
        {"gfx950",
         "mfma16x16x32,tile=256x256x64,waves=2x4,stages=2,pipeline=interleaved,ping_pong"},
        {"gfx1100", "wmma16x16x16,tile=128x128x32,waves=2x2,stages=1,pipeline=interleaved"},
        {"gfx1201", "wmma16x16x16,tile=128x128x32,waves=2x2,stages=1,pipeline=interleaved"}}) {
    const PlanOptions options{Target::Parse(name), 304};
    for (const char* line : {"4096 4096 4096", "4096 4096 4096 -transB false"}) {
      const Planner planner(ParseLine(line).at(0), options);
      const std::vector<Tuning> space = planner.Space();
      EXPECT_THAT(space, testing::Contains(Tuning::Parse(winner))) << name;
      EXPECT_TRUE(std::ranges::any_of(
          space, [](const Tuning& each) { return each.PipelineName() == "tiled"; }));
      for (std::size_t index = 0; index < 16; ++index) {
        EXPECT_EQ(bench::WorstConflict(planner.MakePlan(space[index]).kernels.at(0).spec,
                                       *options.target.architecture()),
                  1)
            << space[index].ToString();
      }
    }
  }
}

TEST(InterleavedSpace, PiecesOfEveryValidTileCoverItOnce) {
  for (const char* name : {"gfx942", "gfx950", "gfx1100", "gfx1201"}) {
    for (const char* line : {"256 256 256", "256 256 256 -transA true -transB false"}) {
      const Problem problem = ParseLine(line).at(0);
      const PlanOptions options{Target::Parse(name)};
      const Planner planner(problem, options);
      const std::string instruction = InstructionsFor(problem, options).front().Name();
      for (int each = 0; each < 16 * 8; ++each) {
        const Tuning tuning{InterleavedTuning{instruction, 16 + each / 8 * 16, 128, 32 << each % 2,
                                              1, 4 << each / 2 % 2, 1 + each / 4 % 2}};
        if (planner.WhyInvalid(tuning)) continue;
        const OperandTile tile =
            planner.MakePlan(tuning).kernels.at(0).spec.As<InterleavedPipeline>().operands[A];
        std::set<int> loaded;
        for (int piece = 0; piece < tile.PieceCount(); ++piece) {
          const auto [row, k] = tile.PieceOrigin(piece);
          ASSERT_LT(row, tile.rows) << name << " " << tuning.ToString();
          for (int load = 0; load < tile.loads_in_piece; ++load)
            loaded.insert(row * tile.depth + k + load);
        }
        EXPECT_EQ(loaded.size(), tile.Bytes() / kChunkBytes) << name << " " << tuning.ToString();
      }
    }
  }
}

TEST(InterleavedSpace, RangeOfOverTwoGibibytesGoesToTheTiledPipeline) {
  const Planner planner(ParseLine("256 256 64 --a_strides 0,16777216,1").at(0),
                        {Target::Parse("gfx942"), 304});
  EXPECT_EQ(planner.DefaultTuning().PipelineName(), "tiled");
  EXPECT_THAT(planner.WhyInvalid(Tuning::Parse(
                  "mfma16x16x16,tile=128x128x64,waves=2x2,stages=1,pipeline=interleaved")),
              testing::Optional(HasSubstr("2 GiB")));
}

}  // namespace
}  // namespace kiln::test
