#include "plan/plan.hpp"

#include "common/helpers.hpp"
#include "lowering/random_problem.hpp"
#include "plan/any_size.hpp"
#include "problem/lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace kiln::test {
namespace {

using testing::Optional;

constexpr const char* kChannelsLast = " --in_layout NHWC --fil_layout NHWC --out_layout NHWC";
constexpr const char* kLayer = "-n 128 -c 128 -H 28 -W 28 -k 128 -y 3 -x 3 -p 1 -q 1 -F 1";

Problem ProblemOf(const std::string& line) { return ParseLine(line).at(0); }

Planner PlannerOf(const std::string& line, const char* target) {
  return {ProblemOf(line), {Target::Parse(target), 100}};
}

TEST(Tuning, TextFormReadsBackAndNamesItsFaults) {
  const Tuning tuning{TiledTuning{"mfma16x16x16", 128, 64, 32, 2, 1, 3, 4}};
  EXPECT_EQ(tuning.ToString(), "mfma16x16x16,tile=128x64x32,waves=2x1,stages=3,split=4");
  EXPECT_EQ(Tuning::Parse(tuning.ToString()), tuning);
  EXPECT_EQ(Tuning::Parse(" FMA , tile = 64x64x8 "), (Tuning{TiledTuning{"fma", 64, 64, 8}}));
  EXPECT_FAILS(Tuning::Parse("fma,tile=64x64"), Status::InvalidArgument, "tile takes 3");
  EXPECT_FAILS(Tuning::Parse("fma,tile=64x64x8,wave=2"), Status::InvalidArgument, "'wave=2'");
  EXPECT_FAILS(Tuning::Parse("fma"), Status::InvalidArgument, "needs an instruction and a tile");
}

TEST(Tuning, WgmmaOptionsReadBack) {
  constexpr const char* kText =
      "wgmma,tile=192x64x64,waves=1x1,stages=4,split=1,teams=2,cluster=2x1,swap,halo,resident,fold";
  EXPECT_EQ(Tuning::Parse(kText).ToString(), kText);
  EXPECT_FAILS(Tuning::Parse("wgmma,tile=64x64x64,repack,fold"), Status::InvalidArgument,
               "only one");
}

TEST(Tuning, TakesThePipelineAndTheFieldsOwnWords) {
  EXPECT_EQ(Tuning::Parse("wgmma,pipeline=warp_specialized,tile=64x64x64,ping_pong,space_to_depth"),
            Tuning::Parse("wgmma,tile=64x64x64,teams=2,fold"));
  EXPECT_EQ(Tuning::Parse("direct,tile=4x2x1,split_k=3,pipeline=direct"),
            (Tuning{DirectTuning{4, 2, 1, 3}}));
  EXPECT_FAILS(Tuning::Parse("fma,tile=8x8x8,pipeline=direct"), kInvalid, "with pipeline=tiled");
  EXPECT_FAILS(Tuning::Parse("fma,tile=8x8x8,halo"), kUnsupported, "are for wgmma");
  EXPECT_FAILS(Tuning::Parse("direct,tile=1x1x1,stages=3"), kUnsupported, "only a tile and a");
}

TEST(Planner, RemapsTilesOverThePartitionsXcds) {
  const Problem problem = ProblemOf(std::string("convfp16 ") + kLayer + kChannelsLast);
  const auto xcds = [&](const char* target, std::initializer_list<unsigned> compute_units) {
    std::vector<int> counts;
    for (const unsigned units : compute_units) {
      const Plan plan = MakePlan(problem, {Target::Parse(target), units});
      counts.push_back(plan.kernels.at(0).spec.grid.xcds);
    }
    return counts;
  };
  using testing::ElementsAre;
  EXPECT_THAT(xcds("gfx942", {304, 152, 76, 38}), ElementsAre(8, 4, 2, 1));  // MI300X
  EXPECT_THAT(xcds("gfx942", {228, 76, 38}), ElementsAre(6, 2, 1));          // MI300A
  EXPECT_THAT(xcds("gfx942", {80, 40, 20}), ElementsAre(4, 2, 1));           // MI308X
  EXPECT_THAT(xcds("gfx950", {256, 128, 64, 32}), ElementsAre(8, 4, 2, 1));
  EXPECT_THAT(xcds("gfx9-4-generic", {304, 228, 128, 32}), ElementsAre(8, 6, 4, 1));
  EXPECT_THAT(xcds("gfx942", {kUsualComputeUnits, 380}), ElementsAre(8, 8));  // No known layout.
  EXPECT_THAT(xcds("gfx90a", {76, 104}), ElementsAre(1, 1));
}

TEST(Planner, UsesPlainFmaWhereItCannotEmitTheMatrixInstructions) {
  for (const char* target : {"gfx1250", "gfx1251", "gfx1310", "sm_75"}) {
    for (const auto type : {DataType::F32, DataType::F16, DataType::Bf16, DataType::I8}) {
      const auto instructions = InstructionsFor(Target::Parse(target), type, true);
      ASSERT_EQ(instructions.size(), 1) << target;
      EXPECT_EQ(instructions.front().Name(), "fma");
    }
  }
}

TEST(Planner, EachKindOfLayerGetsItsStrategy) {
  const auto choice = [](const std::string& layer, const char* target,
                         bool allows_workspace = true) {
    const Problem problem = ProblemOf("convfp16 -n 32 -H 56 -W 56 -F 1 " + layer);
    const Plan plan = MakePlan(problem, {.target = Target::Parse(target),
                                         .compute_units = 132,
                                         .allows_workspace = allows_workspace});
    EXPECT_TRUE(allows_workspace || plan.workspace_bytes == 0);
    return std::pair(plan.tuning.Instruction(), plan.tuning.repack);
  };
  using testing::Pair;
  const std::string stem = "-c 3 -k 64 -y 7 -x 7 -p 3 -q 3 -u 2 -v 2";
  EXPECT_THAT(choice(stem, "sm_90a"), Pair("wgmma", Repack::SpaceToDepth));
  EXPECT_THAT(choice(stem, "gfx942"), Pair("mfma16x16x16", Repack::SpaceToDepth));
  EXPECT_THAT(choice(stem, "sm_90a", false), Pair("mma16x8x16", Repack::None));
  EXPECT_THAT(choice(std::string("-c 64 -k 64") + kChannelsLast, "sm_90a"),
              Pair("wgmma", Repack::None));
  EXPECT_THAT(choice("-c 64 -k 64", "sm_90a"), Pair("wgmma", Repack::Channels));
  EXPECT_THAT(choice("-c 64 -k 64", "gfx942"), Pair("mfma16x16x16", Repack::Channels));
  EXPECT_THAT(choice("-c 64 -k 1", "gfx942"), Pair("mfma16x16x16", Repack::None));
  EXPECT_THAT(choice("-c 64 -k 64 -g 64", "gfx942"), Pair("direct", Repack::None));
  EXPECT_THAT(choice("-c 3 -k 64", "sm_90a"), Pair("mma16x8x16", Repack::None));
  EXPECT_THAT(choice(std::string("-c 3 -k 64") + kChannelsLast, "sm_90a"),
              Pair("wgmma", Repack::SpaceToDepth));
  EXPECT_THAT(choice(std::string("-c 1 -k 64 -y 1 -x 1") + kChannelsLast, "sm_90a"),
              Pair("direct", Repack::None));
}

TEST(Planner, Tf32AndInt8TakeWgmmaWhereBothOperandsCanLieAlongK) {
  const auto choice = [](const std::string& line) {
    const Tuning tuning = MakePlan(ProblemOf(line), {Target::Parse("sm_90a"), 132}).tuning;
    return std::pair(tuning.Instruction(), tuning.repack);
  };
  using testing::Pair;
  const std::string sides = " -m 1024 -n 1024 -k 1024";
  EXPECT_THAT(choice("-t i8 -transB true" + sides), Pair("wgmma", Repack::None));
  EXPECT_THAT(choice("-t f32 --tf32 1 -transB true" + sides), Pair("wgmma", Repack::None));
  EXPECT_THAT(choice("-t f32 --tf32 1" + sides), Pair("wgmma", Repack::Channels));
  EXPECT_THAT(choice("-t f32 --tf32 1 -m 64 -n 512 -k 512"), Pair("mma16x8x8tf32", Repack::None));
  EXPECT_THAT(choice("-t f32 -transB true" + sides), Pair("fma4x4", Repack::None));
  const std::string layer =
      std::string("conv --tf32 1 -n 32 -c 64 -k 64 -H 14 -W 14") + kChannelsLast;
  EXPECT_THAT(choice(layer + " -F 1"), Pair("wgmma", Repack::None));
  EXPECT_THAT(choice(layer + " -F 2"), Pair("wgmma", Repack::Channels));
  const std::string weights = "conv --tf32 1 -c 256 -k 256 -H 14 -W 14 -F 4";
  EXPECT_THAT(choice(weights + " -n 32"), Pair("wgmma", Repack::Channels));
  EXPECT_THAT(choice(weights + " -n 32" + kChannelsLast), Pair("wgmma", Repack::Channels));
  EXPECT_THAT(choice(weights + " -n 4"), Pair("mma16x8x8tf32", Repack::None));
  EXPECT_THAT(choice(weights + " -n 32 -g 2"), Pair("mma16x8x8tf32", Repack::None));
  EXPECT_THAT(choice("convint8 -n 32 -c 64 -k 64 -H 14 -W 14 -F 1"),
              Pair("wgmma", Repack::Channels));
  const std::string channels_first = "conv --tf32 1 -n 32 -c 256 -k 64 -H 56 -W 56 -F 1";
  EXPECT_THAT(choice(channels_first + " -y 3 -x 3"), Pair("wgmma", Repack::Channels));
  EXPECT_THAT(choice(channels_first + " -y 1 -x 1"), Pair("mma16x8x8tf32", Repack::None));
  const std::string strided = "conv --tf32 1 -n 32 -k 128 -H 57 -W 57 -y 3 -x 3 -u 2 -v 2 -F 2";
  EXPECT_THAT(choice(strided + " -c 128"), Pair("wgmma", Repack::Channels));
  EXPECT_THAT(choice(strided + " -c 16"), Pair("mma16x8x8tf32", Repack::None));
}

TEST(Planner, CopiesOfSixteenBitsMustHaveEnoughWorkToPayForThem) {
  const auto repack = [](const std::string& line, const char* target) {
    return MakePlan(ProblemOf(line), {Target::Parse(target), 132}).tuning.repack;
  };
  for (const char* target : {"gfx942", "gfx1100", "sm_90a"}) {
    SCOPED_TRACE(target);
    EXPECT_EQ(repack("-t bf16 -m 4096 -n 4096 -k 463", target), Repack::Channels);
    EXPECT_EQ(repack("-t f16 -transA true -m 50257 -n 768 -k 384", target), Repack::Channels);
    EXPECT_EQ(repack("-t f16 -g 48 -m 577 -n 64 -k 577", target), Repack::None);
    EXPECT_EQ(repack("-t f16 -m 512 -n 512 -k 100", target), Repack::None);
    EXPECT_EQ(repack("-t f16 -transA true -m 4 -n 256 -k 64", target), Repack::None);
    EXPECT_EQ(repack("-t bf16 -m 32768 -n 768 -k 50257", target), Repack::None);
    // Both operands lie along their rows, so k's end is no obstacle.
    EXPECT_EQ(repack("-t f16 -transA true -m 4096 -n 4096 -k 463", target), Repack::None);
  }
  const std::string weights = "convfp16 -n 32 -H 150 -W 150 -F 4 ";
  EXPECT_EQ(repack(weights + "-y 1 -x 1 -c 64 -k 128", "sm_90a"), Repack::None);
  EXPECT_EQ(repack(weights + "-y 1 -x 1 -c 256 -k 512", "sm_90a"), Repack::Channels);
  EXPECT_EQ(repack(weights + "-y 3 -x 3 -u 2 -v 2 -c 3 -k 64", "sm_90a"), Repack::None);
  EXPECT_EQ(repack(weights + "-y 7 -x 7 -u 2 -v 2 -c 3 -k 64", "sm_90a"), Repack::SpaceToDepth);
}

TEST(Planner, WidelyDilatedLayerFetchesItsImageForManyFiltersAtOnce) {
  const std::string layer = "convfp16 -n 32 -c 1024 -k 256 -H 33 -W 33 -p 6 -q 6 -l 6 -j 6 -F ";
  const auto tuning = [&](const char* direction) {
    return PlannerOf(layer + direction, "sm_90a").DefaultTuning().ToString();
  };
  EXPECT_THAT(tuning("1"), testing::HasSubstr("tile=256x128"));
  EXPECT_THAT(tuning("2"), testing::HasSubstr("tile=256x128"));
  EXPECT_THAT(tuning("4"), testing::HasSubstr("cluster=2x1"));
}

TEST(Planner, MmaDefaultSpreadsLoadsThatCheckForPadding) {
  const Planner planner =
      PlannerOf("convbfp16 -n 100 -c 3 -H 32 -W 32 -k 32 -y 5 -x 5 -p 2 -q 2 -F 1", "sm_90a");
  for (const Tuning& tuning : planner.DefaultTunings()) {
    const auto& tiled = std::get<TiledTuning>(tuning.pipeline);
    EXPECT_LE(tiled.n * tiled.k / (32 * tiled.waves_m * tiled.waves_n), 32) << tuning.ToString();
  }
}

TEST(Planner, GemmWithPaddedRowsIsCopiedWhereLoadsCannotStopAtTheirEnds) {
  const std::string line = "-t f16 -m 4096 -n 4095 -k 4096 --b_strides 0,4096,1";
  EXPECT_EQ(PlannerOf(line, "gfx942").DefaultTuning().PipelineName(), "interleaved");
  EXPECT_EQ(PlannerOf(line, "sm_90a").DefaultTuning().repack, Repack::None);
}

TEST(Planner, MatrixThatServesTheWholeBatchIsCopiedOnce) {
  for (const char* sides :
       {"-m 1001 -n 512 --a_strides 0,1,1001", "-m 512 -n 1001 --b_strides 0,1001,1"}) {
    const Plan plan = MakePlan(ProblemOf(fmt::format("-t f16 -g 256 -k 1024 {}", sides)),
                               {Target::Parse("gfx942"), 304});
    EXPECT_EQ(plan.workspace_bytes, 1001 * 1024 * 2) << sides;
  }
}

TEST(Planner, KernelsForAnySizeLeaveOutCopiesThatNoSizeRepays) {
  const auto copies = [](const char* line) {
    return std::ranges::count_if(
        KernelsToLoadForAnySize(ProblemOf(line), {Target::Parse("gfx942"), 304}),
        [](const KernelSpec& spec) { return spec.Is<Repacking>(); });
  };
  EXPECT_EQ(copies("-t f16 -m 8 -n 64 -k 577"), 0);
  EXPECT_GT(copies("-t f16 -m 8 -n 1024 -k 577"), 0);
}

TEST(Planner, WgmmaTilesDoNotDependOnWhetherSizesAreCompiledIn) {
  for (const char* line :
       {"-t bf16 -transB true -m 24 -n 4096 -k 4096",
        "convfp16 -n 2 -c 512 -k 512 -H 8 -W 8 -y 1 -x 1 -F 1",
        "convfp16 -n 1 -c 256 -k 1024 -H 7 -W 7 -p 1 -q 1 -F 1 -I NHWC -f NHWC -O NHWC"}) {
    const auto tiles = [&](bool specializes) {
      std::vector<std::pair<int, int>> sides;
      const Planner planner(ProblemOf(line), {Target::Parse("sm_90a"), 132, specializes});
      for (const Tuning& tuning : planner.DefaultTunings()) {
        const auto& wgmma = std::get<WarpSpecializedTuning>(tuning.pipeline);
        sides.emplace_back(wgmma.m, wgmma.n);
      }
      return sides;
    };
    EXPECT_EQ(tiles(true), tiles(false)) << line;
  }
}

TEST(Planner, PhasesThatDifferInTheirTapsSumWholeStepsOfFiltersForEachTap) {
  const auto innermost_term = [](const std::string& flags) {
    const Problem problem = ProblemOf("conv -n 8 -c 3 -H 32 -W 32 -u 2 -v 2 -F 2 " + flags);
    return Planner(problem, {Target::Parse("gfx942"), 304}).MainPart().Innermost(K)->extent.value;
  };
  EXPECT_EQ(innermost_term("-k 64 -y 3 -x 3"), Scalar(64));
  EXPECT_EQ(innermost_term("-k 72 -y 3 -x 3"), Scalar(2, true));
  EXPECT_EQ(innermost_term("-k 64 -y 4 -x 4"), Scalar(2));
}

TEST(Planner, WgmmaDefaultFitsItsTileToTheProblem) {
  const auto tuning = [](const std::string& line) {
    return std::get<WarpSpecializedTuning>(
        MakePlan(ProblemOf(line), {Target::Parse("sm_90a"), 132}).tuning.pipeline);
  };
  const auto layer = [&](const std::string& flags) {
    return tuning("convfp16 -n 16 -H 64 -W 64 -p 1 -q 1 " + flags + kChannelsLast);
  };
  EXPECT_LE(tuning("-t bf16 -transB true -m 8 -n 4096 -k 4096").m, 32);
  EXPECT_THAT(layer("-c 320 -k 320 -F 1").n, testing::AnyOf(64, 160));
  EXPECT_EQ(tuning("-t f16 -transB true -g 4096 -m 38 -n 48 -k 40").k, 64);
  EXPECT_TRUE(layer("-c 32 -k 128 -F 4").has_halo);
  EXPECT_EQ(layer("-c 40 -k 64 -F 4").split_k, 132 / 3);
  EXPECT_FALSE(layer("-c 32 -k 128 -u 2 -v 2 -F 4").has_halo);
}

TEST(Planner, SmallImageWithItsChannelsFirstSplitsLongSums) {
  const Plan plan = MakePlan(ProblemOf("convfp16 -n 1 -c 1024 -k 256 -H 8 -W 8 -p 1 -q 1 -F 1"),
                             {Target::Parse("sm_90a"), 132});
  EXPECT_EQ(plan.tuning.Instruction(), "wgmma");
  EXPECT_GT(plan.tuning.SplitK(), 1);
}

TEST(Planner, BatchOfSmallMatricesGetsNoTileThatIsHalfEmpty) {
  for (const auto& [target, units] : {std::pair("gfx942", 304U), {"sm_90a", 132U}}) {
    const Plan plan =
        MakePlan(ProblemOf("-t bf16 -g 3072 -m 49 -n 32 -k 49"), {Target::Parse(target), units});
    EXPECT_LE(std::get<TiledTuning>(plan.tuning.pipeline).m, 64) << target;
  }
}

TEST(Planner, WeightsOfAnEmptyBatchHaveADefaultInEveryType) {
  for (const char* line :
       {"conv -n 0 -c 16 -F 4", "conv -n 0 -c 16 -F 4 --tf32 1", "convfp16 -n 0 -F 4"})
    EXPECT_EQ(MakePlan(ProblemOf(line), {Target::Parse("sm_90a"), 132}).kernels.size(), 1) << line;
}

TEST(Planner, DirectUnrollsTheTapsOfEveryPartOfBackwardData) {
  const Plan plan = MakePlan(
      ProblemOf("convfp16 -n 2 -c 8 -H 20 -W 20 -k 8 -g 8 -y 5 -x 5 -p 2 -q 2 -u 2 -v 2 -F 2"),
      {Target::Parse("gfx942")});
  ASSERT_EQ(plan.kernels.size(), 4);
  for (const PlannedKernel& kernel : plan.kernels) EXPECT_TRUE(kernel.spec.steps.Is(1));
}

TEST(Planner, DirectLoopsOverTheRowsOfALargeFilter) {
  const Plan plan = MakePlan(
      ProblemOf("convfp16 -n 2 -c 8 -H 40 -W 40 -k 8 -g 8 -y 23 -x 23 -p 11 -q 11 -u 2 -v 2 -F 2"),
      {Target::Parse("sm_90a")});
  ASSERT_EQ(plan.tuning.Instruction(), "direct");
  for (const PlannedKernel& kernel : plan.kernels) EXPECT_GE(kernel.spec.steps.number, 11);
}

TEST(Planner, InvalidTuningHasItsReason) {
  const Planner planner = PlannerOf(std::string("convfp16 ") + kLayer + kChannelsLast, "gfx942");
  const auto why = [&](const char* text) { return planner.WhyInvalid(Tuning::Parse(text)); };
  EXPECT_EQ(why("mfma32x32x8,tile=128x128x32,waves=2x2"), std::nullopt);
  EXPECT_THAT(why("wmma16x16x16,tile=64x64x32"), Optional(HasSubstr("mfma16x16x16")));
  EXPECT_THAT(why("mfma16x16x16,tile=96x64x32"), Optional(HasSubstr("96 is not a power of two")));
  EXPECT_THAT(why("mfma16x16x16,tile=64x64x16"), Optional(HasSubstr("at least 16x16x32")));
  EXPECT_THAT(why("mfma16x16x16,tile=256x256x64,waves=4x4"), Optional(HasSubstr("LDS")));
  EXPECT_THAT(why("mfma16x16x16,tile=256x256x32,waves=8x4"), Optional(HasSubstr("2048 threads")));
  EXPECT_THAT(why("mfma16x16x16,tile=128x128x32"), Optional(HasSubstr("registers")));
  EXPECT_FAILS(planner.MakePlan({TiledTuning{"fma", 3, 3, 3}}), Status::Unsupported,
               "power of two");
}

TEST(Planner, TakesEachArchitecturesInstructionAndTf32OnlyIfAllowed) {
  const auto instruction = [](const std::string& verb, const char* target,
                              bool allows_tf32 = false) {
    Problem problem = ProblemOf(verb + " " + kLayer);
    problem.allows_tf32 = allows_tf32;
    return MakePlan(problem, {Target::Parse(target)}).tuning.Instruction();
  };
  EXPECT_EQ(instruction("convbfp16", "gfx908"), "mfma16x16x8");
  EXPECT_EQ(instruction("convbfp16", "gfx90a"), "mfma16x16x16");
  EXPECT_EQ(instruction("convint8", "gfx942"), "mfma16x16x32");
  EXPECT_EQ(instruction("convfp16", "gfx950"), "mfma16x16x32");
  EXPECT_EQ(instruction("convfp16", "gfx1030"), "dot");
  EXPECT_EQ(instruction("convint8", "gfx906"), "dot");
  EXPECT_EQ(instruction("convbfp16", "gfx1030"), "fma");
  EXPECT_EQ(instruction("convfp16", "gfx1201"), "wmma16x16x16");
  EXPECT_EQ(instruction("convfp16", "sm_80"), "mma16x8x16");
  EXPECT_EQ(instruction("conv", "gfx942"), "mfma16x16x4");
  EXPECT_EQ(instruction("conv", "gfx942", true), "mfma16x16x8tf32");
  EXPECT_EQ(instruction("conv", "sm_90a"), "fma4x4");
  EXPECT_EQ(instruction("conv", "sm_80", true), "mma16x8x8tf32");
}

TEST(Planner, LoadsSixteenBytesWhereTheLayoutAllows) {
  const auto widths = [](const std::string& line) {
    const KernelSpec spec =
        MakePlan(ProblemOf(line), {.target = Target::Parse("gfx942"), .is_tiled_only = true})
            .kernels.at(0)
            .spec;
    return std::array{spec.As<TiledPipeline>().operands[A].vector,
                      spec.As<TiledPipeline>().operands[B].vector, spec.result_vector};
  };
  for (const char* direction : {" -F 1", " -F 2", " -F 4"}) {
    EXPECT_THAT(widths(std::string("convfp16 ") + kLayer + kChannelsLast + direction),
                testing::Each(8))
        << direction;
  }
  EXPECT_THAT(widths("convfp16 -n 8 -c 64 -H 8 -W 8 -k 64 -y 1 -x 1 -F 1"), testing::Each(8));
  EXPECT_EQ(widths(std::string("convfp16 ") + kLayer), (std::array{8, 1, 8}));
}

TEST(Planner, SplitsKWhenTheGridIsTooSmall) {
  const Plan plan = MakePlan(ProblemOf("16 256 8192"), {Target::Parse("gfx942"), 304});
  ASSERT_EQ(plan.kernels.size(), 2);
  EXPECT_GT(plan.tuning.SplitK(), 1);
  EXPECT_EQ(plan.workspace_bytes, std::size_t{4} * 16 * 256 * plan.tuning.SplitK());
  EXPECT_EQ(MakePlan(ProblemOf("8192 8192 8192"), {Target::Parse("gfx942"), 304}).workspace_bytes,
            0);
}

TEST(Planner, LargeTileStaysForOneRoundOfGroupsOnlyWhereNVaries) {
  const std::string line = "convfp16 -n 32 -c 128 -H 28 -W 28 -k 128 -y 3 -x 3 -p 1 -q 1 -F 1";
  const PlanOptions tiled{
      .target = Target::Parse("gfx942"), .compute_units = 104, .is_tiled_only = true};
  EXPECT_THAT(MakePlan(ProblemOf(line), tiled).tuning.ToString(), HasSubstr("tile=128x128"));
  EXPECT_THAT(MakePlan(ProblemOf(line + kChannelsLast), tiled).tuning.ToString(),
              HasSubstr("tile=128x64"));
}

TEST(Planner, InterleavedTileFillsTheLastRound) {
  const Plan plan = MakePlan(ProblemOf("4096 4096 4096"), {Target::Parse("gfx942"), 304});
  EXPECT_EQ(plan.tuning.ToString(),
            "mfma16x16x16,tile=224x256x64,waves=2x2,stages=1,split=1,pipeline=interleaved");
  EXPECT_EQ(plan.kernels.at(0).workgroup_count, 304);
  EXPECT_EQ(Tuning::Parse(plan.tuning.ToString()), plan.tuning);
}

TEST(Planner, LanesOfASumUseTheirLdsOnce) {
  const Problem problem = ProblemOf(
      std::string("convfp16 -n 36 -c 64 -H 1024 -W 1024 -k 64 -p 1 -q 1 -F 4") + kChannelsLast);
  const KernelSpec sum = MakePlan(problem, {Target::Parse("gfx942"), 304}).kernels.back().spec;
  EXPECT_TRUE(sum.has_wide_offsets);
  EXPECT_GT(sum.As<SplitKReduction>().lanes.count, 1);
  EXPECT_TRUE(sum.steps.Is(1));
}

TEST(Planner, DirectLoadsAreAlignedInEveryChannel) {
  const Plan plan =
      MakePlan(ProblemOf("convfp16 -n 2 -c 8 -H 7 -W 7 -k 8 -g 8 -y 1 -x 1 -u 2 -v 2 -F 4"),
               {Target::Parse("gfx942")});
  EXPECT_EQ(plan.tuning.Instruction(), "direct");
  EXPECT_THAT(plan.kernels.at(0).spec.As<DirectPipeline>().load_widths, testing::Each(1));
}

class FewKernels : public testing::TestWithParam<std::pair<const char*, unsigned>> {};
INSTANTIATE_TEST_SUITE_P(On, FewKernels,
                         testing::Values(std::pair("gfx942", 304U), std::pair("sm_90a", 132U)),
                         [](const auto& test) { return test.param.first; });

TEST_P(FewKernels, ServeEveryBatchAndImageSizeOfALayer) {
  const PlanOptions options{Target::Parse(GetParam().first), GetParam().second};
  for (const char* layer :
       {"-c 256 -k 256 -y 3 -x 3 -p 1 -q 1", "-c 512 -k 1024 -y 1 -x 1 -u 2 -v 2",
        "-c 128 -k 128 -y 3 -x 3 -p 1 -q 1 -u 2 -v 2", "-c 64 -k 256 -y 1 -x 1",
        "-c 32 -k 32 -g 32 -y 3 -x 3 -p 1 -q 1 -u 2 -v 2", "-c 1024 -k 512 -y 3 -x 3 -p 1 -q 1",
        "-c 512 -k 256 -y 3 -x 3 -p 6 -q 6 -l 6 -j 6",
        "-c 128 -k 256 -y 3 -x 3 -p 6 -q 6 -l 6 -j 6"}) {
    for (const char* layout : {kChannelsLast, ""}) {
      std::array<std::vector<KernelSpec>, 3> by_direction;
      for (int shape = 0; shape < 200; ++shape) {
        const std::string line =
            fmt::format("convfp16 -n {} -H {} -W {} {}{}", 1 + shape * 7 % 64, 7 + shape * 5 % 57,
                        7 + shape * 11 % 53, layer, layout);
        for (auto* specs = by_direction.data(); const Problem& problem : ParseLine(line)) {
          for (const auto& kernel : MakePlan(problem, options).kernels) {
            if (std::ranges::count(*specs, kernel.spec) == 0) specs->push_back(kernel.spec);
          }
          ++specs;
        }
      }
      for (const auto& specs : by_direction) {
        EXPECT_THAT(specs.size(), testing::AllOf(testing::Ge(1), testing::Le(8)))
            << layer << layout;
      }
    }
  }
}

TEST(Planner, NoLaunchPassesThirtyTwoBitsOfWorkItems) {
  for (const char* line :
       {"convfp16 -n 64 -c 512 -H 256 -W 256 -k 512 -g 512 -p 1 -q 1 -F 1",
        "-t f32 -g 67108864 -m 3 -n 3 -k 3", "-t f16 -g 5000000000 -m 1 -n 1 -k 1"}) {
    const Plan plan = MakePlan(ProblemOf(line), {Target::Parse("gfx942")});
    EXPECT_GT(plan.kernels.size(), 1);
    for (std::size_t next = 0; const PlannedKernel& kernel : plan.kernels) {
      EXPECT_LT(kernel.WorkItems(), std::size_t{1} << 32);
      EXPECT_EQ(kernel.spec.first_workgroup, std::exchange(next, next + kernel.workgroup_count));
    }
  }
}

TEST(Planner, EveryProblemHasAValidDefault) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  std::vector<Problem> problems = ParseLine("convint8 -_ 3 -n 8 -c 64 -k 64 -$ 1 -p 1 -q 1 -F 1");
  while (problems.size() < 500) problems.push_back(RandomProblem(random));
  for (const char* target :
       {"host", "gfx900", "gfx908", "gfx942", "gfx950", "gfx1100", "sm_80", "sm_90a"}) {
    for (const Problem& problem : problems) {
      const Planner planner(problem, {Target::Parse(target), 60});
      std::vector<Tuning> tunings = planner.DefaultTunings();
      tunings.push_back(planner.DefaultTuning());
      for (const Tuning& tuning : tunings)
        ASSERT_EQ(planner.WhyInvalid(tuning), std::nullopt) << target << " " << ToLine(problem);
    }
  }
}

TEST(Planner, TensorsPastTwoToThe31ElementsGetWideOffsets) {
  const auto spec = [](const char* line) {
    return MakePlan(ProblemOf(line), {Target::Parse("gfx942")}).kernels.at(0).spec;
  };
  EXPECT_FALSE(spec("conv -n 31 -c 64 -H 1024 -W 1024 -k 8 -F 1").has_wide_offsets);
  EXPECT_TRUE(spec("conv -n 33 -c 64 -H 1024 -W 1024 -k 8 -F 1").has_wide_offsets);
  EXPECT_FALSE(spec("conv -n 33 -c 64 -H 1024 -W 1024 -k 8 -F 1").has_wide_indices);
  EXPECT_TRUE(spec("conv -n 4096 -c 1 -H 1024 -W 1024 -k 1 -F 1").has_wide_indices);
}

TEST(Planner, SpaceIsValidDistinctAndStartsWithTheDefault) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const char* target :
       {"host", "gfx900", "gfx908", "gfx950", "gfx1030", "gfx1100", "gfx1201", "sm_80", "sm_90a"}) {
    for (int round = 0; round < 10; ++round) {
      const Problem problem = RandomProblem(random);
      const Planner planner(problem, {Target::Parse(target), 60});
      const std::vector<Tuning> space = planner.Space();
      EXPECT_EQ(space.front(), planner.DefaultTuning());
      std::set<std::string> texts;
      for (const Tuning& tuning : space) {
        ASSERT_EQ(planner.WhyInvalid(tuning), std::nullopt) << target << " " << ToLine(problem);
        EXPECT_TRUE(texts.insert(tuning.ToString()).second);
      }
    }
  }
}

}  // namespace
}  // namespace kiln::test
