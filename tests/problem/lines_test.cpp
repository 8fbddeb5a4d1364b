#include "problem/lines.hpp"

#include "common/helpers.hpp"
#include "lowering/random_problem.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

#include <map>

namespace kiln::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

Convolution ConvolutionOf(std::string_view line) {
  return std::get<Convolution>(ParseLine(line).at(0).operation);
}

Directions DirectionsOf(std::string_view line, const Directions& directions = {}) {
  Directions found;
  for (const Problem& problem : ParseLine(line, directions)) {
    found.push_back(std::get<Convolution>(problem.operation).direction);
  }
  return found;
}

std::vector<ProblemLine> Workload(const char* name) {
  return ReadProblemFile(fs::path(KILN_SOURCE_DIR) / "bench/workloads" / name);
}

TEST(LinesTest, EverySpellingOfALineIsOneProblem) {
  const std::string flags = " -n 2 -c 4 -H 9 -W 8 -k 6 -y 3 -x 1 -p 1 -q 0 -u 2 -v 1 -l 1 -j 1";
  const std::string canonical = "convfp16" + flags + " -m conv -g 2 -F 1";
  for (const std::string& line : {
           canonical,
           "\x1B[1;32m" + ReplaceAll(canonical, " ", "\xC2\xA0") + "\x1B[0m",
           "MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver " + canonical + " -t 1",
           R"(it's "C:\ROCm 6\MIOpenDriver.exe" )" + canonical + " -S -1 -V 0 -i 5 -U -1",
           "\xEF\xBB\xBF \t" + canonical + "  # it's x3\r\n",
           std::string("convfp16 --batchsize=2 --in_channels 4 --in_h 9 --in_w 8 --out_channels 6 "
                       "--fil_w 1 --pad_h 1 --conv_stride_h 2 --conv_stride_d 0 --group_count 2 "
                       "--forw 4 --forw 1 -I NGC01 -f GNC01 -O nchw"),
       }) {
    EXPECT_TRUE(IsProblemLine(line)) << line;
    EXPECT_EQ(ToLine(ParseLine(line).at(0)), canonical) << line;
  }
}

TEST(LinesTest, HasMiopenDriversDefaultsAndPunctuationFlags) {
  EXPECT_THAT(ConvolutionOf("conv").y.dims, ElementsAre(100, 32, 30, 30));
  const Convolution deep = ConvolutionOf("conv -_ 3 -! 20 -@ 2 -$ 1 -# 4 -^ 3 -I NDHWC # -n 1");
  EXPECT_EQ(deep.axes[0], (ConvolutionAxis{4, 3, 1, 1}));
  EXPECT_THAT(deep.y.dims, ElementsAre(100, 32, 5, 30, 30));
  EXPECT_EQ(deep.x.strides[1], 1);
  EXPECT_EQ(deep.y.strides[4], 1);
}

TEST(LinesTest, ForwIsAMask) {
  using enum Direction;
  EXPECT_THAT(DirectionsOf("conv"), ElementsAre(Forward, BackwardData, BackwardWeights));
  EXPECT_THAT(DirectionsOf("conv -F 5"), ElementsAre(Forward, BackwardWeights));
  EXPECT_THAT(DirectionsOf("conv -F 3 -m trans"), ElementsAre(BackwardData, Forward));
  EXPECT_THAT(DirectionsOf("conv -F 1", {BackwardData}), ElementsAre(BackwardData));
  EXPECT_THAT(DirectionsOf("convint8"), ElementsAre(Forward));
}

TEST(LinesTest, FixedEpilogueIsForwardsOrElseTheOneDirections) {
  const auto problems = ParseLine("conv -b 1 --residual 1 --activation clamp --alpha -1 --beta 2");
  EXPECT_EQ(problems.at(0).epilogue, (Epilogue{true, true, {ActivationMode::Clamp, -1, 2}}));
  EXPECT_EQ(problems.at(1).epilogue, Epilogue{});
  EXPECT_EQ(ParseLine("conv -F 2 --activation relu").at(0).epilogue.activation.mode,
            ActivationMode::Relu);
}

TEST(LinesTest, ATransposedConvolutionChangesPlaces) {
  const Convolution trans =
      ConvolutionOf("conv -m trans -n 1 -c 6 -k 4 -g 2 -H 5 -W 5 -u 2 -p 1 -Y 1 -I NHWC -F 1");
  EXPECT_THAT(trans.y.dims, ElementsAre(1, 6, 5, 5));
  EXPECT_THAT(trans.x.dims, ElementsAre(1, 4, 10, 7));
  EXPECT_THAT(trans.w.dims, ElementsAre(6, 2, 3, 3));
  EXPECT_EQ(trans.y.strides[1], 1);
  // Output padding may reach the stride when the filter is dilated.
  const Convolution dilated = ConvolutionOf("conv -m trans -H 5 -l 2 -p 2 -Y 1");
  EXPECT_EQ(dilated.x.dims[2], 6);
  EXPECT_EQ(dilated.axes[0], (ConvolutionAxis{1, 2, 2, 1}));
}

TEST(LinesTest, PadModesAreMiopenDrivers) {
  EXPECT_THAT(ConvolutionOf("conv -z same -y 5 -x 7 -v 2 -W 9").y.dims,
              ElementsAre(100, 32, 32, 5));
  EXPECT_THAT(ConvolutionOf("conv -z same -y 2 -v 2").y.dims, ElementsAre(100, 32, 31, 15));
  EXPECT_THAT(ConvolutionOf("conv -z valid -p 4").y.dims, ElementsAre(100, 32, 30, 30));
  EXPECT_EQ(ConvolutionOf("conv -z same -l 2 -p 7").axes[0].pad_before, 7);
}

TEST(LinesTest, ReadsGemms) {
  const Problem problem =
      ParseLine("-t f16 -out_datatype f32 -transA true -transB=false -g 2 -m 3 -n 5 -k 7").at(0);
  EXPECT_EQ(std::get<Gemm>(problem.operation), (Gemm{{DataType::F16, {2, 3, 7}, {21, 1, 3}},
                                                     {DataType::F16, {2, 7, 5}, {35, 5, 1}},
                                                     {DataType::F32, {2, 3, 5}, {15, 5, 1}}}));
  EXPECT_EQ(ToLine(ParseLine("3 5 7 --bias 1").at(0)),
            "-t bf16 -out_datatype bf16 -transA false -transB true -g 1 -m 3 -n 5 -k 7 --bias 1");
}

TEST(LinesTest, TellsProblemsFromOtherLines) {
  for (const char* line : {"", " # conv", "conv.hip -DN=1", "kernels/conv -O3", "3x3.s",
                           "MIOpenDriver bnorm -n 1", "MIOpen(HIP): Info [Find] conv"}) {
    EXPECT_FALSE(IsProblemLine(line)) << line;
  }
  for (const char* line : {"conv --nonsense", "convfp4", "-m 1", "1 2"}) {
    EXPECT_TRUE(IsProblemLine(line)) << line;
  }
  EXPECT_THAT(ParseLine(" # conv"), testing::IsEmpty());
}

TEST(LinesTest, NamesWhatIsWrong) {
  const std::tuple<const char*, Status, const char*> cases[] = {
      {"conv --batchsze 1", kInvalid, "no flag --batchsze; the nearest is --batchsize"},
      {"conv -Q 1", kInvalid, "no flag -Q"},
      {"conv -n -c 3", kInvalid, "-n has no value"},
      {"conv -n 1 2", kInvalid, "found '2'"},
      {"conv -n 1.5", kInvalid, "-n is '1.5'"},
      {"conv -p -1", kInvalid, "-p is '-1'"},
      {"conv -F 8", kInvalid, "-F is '8'"},
      {"conv -g 2", kInvalid, "-g is '2'"},
      {"conv -H 2", kInvalid, "covers 3 along the height"},
      {"conv -I NDHWC", kInvalid, "letters of NCHW"},
      {"conv --activation mish", kInvalid, "leakyrelu"},
      {"conv --activation elu", kInvalid, "--alpha is missing"},
      {"conv --in_strides 1,2", kInvalid, "4 whole numbers"},
      {"conv -r 1", kUnsupported, "-r is '1'"},
      {"conv -Z 1", kUnsupported, "vectorised"},
      {"conv -U fp8", kUnsupported, "casts"},
      {"conv -m trans -Y 1", kUnsupported, "-Y is '1'"},
      {"convint8 --activation abs", kUnsupported, "relu"},
      {"convfp4", kUnsupported, "convfp4"},
      {"MIOpenDriver pool -n 1", kUnsupported, "'pool'"},
      {"-m 1 -k 1", kInvalid, "-n is missing"},
      {"-m 1 -n 1 -k 1 -transa true", kInvalid, "no flag -transa"},
      {"1 2", kInvalid, "three numbers"},
      {"hello", kInvalid, "'hello'"}};
  for (const auto& [line, status, piece] : cases) {
    EXPECT_THAT([line = line] { ParseLine(line); }, FailsWith(status, piece)) << line;
  }
  EXPECT_FAILS(ParseLine("conv " + std::string(70000, 'x')), kInvalid, "limit");
}

TEST(LinesTest, AnyNumberGivesAProblemOrAnError) {
  const std::vector<std::string> numbers =
      SplitWords("-1 0 1 2 1048576 2147483648 281474976710656 9223372036854775807");
  const std::vector<std::string> flags = SplitWords("-n -c -k -H -W -y -p -u -l -Y -g --pad_h_r");
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  int accepted = 0;
  for (int i = 0; i < 3000; ++i) {
    std::string line = std::array{"conv", "conv -m trans", "conv -z same"}[i % 3];
    for (int flag = 0; flag < 3; ++flag) {
      line += " " + flags[random() % flags.size()];
      line += " " + numbers[random() % numbers.size()];
    }
    for (const Problem& problem : ReadProblemLine("", line).problems) {
      ++accepted;
      for (const Tensor* tensor : problem.Tensors()) EXPECT_LE(tensor->Span(), 1LL << 48) << line;
      EXPECT_TRUE(ParseLine(ToLine(problem)) == std::vector{problem}) << line;
    }
  }
  EXPECT_GT(accepted, 100);
}

TEST(LinesTest, EveryProblemComesBackFromItsLine) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int i = 0; i < 2000; ++i) {
    const Problem problem = RandomProblem(random);
    const std::string line = ToLine(problem);
    EXPECT_TRUE(ParseLine(line) == std::vector{problem}) << line;
  }
}

TEST(LinesTest, AFileKeepsItsGoodLinesBesideABadOne) {
  const TemporaryDirectory folder;
  const fs::path file = folder.path() / "lines.txt";
  WriteFile(file, "\xEF\xBB\xBF# layers\r\nconv -F 1 # x3 times\r\rconv -n 'x\r\n1 2 3 # xyz");
  const std::vector<ProblemLine> lines = ReadProblemFile(file);
  ASSERT_EQ(lines.size(), 3);
  EXPECT_EQ(lines[0].weight, 3);
  EXPECT_EQ(lines[1].place, file.string() + ":4");
  EXPECT_EQ(lines[1].text, "conv -n 'x");
  EXPECT_THAT(lines[1].error.value().what(), HasSubstr("quote"));
  EXPECT_EQ(lines[2].weight, 1);
  EXPECT_EQ(lines[2].problems.size(), 1);
  WriteFile(file, std::string_view("\xFF\xFE\x31\0", 4));
  EXPECT_FAILS(ReadProblemFile(file), kInvalid, "UTF-16");
}

TEST(LinesTest, ABackslashContinuesALine) {
  const TemporaryDirectory folder;
  const fs::path file = folder.path() / "lines.txt";
  WriteFile(file, "conv -n 2 \\\r\n  -c 5 -F 1\n1 2 3 # not here \\\n4 5 6");
  const std::vector<ProblemLine> lines = ReadProblemFile(file);
  ASSERT_EQ(lines.size(), 3);
  EXPECT_EQ(lines[0].problems, ParseLine("conv -n 2 -c 5 -F 1"));
  EXPECT_EQ(lines[1].place, file.string() + ":3");
}

TEST(LinesTest, ALogGivesItsProblemsAndNothingElse) {
  const TemporaryDirectory folder;
  const fs::path file = folder.path() / "train.log";
  WriteFile(file,
            "2 ranks started\nconverged early\n--- epoch 1 ---\n"
            "[rank #0] kiln: info: kiln problem: conv -n 2 -F 1\n"
            "MIOpen(HIP): Command [LogCmdBNorm] ./bin/MIOpenDriver bnorm -n 1\n"
            "MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver conv -n 3 -F 1\n"
            "kiln problem: conv -n");
  const std::vector<ProblemLine> lines = ReadProblemFile(file);
  ASSERT_EQ(lines.size(), 3);
  EXPECT_EQ(lines[0].problems, ParseLine("conv -n 2 -F 1"));
  EXPECT_EQ(lines[1].problems, ParseLine("conv -n 3 -F 1"));
  EXPECT_TRUE(lines[2].error);
}

TEST(WorkloadsTest, ResNetAndTheGemmsAreAllValid) {
  for (const auto& [name, expected_weight] : {std::pair("resnet50.txt", 53), {"gemm.txt", 10}}) {
    std::int64_t weight = 0;
    for (const ProblemLine& line : Workload(name)) {
      EXPECT_EQ(line.problems.size(), 1) << line.place;
      weight += line.weight;
    }
    EXPECT_EQ(weight, expected_weight);
  }
}

TEST(WorkloadsTest, ThreeLinesFromTheFieldAreRefused) {
  std::map<std::string, std::string> refused;
  const std::vector<ProblemLine> lines = Workload("field.txt");
  for (const ProblemLine& line : lines) {
    if (line.error) refused[fs::path(line.place).filename()] = line.error->what();
  }
  EXPECT_EQ(lines.size(), 60);
  const char* i8 = "an i8 convolution can only be forward, not backward or transposed";
  EXPECT_THAT(refused, ElementsAre(Pair("field.txt:11", i8),
                                   Pair("field.txt:15",
                                        "--pad_h leaves the transposed output an extent of 0"),
                                   Pair("field.txt:9", i8)));
}

}  // namespace
}  // namespace kiln::test
