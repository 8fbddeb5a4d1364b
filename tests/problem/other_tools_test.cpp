// Lines and logs as other projects' tools write them.

#include "common/helpers.hpp"
#include "problem/lines.hpp"
#include "support/files.hpp"

namespace kiln::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;

std::string Canonical(const std::string& line) { return ToLine(ParseLine(line).at(0)); }

// MIOpenDriver 7.2 wrote the sample in the simulator, with each of its prefixes.
TEST(OtherTools, MIOpensLogGivesItsLayersAndNamesTheRest) {
  const CapturedLog log;
  const auto lines = ReadProblemFile(KILN_SOURCE_DIR "/tests/problem/samples/miopen-7.2.log");
  ASSERT_GE(lines.size(), 3U);
  for (const ProblemLine& line : lines) EXPECT_FALSE(line.error) << line.text;
  // The driver echoes the typed -k 12, and the library logs -k 4.
  EXPECT_EQ(lines[1].problems.at(0), lines[0].problems.at(0));
  EXPECT_THAT(log.Messages(), ElementsAre(AllOf(HasSubstr("3 activ (first at"), HasSubstr("bnorm"),
                                                HasSubstr("pool"))));
}

TEST(OtherTools, TimesInThePrefixStillMakeALog) {
  for (const std::string prefix : {"MIOpen(HIP)   4.250", "a 1 MIOpen(HIP)1257.936",
                                   "MIOpen(HIP) (2030-01-02T03:04:05.006Z)"}) {
    const auto lines = ReadProblemText(
        "epoch 1\n" + prefix + ": Command [LogCmdConvolution] ./bin/MIOpenDriver conv -F 1\n",
        "log");
    ASSERT_EQ(lines.size(), 1U) << prefix;
    EXPECT_FALSE(lines[0].error);
  }
}

TEST(OtherTools, UnknownFlagCostsOneWarningUnlessItCouldChangeTheResult) {
  const CapturedLog log;
  const std::string plain = Canonical("conv -F 1");
  EXPECT_EQ(Canonical("conv -F 1 --tuning_policy 3 --init_output_nan 1 --gpubuffer_check 2 "
                      "--use_hip_graph 1 -N 1 --math_type 1"),
            plain);
  EXPECT_EQ(Canonical("conv -F 1 -M 0"), plain + " --tf32 1");
  for (int time = 0; time < 2; ++time) EXPECT_EQ(Canonical("conv --profile_run 1 -F 1"), plain);
  EXPECT_THAT(log.Messages(), ElementsAre(HasSubstr("--profile_run")));
  EXPECT_FAILS(ParseLine("conv --output_scale_mode 1"), kInvalid, "could change the result");
  for (const char* line :
       {"-m 8 -n 8 -k 8 --relu 1", "8 8 8 --profile_run 1", "rocblas-bench --yaml a"})
    EXPECT_FAILS(ParseLine(line), kInvalid, "there is no flag");
}

TEST(OtherTools, BlasLinesAreTheTransposedProduct) {
  const std::pair<const char*, const char*> cases[] = {
      {"hipblaslt-bench --api_method c -m 3 -n 5 -k 7 --lda 7 --ldb 7 --ldc 3 --ldd 3 --stride_a 0 "
       "--stride_b 0 --stride_c 0 --stride_d 0 --alpha 1.000000 --beta 0.000000 --transA T "
       "--transB N "
       "--batch_count 1 --scaleA 0 --scaleB 0 --bias_vector --bias_source d --a_type bf16_r "
       "--b_type bf16_r "
       "--c_type bf16_r --d_type bf16_r --scale_type f32_r --bias_type bf16_r --compute_type f32_r "
       "--algo_method index --solution_index -1 --activation_type relu --any_stride --rotating 0",
       "5 3 7 --bias 1 --activation relu"},
      {"/opt/bin/hipblaslt-bench -m 3 -n 5 -k 7 -r f32_r --compute_type xf32_r --beta 1 --transB T",
       "-m 5 -n 3 -k 7 -transA true --tf32 1 --residual 1"},
      {"./rocblas-bench -f gemm -r s --transposeA N --transposeB N -m 3 -n 5 -k 7 --alpha 1 --lda "
       "4 "
       "--ldb 7 --beta 0 --ldc 8",
       "-m 5 -n 3 -k 7 --b_strides 28,4,1 --c_strides 40,8,1"},
      {"rocblas-bench -f gemm_strided_batched_ex -m 3 -n 5 -k 7 --a_type f16_r --b_type f16_r "
       "--c_type f32_r --d_type f32_r --stride_a 0 --stride_b 35 --batch_count 2 --algo 0 --flags "
       "0",
       "-t f16 -out_datatype f32 -g 2 -m 5 -n 3 -k 7 --b_strides 0,3,1"},
      {"./bin/MIOpenDriver gemmfp16 -b 2 -m 3 -n 5 -k 7 -v 1 -V 0",
       "-t f16 -g 2 -m 3 -n 5 -k 7 -transB true"},
      {"gemm -m 3 -n 5 -k 7 -C 1 -u 1", "-m 5 -n 3 -k 7 -transB true"}};
  for (const auto& [line, same] : cases) EXPECT_EQ(Canonical(line), Canonical(same));

  EXPECT_EQ(ParseLine("hipblaslt-bench --alpha 2").at(0).expression.text, "2 * acc");
  EXPECT_FAILS(ParseLine("hipblaslt-bench --scaleA 1001"), kUnsupported, "--scaleA");
  EXPECT_FAILS(ParseLine("hipblaslt-bench --gradient"), kUnsupported, "--gradient");
  EXPECT_FAILS(ParseLine("hipblaslt-bench --a_type f4_r"), kUnsupported, "f4_r");
  EXPECT_FAILS(ParseLine("rocblas-bench -f axpy --incx 1"), kUnsupported, "axpy");
}

TEST(OtherTools, BlasLogGivesItsGemmsAndNamesTheRest) {
  const CapturedLog log;
  const auto lines = ReadProblemText(
      "epoch 1\n./rocblas-bench -f axpy -n 4\n./rocblas-bench -f gemm -m 2\n", "log");
  ASSERT_EQ(lines.size(), 1U);
  EXPECT_FALSE(lines[0].error);
  EXPECT_THAT(log.Messages(), ElementsAre(HasSubstr("'axpy'")));
}

TEST(OtherTools, WrongFileIsRefusedAfterAFewLines) {
  std::string junk;
  for (int line = 0; line < 10'000; ++line) junk += "x\n";
  EXPECT_FAILS(ReadProblemText(junk, "junk"), kInvalid, "100 of its first 100 lines", "junk:1: ");
  EXPECT_EQ(ReadProblemText(junk + "kiln problem: 1 2 3", "log").size(), 1U);
}

}  // namespace
}  // namespace kiln::test
