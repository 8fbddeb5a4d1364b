// Static analysis of the kernels that real problems lower to.

#include "workloads.hpp"
#include "amd_analysis.hpp"
#include "common/sandbox.hpp"
#include "compiler/compiler.hpp"
#include "compiler/planned_program.hpp"
#include "random_case.hpp"
#include "support/text.hpp"

namespace kiln::test {
namespace {

class DefaultKernels : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(For, DefaultKernels,
                         testing::Values("gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100",
                                         "gfx1201"),
                         [](const auto& test) { return test.param; });

// Without the wait, another wave could read LDS before this one's writes have arrived.
TEST_P(DefaultKernels, WaitForLdsBeforeEachBarrier) {
  const Sandbox sandbox;
  const Compiler compiler(sandbox.MakeSettings());
  const Target target = Target::Parse(GetParam());
  // Its count of steps varies, so that its loop may be entered with nothing pending.
  const Problem problem = ParseLine("conv -n 2 -c 16 -H 6 -W 5 -k 24 -p 1 -q 1 -u 2 -F 2").at(0);
  const KernelSpec spec = MakePlan(problem, {target, 304}).kernels.at(0).spec;
  const std::string assembly = compiler.Show(PlannedInput(spec, LoweringStage::Assembly), target);
  int barriers = 0;
  bool has_waited = false;
  for (const std::string_view line : Split(assembly, '\n')) {
    const auto has = [&](std::string_view text) { return line.find(text) != line.npos; };
    if (line.starts_with(".LBB") || has("\tds_")) has_waited = false;
    if (has("lgkmcnt(0)") || has("dscnt 0x0")) has_waited = true;
    if (!has("\ts_barrier") || has("s_barrier_wait")) continue;
    EXPECT_TRUE(has_waited) << "barrier " << barriers;
    ++barriers;
  }
  EXPECT_GE(barriers, 3);
}

// Every problem is planned. A sample is lowered, which KILN_TEST_EFFORT=20 makes the whole.
TEST_P(DefaultKernels, HaveNoSpills) {
  constexpr std::size_t kSampleStep = 20;
  const Sandbox sandbox;
  const Compiler compiler(sandbox.MakeSettings());
  const Target target = Target::Parse(GetParam());
  std::vector<Problem> problems = ParseLine(
      "convfp16 -n 32 -c 144 -g 144 -k 144 -H 56 -W 56 -y 5 -x 5 -p 2 -q 2 -u 2 -v 2 -I NHWC -f "
      "NHWC -O NHWC -F 1");
  problems.push_back(ParseLine("convint8 -n 8 -c 64 -g 8 -k 8 -H 9 -W 9 -p 1 -q 1 -F 1").at(0));
  for (const char* size : {"-n 32 -H 28 -W 28 -_ 3 -! 8 -$ 1 -p 1 -I NDHWC -f NDHWC -O NDHWC",
                           "-n 1 -H 9000 -W 9000 -I NHWC -f NHWC -O NHWC"})
    problems.push_back(ParseLine(fmt::format("convbfp16 -c 256 -k 256 -q 1 -F 4 {}", size)).at(0));
  // Odd numbers of steps, of which gfx950's loop takes two at a time.
  problems.push_back(ParseLine("-t f16 -transB true -m 8192 -n 8192 -k 4100").at(0));
  problems.push_back(
      ParseLine("convfp16 -n 64 -H 28 -W 28 -c 64 -k 512 -p 1 -q 1 -F 1 -I NHWC -f NHWC -O NHWC")
          .at(0));
  // With 64 filters, RDNA's f32 tile has the fewest threads for its checks of padding.
  for (const char* filter : {"-y 11 -x 11 -p 2 -q 2 -u 4 -v 4", "-_ 3 -! 8 -$ 1 -p 1 -q 1"})
    problems.push_back(ParseLine(fmt::format("conv -n 64 -c 16 -k 64 -F 4 {}", filter)).at(0));
  const std::size_t always_lowered = problems.size();
  std::ranges::move(Workloads(), std::back_inserter(problems));
  ASSERT_GT(problems.size(), 150);
  for (std::size_t index = 0; index < problems.size(); ++index) {
    const Plan plan = MakePlan(problems[index], {target, 104});
    if (index >= always_lowered && std::cmp_greater_equal(index % kSampleStep, Rounds(1))) continue;
    for (const PlannedKernel& planned : plan.kernels) {
      const auto binary =
          compiler.Build({PlannedInput(planned.spec), std::make_shared<SourceMap>(), target})
              .binary;
      const KernelInfo& kernel = binary->FindKernel(planned.spec.name);
      EXPECT_EQ(kernel.spilled_registers + kernel.scratch_bytes, 0)
          << ToLine(problems[index]) << " " << plan.tuning.ToString();
    }
  }
}

struct AmdTarget {
  const char* name;
  unsigned compute_units;
  int matrix_cycles;  ///< Of one 16-bit instruction.
  /// The most VALU for each 256 of those, by Problem::ResultIndex, and then for a GEMM.
  std::array<double, 4> most_valu;

  friend std::ostream& operator<<(std::ostream& out, const AmdTarget& target) {
    return out << target.name;
  }
};

class AmdMainLoops : public testing::TestWithParam<AmdTarget> {};
INSTANTIATE_TEST_SUITE_P(For, AmdMainLoops,
                         testing::Values(AmdTarget{"gfx90a", 104, 32, {25, 8, 8, 2}},
                                         AmdTarget{"gfx942", 304, 16, {20, 6, 4, 1}},
                                         AmdTarget{"gfx950", 256, 16, {30, 8, 8, 1}},
                                         AmdTarget{"gfx1100", 48, 32, {26, 8, 8, 2}},
                                         AmdTarget{"gfx1201", 32, 16, {25, 8, 8, 2}}),
                         testing::PrintToStringParamName());

TEST_P(AmdMainLoops, HaveWideLoadsNoConflictsAndLittleArithmetic) {
  constexpr std::size_t kSampleStep = 7;
  const Sandbox sandbox;
  const Compiler compiler(sandbox.MakeSettings());
  const Target target = Target::Parse(GetParam().name);
  for (std::size_t index = 0; const Problem& problem : Workloads(true)) {
    SCOPED_TRACE(ToLine(problem));
    const bool is_sampled = std::cmp_less(index++ % kSampleStep, Rounds(1));
    const Planner planner(problem, {target, GetParam().compute_units});
    const auto& sizes = planner.MainPart().sizes;
    const bool is_large = std::min(sizes[M].number, sizes[N].number) >= 256;
    for (const PlannedKernel& planned : planner.MakePlan(planner.DefaultTuning()).kernels) {
      const KernelSpec& spec = planned.spec;
      if (!bench::HasMainLoop(spec)) continue;
      EXPECT_EQ(bench::WorstConflict(spec, *target.architecture()), 1);
      EXPECT_EQ(spec.grid.xcds, GetParam().compute_units > 200 ? 8 : 1);
      EXPECT_TRUE(!is_large || spec.Is<InterleavedPipeline>());
      if (!is_sampled) continue;
      const auto loop =
          bench::MainLoop::In(compiler.Show(PlannedInput(spec, LoweringStage::Assembly), target));
      EXPECT_EQ(loop.narrow_loads + loop.divisions, 0);
      if (!is_large || loop.matrix == 0) continue;  // A step or two need no loop.
      const int kind = std::holds_alternative<Gemm>(problem.operation) ? 3 : problem.ResultIndex();
      EXPECT_LE(256.0 * loop.other_vector / (loop.matrix * GetParam().matrix_cycles),
                GetParam().most_valu.at(kind));
      EXPECT_GE(loop.matrix_after_memory, loop.matrix / 8);
      if (spec.instruction().family == Family::Mfma) {
        EXPECT_EQ(loop.full_waits, 0);
      }
    }
  }
}

TEST(WarpSpecializedKernels, LowerWithTheirTraits) {
  const Sandbox sandbox;
  const Compiler compiler(sandbox.MakeSettings());
  PlanOptions options{Target::Parse("sm_90a")};
  std::mt19937 random = SeededRandom(4);
  for (const Trait& trait : kWarpSpecializedTraits) {
    const Problem problem = RandomCase(trait, 1e8, options, random);
    SCOPED_TRACE(ToLine(problem) + " " + options.tuning->ToString());
    for (const PlannedKernel& planned : MakePlan(problem, options).kernels) {
      const KernelSpec& spec = planned.spec;
      if (!spec.Is<WarpSpecializedPipeline>()) continue;
      std::shared_ptr<const Binary> binary;
      try {
        binary = compiler.Build({PlannedInput(spec), std::make_shared<SourceMap>(), options.target})
                     .binary;
      } catch (const Error& error) {
        if (error.status() != Status::Unavailable) throw;
        GTEST_SKIP() << error.what();
      }
      EXPECT_EQ(binary->FindKernel(spec.name).arguments.size(),
                spec.pointer_count + spec.scalar_count + planned.maps.size());
      const std::string ptx =
          compiler.Show(PlannedInput(spec, LoweringStage::Assembly), options.target);
      EXPECT_THAT(ptx, testing::HasSubstr("wgmma.mma_async"));
      EXPECT_EQ(ptx.find("multicast") != std::string::npos, spec.grid.ClusterSize() > 1);
    }
  }
}

}  // namespace
}  // namespace kiln::test
