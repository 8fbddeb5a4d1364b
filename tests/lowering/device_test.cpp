// Generated kernels on every device, against the fp64 reference.

#include "conformance/device_test.hpp"

#include "random_plan.hpp"

namespace kiln::test {
namespace {

class Generated : public DeviceTest {
 protected:
  void ExpectVerifies(const Problem& problem, const PlanOptions& options) const {
    const Executable executable(handle(), MakePlan(problem, options));
    const Verifier verifier(handle(), problem, executable.plan().workspace_bytes);
    executable(verifier.operands());
    EXPECT_EQ(verifier.Check().fault, "") << ToLine(problem) << " " << executable.plan().tuning;
  }

  void ExpectVerifies(const std::string& line) const {
    for (const Problem& problem : ParseLine(line))
      ExpectVerifies(problem, PlanOptionsFor(handle()));
  }
};
KILN_ON_EVERY_DEVICE(Generated);

TEST_P(Generated, EachDirectionTypeAndLayout) {
  for (const char* verb : {"conv", "convfp16", "convbfp16", "convint8 -F 1"}) {
    for (const char* layout : {"", " -I NHWC -f NHWC -O NHWC"}) {
      ExpectVerifies(
          fmt::format("{} -n 2 -c 16 -H 6 -W 5 -k 24 -y 3 -x 3 -p 1 -q 1 -u 2{}", verb, layout));
    }
  }
}

TEST_P(Generated, EachInstruction) {
  for (const char* type : {"f32", "f16", "bf16", "i8"}) {
    Problem problem =
        ParseLine(fmt::format("-t {} -transA false -transB true -g 1 -m 40 -n 36 -k 80", type))
            .at(0);
    problem.allows_tf32 = true;
    PlanOptions options = PlanOptionsFor(handle());
    for (const Instruction& instruction : InstructionsFor(problem, options)) {
      options.tuning = Tuning{TiledTuning{instruction.Name(), 32, 32,
                                          std::max(4, instruction.Depth(problem.OperandType()))}};
      problem.allows_tf32 = instruction.is_tf32;
      ExpectVerifies(problem, options);
    }
  }
}

TEST_P(Generated, RandomProblemsAndParameters) {
  const bool is_slow = GetEnvironment("KILN_TEST_GPU_IS_SIMULATED").has_value();
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < Rounds(20); ++round) {
    ExpectRandomPlanVerifies(handle(), RandomProblemWithin(is_slow ? 1e5 : 1e8, random),
                             PlanOptionsFor(handle()), random);
  }
}

TEST_P(Generated, OneKernelServesEveryBatchAndImageSize) {
  for (const char* size : {"-n 1 -H 5 -W 7", "-n 3 -H 9 -W 4", "-n 2 -H 3 -W 11"}) {
    ExpectVerifies(fmt::format(
        "convfp16 {} -c 8 -k 8 -y 3 -x 3 -p 1 -q 1 -I NHWC -f NHWC -O NHWC -F 1", size));
  }
  EXPECT_EQ(handle().GetStatistics().compiles, 1);
}

TEST_P(Generated, PhasesThatDifferInTheirTapsOverWholeStepsOfFilters) {
  for (const char* line : {"conv -n 2 -c 3 -H 9 -W 12 -k 32 -y 3 -x 3 -p 1 -q 1 -u 2 -v 2",
                           "convfp16 -n 2 -c 3 -H 11 -W 8 -k 96 -y 7 -x 5 -p 3 -q 2 -u 2 -v 3",
                           "conv -n 1 -c 20 -H 13 -W 7 -k 64 -y 4 -x 3 -u 3 -l 2 -g 2"}) {
    ExpectVerifies(fmt::format("{} -F 2", line));
  }
}

TEST_P(Generated, EmptyBatchHasNoResultButZeroesTheWeightsGradient) {
  ExpectVerifies("conv -n 0 -c 4 -H 5 -W 5 -k 4");
  EXPECT_EQ(handle().GetStatistics().compiles, 1);
}

TEST_P(Generated, WideOffsetsAndIndices) {
  const Problem problem =
      ParseLine("convfp16 -n 2 -c 8 -H 6 -W 5 -k 8 -y 3 -x 3 -p 1 -q 1 -u 2 -F 2").at(0);
  PlanOptions options = PlanOptionsFor(handle());
  options.specializes = true;
  Plan plan = MakePlan(problem, options);
  for (PlannedKernel& kernel : plan.kernels)
    kernel.spec.has_wide_offsets = kernel.spec.has_wide_indices = true;
  const Verifier verifier(handle(), problem, plan.workspace_bytes);
  Executable(handle(), plan)(verifier.operands());
  EXPECT_EQ(verifier.Check().fault, "");
}

TEST_P(Generated, TapThatIsAlwaysInThePaddingAddsNothing) {
  PlanOptions options = PlanOptionsFor(handle());
  options.specializes = true;
  for (const char* sizes : {"-H 1 -W 1 -y 1 -x 1 -F 1", "-H 3 -W 3 -y 3 -x 3 -F 2"}) {
    const std::string line = "convfp16 -n 4 -c 8 -k 8 -p 1 -q 1 -u 3 -v 3 -I NHWC -f NHWC -O NHWC ";
    ExpectVerifies(ParseLine(line + sizes).at(0), options);
  }
}

TEST_P(Generated, StoreNeverSpansThePaddingOfAHalo) {
  PlanOptions options = PlanOptionsFor(handle());
  if (options.target.processor() != "sm_90a") GTEST_SKIP() << "it has no WGMMA";
  options.specializes = true;
  options.tuning = Tuning::Parse("wgmma,tile=64x64x16,halo,repack");
  ExpectVerifies(
      ParseLine("convfp16 -n 2 -c 16 -H 6 -W 2 -k 16 -p 1 -q 1 --out_strides 288,18,3,1 -F 1")
          .at(0),
      options);
}

TEST_P(Generated, GridThatIsTooLargeTakesSeveralLaunches) {
  const Problem problem = ParseLine("-t f32 -g 5 -m 3 -n 3 -k 3").at(0);
  PlanOptions options = PlanOptionsFor(handle());
  options.max_work_items = 2L * MakePlan(problem, options).kernels.at(0).spec.threads;
  EXPECT_EQ(MakePlan(problem, options).kernels.size(), 3);
  ExpectVerifies(problem, options);
}

TEST_P(Generated, NullOrMisalignedTensorIsRefused) {
  const Problem problem = ParseLine("32 32 32").at(0);
  const Executable executable(handle(), MakePlan(problem, PlanOptionsFor(handle())));
  const Verifier verifier(handle(), problem, executable.plan().workspace_bytes);
  Addresses operands = verifier.operands();
  operands[Operand::B] = static_cast<char*>(operands[Operand::B]) + 2;
  EXPECT_FAILS(executable(operands), Status::InvalidArgument, "B is at", "multiple of 16");
  EXPECT_FAILS(executable({}), Status::InvalidArgument, "A is at");
}

}  // namespace
}  // namespace kiln::test
