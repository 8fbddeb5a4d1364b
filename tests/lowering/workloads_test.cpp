// Real problems lower for AMD with no spills. This is static analysis of the code objects.

#include "common/sandbox.hpp"
#include "compiler/compiler.hpp"
#include "compiler/planned_program.hpp"
#include "random_plan.hpp"

namespace kiln::test {
namespace {

std::vector<Problem> Workloads() {
  const fs::path folder = KILN_SOURCE_DIR "/bench/workloads";
  const Directions all{Direction::Forward, Direction::BackwardData, Direction::BackwardWeights};
  std::vector<Problem> problems;
  for (const auto& [file, directions] :
       {std::pair("large.txt", Directions()), std::pair("field.txt", Directions()),
        std::pair("resnet50.txt", all), std::pair("gemm.txt", Directions())}) {
    for (const ProblemLine& line : ReadProblemFile(folder / file, directions)) {
      problems.insert(problems.end(), line.problems.begin(), line.problems.end());
    }
  }
  return problems;
}

class DefaultKernels : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(For, DefaultKernels,
                         testing::Values("gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100",
                                         "gfx1201"),
                         [](const auto& test) { return test.param; });

// Every problem is planned. A sample is lowered, which KILN_TEST_EFFORT=20 makes the whole.
TEST_P(DefaultKernels, HaveNoSpills) {
  constexpr std::size_t kSampleStep = 20;
  const Sandbox sandbox;
  const Compiler compiler(sandbox.MakeSettings());
  const Target target = Target::Parse(GetParam());
  const std::vector<Problem> problems = Workloads();
  ASSERT_GT(problems.size(), 150);
  for (std::size_t index = 0; index < problems.size(); ++index) {
    const Plan plan = MakePlan(problems[index], {target, 104});
    if (std::cmp_greater_equal(index % kSampleStep, Rounds(1))) continue;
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

}  // namespace
}  // namespace kiln::test
