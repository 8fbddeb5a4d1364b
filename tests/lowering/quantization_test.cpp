// Block scales, zero points and amax, in each pipeline that takes them.

#include "problem/quantization.hpp"

#include "common/compilers.hpp"
#include "eight_bit_test.hpp"
#include "problem/float8.hpp"

namespace kiln::test {
namespace {

using enum DataType;

Problem ScaledGemm(const Target& target, std::string_view sizes, std::string_view scales) {
  const auto [fp8, bf8] = OwnTypes(target);
  return ParseLine(fmt::format("-t {}_{} -out_datatype bf16 -transB true {} {}", ToString(fp8),
                               ToString(bf8), sizes, scales))
      .at(0);
}

/// Gives a problem in i8 zero points, or else scales and perhaps 8-bit floats.
void Quantize(Problem& problem, const Target& target, std::mt19937& random) {
  const bool is_gemm = std::holds_alternative<Gemm>(problem.operation);
  const auto keys = QuantizationKeys::For(is_gemm);
  const bool has_scales = random() % 3 != 0;
  if (has_scales) TensorsOf(problem)[2]->type = F32;
  if (has_scales && random() % 4 != 0) ToFloat8(problem, OwnTypes(target), random);
  const DataType type = !has_scales ? I8 : random() % 2 == 0 ? F32 : E8M0;
  const std::int64_t k_block = kMxBlock << random() % 4;
  for (const int position : {0, 1}) {
    std::vector<std::int64_t> dims = problem.Tensors()[position]->dims;
    for (int dim = 0; dim < std::ssize(dims); ++dim) {
      const bool is_summed = dim == SummedDim(problem, position);
      if (random() % 4 == 0 || (!has_scales && (is_gemm ? is_summed : position + dim != 0))) {
        dims[dim] = 1;
      } else if (is_summed) {
        dims[dim] = CeilDiv(dims[dim], k_block);
      } else if (is_gemm && dim == 2) {
        dims[dim] = CeilDiv(dims[dim], std::int64_t{1} << random() % 8);
      }
    }
    if (position == 0 && random() % 4 == 0) continue;
    problem.quantization[(has_scales ? keys.scales : keys.zero_points)[position]] =
        random() % 2 == 0 ? Tensor::Packed(type, dims) : Tensor::ChannelsLast(type, dims);
  }
}

Problem RandomQuantized(double most_flops, const Target& target, std::mt19937& random) {
  for (;;) {
    Problem problem = RandomProblemWithin(most_flops, random);
    if (problem.OperandType() != I8) continue;
    Quantize(problem, target, random);
    try {
      problem.Validate();
      return problem;
    } catch (const Error& error) {
      if (error.status() == Status::Internal) throw;
    }
  }
}

TEST(QuantizationLines, OtherToolsBlockScalesAreRead) {
  const auto scales = [](const char* line) {
    const Problem problem = ParseLine(line).at(0);
    EXPECT_EQ(ParseLine(ToLine(problem)).at(0), problem);
    return std::pair(problem.quantization.at(Operand::AScale),
                     problem.quantization.at(Operand::BScale));
  };
  const auto along_k =
      std::pair(Tensor::Packed(E8M0, {1, 8, 4}), Tensor::Packed(E8M0, {1, 4, 16}, {0, 2, 1}));
  EXPECT_EQ(scales("-t f8E4M3FN -m 8 -n 16 -k 128 -scaledGemm"), along_k);
  EXPECT_EQ(scales("hipblaslt-bench -m 16 -n 8 -k 128 --transA T --a_type f8_r --b_type f8_r "
                   "--scaleA 3 --scaleB 3"),
            along_k);
  EXPECT_EQ(scales("-t fp8 -m 8 -n 16 -k 128 -scaledGemm -quantBlockSize 64 -scale_a_dtype f32 "
                   "-transScaleA true -transScaleB true"),
            std::pair(Tensor::Packed(F32, {1, 8, 2}, {0, 2, 1}), Tensor::Packed(E8M0, {1, 2, 16})));
}

TEST(QuantizationLines, HipblasltsAmaxIsTakenBeforeTheResultsScale) {
  EXPECT_EQ(ParseLine("hipblaslt-bench --a_type f8_r --b_type f8_r --amaxD --scaleD 1")
                .at(0)
                .expression.text,
            "amax(acc) * input3");
}

TEST(QuantizationLines, RefuseWhatNoKernelTakes) {
  const std::string fp8 = "-t fp8 -m 8 -n 8 -k 256 ";
  const std::string i8 = "-t i8 -m 8 -n 8 -k 256 ";
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {fp8 + "--a_scale f32:1x8x3", "no power of two cuts dim 2 of A"},
           {fp8 + "--a_scale f32:1x4x2", "blocks only along k and B's columns"},
           {fp8 + "--a_scale f32:1x8x16", "blocks of 16 along k"},
           {fp8 + "--a_scale f32:1x8x2 --b_scale f32:1x4x8", "blocks of 128 and of 64"},
           {fp8 + "--a_scale f16:1x8x2", "expected f32 or e8m0"},
           {fp8 + "--a_scale f32:8x2", "AScale"},
           {fp8 + "--x_scale f32:1x8x2", "no scale or zero point of a GEMM"},
           {fp8 + "--a_zero_point i8:1x1x1", "both must be i8"},
           {fp8 + "--epilogue 'acc * a_scale'", "cannot read a_scale"},
           {fp8 + "--epilogue 'amax(acc) + amax(2 * acc)'", "amax only once"},
           {fp8 + "--epilogue 't = amax(acc); acc * 2'", "must use amax's value"},
           {fp8 + "--epilogue 'amx(acc)'", "the nearest is amax"},
           {fp8 + "-scaledGemm --a_scale f32:1x8x8", "gives AScale twice"},
           {fp8 + "-quantBlockSize 128", "needs -scaledGemm"},
           {i8 + "--epilogue 'amax(acc)'", "amax needs a result that is not i32"},
           {"convfp8 -c 16 -k 8 -I NHWC --w_scale f32:8x1x1x1", "channels in a group, not 16"},
           {i8 + "--a_zero_point i8:1x8x2", "cannot vary along dim 2"},
           {i8 + "--a_scale f32:1x8x2", "cannot be i32"},
           {i8 + "-out_datatype f32 --a_scale f32:1x8x2 --b_zero_point i8:1x1x1", "both block"},
           {"-t f16 -m 8 -n 8 -k 256 --a_scale f32:1x8x2", "operands of 8 bits"},
           {"-t e8m0 -m 8 -n 8 -k 8", "only for scales"},
           {"convfp8 -c 64 -k 8 --w_scale f32:8x2x3x3", "channels last"},
           {"convint8 -n 2 --x_zero_point i8:2x1x1x1", "cannot vary along dim 0"},
           {"conv -F 2 --epilogue 'amax(acc)'", "forward convolution's epilogue"}}) {
    EXPECT_THAT([&] { ParseLine(line); }, testing::ThrowsMessage<Error>(testing::HasSubstr(cause)))
        << line;
  }
}

class QuantizedKernels : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(For, QuantizedKernels,
                         testing::Values("gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"),
                         [](const auto& test) { return test.param; });

TEST_P(QuantizedKernels, HaveNoScratch) {
  const Target target = Target::Parse(GetParam());
  const auto check = [&](const Problem& problem) {
    SCOPED_TRACE(ToLine(problem));
    const Plan plan = MakePlan(problem, {target, 104});
    ExpectNoScratch(plan, target);
    return std::holds_alternative<InterleavedTuning>(plan.tuning.pipeline);
  };
  constexpr const char* kSizes = "-m 4096 -n 7168 -k 2048";
  EXPECT_EQ(check(ScaledGemm(target, kSizes, "--a_scale f32:1x4096x16 --b_scale f32:1x16x56")),
            target.processor() != "gfx1030");
  check(ParseLine("-t bf8_fnuz -transB true -m 8 -n 7168 -k 2048").at(0));
  EXPECT_EQ(check(ScaledGemm(target, kSizes, "-scaledGemm")), target.processor() == "gfx950");
  check(ParseLine(fmt::format("-t i8 -out_datatype i8 -transB true {} --a_zero_point i8:1x1x1 "
                              "--b_zero_point i8:1x1x7168 --epilogue 'amax(acc) * 0.001'",
                              kSizes))
            .at(0));
}

// The host's models of a GPU's instructions do not try its code generator.
TEST(EightBitPlans, RandomOnesCompileForEachFamily) {
  const Sandbox sandbox;
  const Compiler compiler(sandbox.MakeSettings());
  std::mt19937 random = SeededRandom(21);
  for (const char* processor : {"gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201",
                                "sm_80", "sm_89", "sm_90a"}) {
    PlanOptions options{Target::Parse(processor)};
    if (options.target.backend() == Backend::Cuda && WhyMissing(Backend::Cuda, {})) continue;
    for (int round = 0; round < Rounds(2); ++round) {
      Problem problem = RandomQuantized(1e7, options.target, random);
      if (round % 2 == 0) problem.quantization.clear();
      if (problem.Result().type != I32 && random() % 2 == 0) {
        problem.epilogue = {};
        problem.expression = {"amax(acc) * 2"};
      }
      const Plan plan = MakePlan(problem, WithRandomTuning(problem, options, random));
      for (const PlannedKernel& kernel : plan.kernels) {
        EXPECT_NO_THROW(compiler.Build(
            {PlannedInput(kernel.spec), std::make_shared<SourceMap>(), options.target}))
            << ToLine(problem) << " --tuning " << plan.tuning_text << " for " << processor;
      }
    }
  }
}

using Quantized = EightBitTest;
KILN_ON_EVERY_DEVICE(Quantized);

// Every side is ragged, and so is the last block of k.
TEST_P(Quantized, GemmWithScalesForRowsAndSquares) {
  for (const PlanOptions& options : EachTarget()) {
    ExpectPlanVerifies(handle(),
                       ScaledGemm(options.target, "-m 70 -n 136 -k 272",
                                  "--a_scale f32:1x70x3 --b_scale f32:1x3x2"),
                       options);
  }
}

TEST_P(Quantized, GemmWithMxScales) {
  for (const PlanOptions& options : EachTarget()) {
    ExpectPlanVerifies(handle(), ScaledGemm(options.target, "-m 70 -n 72 -k 304", "-scaledGemm"),
                       options);
  }
}

TEST_P(Quantized, PaddedConvolutions) {
  for (const PlanOptions& options : EachTarget()) {
    for (const std::string& line :
         {fmt::format("conv{} -n 2 -c 64 -k 24 -H 4 -W 3 -p 1 -q 1 --x_scale e8m0:2x2x4x3 "
                      "--w_scale f32:24x2x3x3{}",
                      ToString(OwnTypes(options.target)[0]), kNhwc),
          fmt::format("convint8 -n 2 -c 16 -k 24 -H 4 -W 3 -p 1 -q 1 --x_zero_point i8:1x1x1x1 "
                      "--w_zero_point i8:24x1x1x1{}",
                      kNhwc)})
      ExpectPlanVerifies(handle(), ParseLine(line).at(0), options);
  }
}

TEST_P(Quantized, AmaxWithAndWithoutSplitK) {
  for (PlanOptions options : EachTarget()) {
    const Problem problem =
        ParseLine(fmt::format("-t {0} -out_datatype {0} -transB true -m 70 -n 72 -k 528 "
                              "--epilogue 'amax(acc + bias) * 64' --epilogue_bias f32:1x1x72",
                              ToString(OwnTypes(options.target)[0])))
            .at(0);
    const Tuning tuning = MakePlan(problem, options).tuning;
    for (const int slices : {1, 2}) {
      options.tuning = tuning.WithSplitK(slices);
      ExpectPlanVerifies(handle(), problem, options);
    }
  }
}

TEST_P(Quantized, RandomProblemsAndParameters) {
  std::mt19937 random = SeededRandom(19);
  for (const PlanOptions& options : EachTarget()) {
    for (int round = 0; round < Rounds(Is(Backend::Cuda) ? 16 : 4); ++round) {
      const Problem problem =
          RandomQuantized(Is(Backend::Cuda) ? 1e8 : 4e5, options.target, random);
      ExpectRandomPlanVerifies(handle(), problem, options, random);
    }
  }
}

TEST_P(Quantized, RandomEpiloguesWithAmax) {
  std::mt19937 random = SeededRandom(20);
  for (const PlanOptions& options : EachTarget()) {
    for (int round = 0; round < Rounds(Is(Backend::Cuda) ? 16 : 2);) {
      Problem problem = RandomProblemWithin(2e5, random);
      if (problem.ResultIndex() != 2 || problem.Result().type == I32) continue;
      problem.epilogue = {};
      problem.expression = {random() % 2 == 0 ? "amax(acc)" : "relu(amax(acc + 3) - 3)"};
      ExpectRandomPlanVerifies(handle(), problem, options, random);
      ++round;
    }
  }
}

}  // namespace
}  // namespace kiln::test
