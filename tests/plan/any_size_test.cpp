#include "plan/any_size.hpp"

#include "common/helpers.hpp"
#include "problem/lines.hpp"

#include <fmt/format.h>

#include <random>

namespace kiln::test {
namespace {

TEST(AnySize, HoldsTheKernelsOfRandomSizes) {
  constexpr std::string_view kLast = " -I NHWC -f NHWC -O NHWC";
  std::vector<std::string> layers{"-t f16 -g 1 -m {1}{2} -n 256 -k 4096",
                                  "-t f16 -transA true -g 1 -m {1} -n 64 -k 64"};
  for (const std::string_view layout : {kLast, std::string_view()}) {
    for (const char* window :
         {"-y 1 -x 1", "-y 3 -x 3 -p 1 -q 1", "-y 1 -x 1 -u 2 -v 2",
          "-y 3 -x 3 -p 1 -q 1 -u 2 -v 2", "-y 14 -x 14 -u 14 -v 14 -p 7 -q 7 -F 1",
          "-y 16 -x 16 -u 16 -v 16 -p 8 -q 8 -F 4"}) {
      layers.push_back(
          fmt::format("convfp16 -n {{0}} -H {{1}} -W {{2}} -c 128 -k 256 {}{}", window, layout));
    }
    for (const char* layer : {"-c 3 -k 64 -y 7 -x 7 -p 3 -q 3 -u 2 -v 2",
                              "-c 64 -k 64 -y 3 -x 3 -p 1 -q 1", "-c 32 -k 32 -g 32 -p 1 -q 1"})
      layers.push_back(fmt::format("convfp16 -n {{0}} -H {{1}} -W {{2}} {}{}", layer, layout));
  }
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (std::size_t turn = 0; const std::string& layer : layers) {
    const PlanOptions options{Target::Parse(++turn % 2 == 0 ? "gfx942" : "sm_90a"), 100};
    const auto problems = [&](auto... sizes) {
      return ParseLine(fmt::format(fmt::runtime(layer), sizes...));
    };
    for (std::size_t direction = 0; const Problem& usual : problems(8, 14, 14)) {
      const std::vector<KernelSpec> specs = KernelsForAnySize(usual, options);
      const std::vector<KernelSpec> loaded = KernelsToLoadForAnySize(usual, options);
      for (int round = 0; round < 40; ++round) {
        const auto size = [&] { return 1 + random() % (1U << random() % 9); };
        const std::array sizes{size(), size(), size()};
        const Problem problem = problems(sizes[0], sizes[1], sizes[2]).at(direction);
        for (const Plan& plan : {MakePlan(problem, options), GeneralPlan(problem, options)}) {
          for (const PlannedKernel& kernel : plan.kernels)
            ASSERT_EQ(std::ranges::count(specs, kernel.spec), 1) << ToLine(problem);
        }
        for (const PlannedKernel& kernel :
             (HasTinyImage(problem) ? GeneralPlan(problem, options) : MakePlan(problem, options))
                 .kernels)
          ASSERT_EQ(std::ranges::count(loaded, kernel.spec), 1) << ToLine(problem);
      }
      ++direction;
    }
  }
}

TEST(AnySize, HoldsTheKernelsOfEveryRemainderOfALongStride) {
  const PlanOptions options{Target::Parse("sm_90a"), 132};
  for (const char* line :
       {"convfp16 -n 9 -H 3 -W 24 -c 32 -k 32 -g 32 -y 5 -x 5 -u 4 -v 4 -p 2 -q 2 -F 2",
        "convfp16 -n 24 -H 42 -W 56 -c 2 -k 320 -y 3 -x 3 -u 4 -v 1 -F 2",
        "conv -n 27 -H 9 -W 10 -c 4096 -k 512 -g 4 -y 3 -x 3 -u 3 -v 3 -l 3 -j 3 -F 1"}) {
    const Problem problem = ParseLine(line).at(0);
    const std::vector<KernelSpec> specs = KernelsForAnySize(problem, options);
    for (const PlannedKernel& kernel : MakePlan(problem, options).kernels)
      EXPECT_EQ(std::ranges::count(specs, kernel.spec), 1) << line;
  }
}

TEST(AnySize, HoldsTheKernelsOfAnyRowsWithScalesOrCopies) {
  for (const char* layer :
       {"-t fp8_fnuz -transB true -m {0} -n 256 -k 512 --a_scale f32:1x{0}x4 --b_scale f32:1x4x2",
        "-t i8 -transB true -m {0} -n 256 -k 512 --a_zero_point i8:1x{0}x1",
        "-t i8 -m {0} -n 256 -k 512", "-t fp8 -m {0} -n 256 -k 512 --epilogue 'amax(acc)'"}) {
    const PlanOptions options{Target::Parse("gfx942"), 304};
    const auto problem = [&](int m) {
      return ParseLine(fmt::format(fmt::runtime(layer), m)).at(0);
    };
    const std::vector<KernelSpec> specs = KernelsForAnySize(problem(64), options);
    for (const int m : {1, 2, 7, 48, 333, 4096, 20'000}) {
      for (const PlannedKernel& kernel : MakePlan(problem(m), options).kernels)
        EXPECT_EQ(std::ranges::count(specs, kernel.spec), 1) << ToLine(problem(m));
    }
  }
}

TEST(AnySize, ChannelsFirstLayerLoadsAboutEightKernels) {
  for (const char* window : {"-y 1 -x 1", "-p 1 -q 1", "-p 1 -q 1 -u 2 -v 2"}) {
    for (const Problem& problem :
         ParseLine(fmt::format("convfp16 -n 8 -c 128 -H 14 -W 14 -k 256 {}", window)))
      EXPECT_LE(KernelsToLoadForAnySize(problem, {Target::Parse("gfx942"), 304}).size(), 10)
          << ToLine(problem);
  }
}

TEST(AnySize, RefusesTensorsWithGaps) {
  const Problem problem =
      ParseLine("conv -n 2 -c 4 -W 5 -k 4 --spatial_dim 1 -F 1 --in_strides 64,8,1").at(0);
  EXPECT_FAILS(KernelsForAnySize(problem, {Target::Parse("host")}), kUnsupported, "gaps");
}

}  // namespace
}  // namespace kiln::test
