// Operands and results of 8 bits: the formats, their conversions, and each family's instructions.

#include "eight_bit_test.hpp"

#include "cuda_float8.hpp"
#include "hip_float8.hpp"
#include "problem/float8.hpp"

#include <numeric>

namespace kiln::test {
namespace {

using enum DataType;
using Limits = std::numeric_limits<float>;

// The figures are those of OCP's 8-bit specification, and of ONNX's for FNUZ.
TEST(Float8Format, HasThePublishedRangesAndSpecialValues) {
  for (const auto& [type, smallest, largest, nans, infinities] :
       {std::tuple(Fp8, 0x1p-9F, 448.0F, 2, 0),
        {Bf8, 0x1p-16F, 57344.0F, 6, 2},
        {Fp8Fnuz, 0x1p-10F, 240.0F, 1, 0},
        {Bf8Fnuz, 0x1p-17F, 57344.0F, 1, 0}}) {
    SCOPED_TRACE(ToString(type));
    const Float8Format format(type);
    EXPECT_EQ(format.Decode(1), smallest);
    EXPECT_EQ(format.Decode(format.largest), largest);
    std::map<int, int> counts;
    for (int bits = 0; bits < 256; ++bits) {
      const float value = format.Decode(bits);
      ++counts[std::fpclassify(value)];
      if (value == 0 || std::isnan(value)) continue;
      EXPECT_EQ(format.Encode(value), bits);
    }
    EXPECT_EQ(counts[FP_NAN], nans);
    EXPECT_EQ(counts[FP_INFINITE], infinities);
  }
}

TEST(EightBitLines, NameEachOperandsTypeAndReadBack) {
  for (const auto& [line, first, second, result] :
       {std::tuple("-t fp8_bf8 -m 8 -n 8 -k 8", Fp8, Bf8, F32),
        {"-t f8E4M3FNUZ -out_datatype f8E5M2 -m 8 -n 8 -k 8", Fp8Fnuz, Fp8Fnuz, Bf8},
        {"convfp8_fp8 --result_type f16", Fp8, Fp8, F16},
        {"convbf8_fnuz_fp8_fnuz", Fp8Fnuz, Bf8Fnuz, F32},
        {"convint8 --result_type i8", I8, I8, I8},
        {"convfp16 --result_type fp8", F16, F16, Fp8},
        {"hipblaslt-bench --a_type f8_r --b_type bf8_r --c_type bf16_r --d_type bf16_r", Bf8, Fp8,
         Bf16}}) {
    SCOPED_TRACE(line);
    const std::vector<Problem> problems = ParseLine(line);
    ASSERT_EQ(problems.size(), 1);
    const auto tensors = problems[0].Tensors();
    EXPECT_EQ(std::tuple(tensors[0]->type, tensors[1]->type, tensors[2]->type),
              std::tuple(first, second, result));
    EXPECT_EQ(ParseLine(ToLine(problems[0])), problems);
  }
}

TEST(EightBitLines, HipblasltsScalesBecomeTheEpilogue) {
  const Problem problem =
      ParseLine(
          "hipblaslt-bench -m 24 -n 40 -k 8 --a_type f8_r --b_type f8_r --beta 1 --scaleA 2 "
          "--scaleB 2 --scaleC 1 --scaleD 1 --activation_type relu")
          .at(0);
  EXPECT_EQ(problem.expression.text, "(relu(acc * input0 * input1 + residual * input2)) * input3");
  const auto& tensors = problem.expression.tensors;
  EXPECT_EQ(tensors.at(Operand::Input0), Tensor::Packed(F32, {1, 1, 24}));
  EXPECT_EQ(tensors.at(Operand::Input1), Tensor::Packed(F32, {1, 40, 1}));
  EXPECT_EQ(tensors.at(Operand::Input3), Tensor::Packed(F32, {1, 1, 1}));
  EXPECT_EQ(ParseLine(ToLine(problem)).at(0), problem);
}

TEST(EightBitLines, RefuseWhatNoKernelTakes) {
  for (const auto& [line, cause] :
       {std::pair("-t fp8_fp8_fnuz -m 8 -n 8 -k 8", "fp8 and fp8_fnuz"),
        {"convfp8 -F 2", "can only be forward"},
        {"convfp16 -F 4 --result_type fp8", "can only be forward"},
        {"-t fp8 -out_datatype i8 -m 8 -n 8 -k 8", "cannot give an i8"}}) {
    EXPECT_THAT([&] { ParseLine(line); }, testing::ThrowsMessage<Error>(testing::HasSubstr(cause)));
  }
}

TEST(EightBitPlans, WidenTheFormatsThatTheProcessorLacks) {
  for (const auto& [target, own_type, instruction] :
       {std::tuple("gfx942", "bf8_fnuz", "mfma16x16x32"),
        {"gfx950", "fp8", "mfma16x16x128"},
        {"gfx1201", "fp8", "wmma16x16x16"},
        {"gfx1100", "", ""},
        {"sm_89", "fp8", "mma16x8x32"},
        {"sm_90a", "fp8", "wgmma"}}) {
    const auto tuning = [&](std::string_view type, bool allows_workspace = true) {
      const std::string line = fmt::format("-t {} -transB true -m 512 -n 512 -k 512", type);
      PlanOptions options{Target::Parse(target), 64};
      options.allows_workspace = allows_workspace;
      return MakePlan(ParseLine(line).at(0), options).tuning;
    };
    for (const std::string_view type : {"fp8", "bf8_fnuz"}) {
      SCOPED_TRACE(fmt::format("{} on {}", type, target));
      const bool is_own = type == own_type;
      EXPECT_EQ(tuning(type).Instruction(), is_own ? instruction : tuning("bf16").Instruction());
      EXPECT_EQ(tuning(type).repack, is_own ? Repack::None : Repack::Widen);
      EXPECT_EQ(tuning(type, false).Instruction() == "fma", !is_own);
    }
  }
}

TEST(EightBitPlans, CopyAGemmsOperandsOnlyWhereTheWorkRepaysIt) {
  const auto repack = [](const char* type, int m) {
    const Problem problem = ParseLine(fmt::format("-t {} -m {} -n 4096 -k 4096", type, m)).at(0);
    return MakePlan(problem, {Target::Parse("gfx942"), 304}).tuning.repack;
  };
  EXPECT_EQ(repack("i8", 64), Repack::None);
  EXPECT_EQ(repack("i8", 4096), Repack::Channels);
  EXPECT_EQ(repack("fp8", 8), Repack::None);
  EXPECT_EQ(repack("fp8", 64), Repack::Widen);
}

class Float8Kernels : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(For, Float8Kernels, testing::Values("gfx942", "gfx950", "gfx1201"),
                         [](const auto& test) { return test.param; });

TEST_P(Float8Kernels, AreInterleavedAndHaveNoScratch) {
  const Target target = Target::Parse(GetParam());
  const std::string_view type = ToString(OwnTypes(target)[0]);
  for (const std::string& line :
       {fmt::format("-t {} -out_datatype bf16 -transB true -m 8192 -n 8192 -k 8192", type),
        fmt::format("-t {0} -out_datatype {0} -transB true -m 4096 -n 4095 -k 512", type),
        fmt::format("conv{0} --result_type {0} -n 128 -c 256 -k 256 -H 14 -W 14 -p 1 -q 1{1}", type,
                    kNhwc)}) {
    const Plan plan = MakePlan(ParseLine(line).at(0), {target, 104});
    EXPECT_TRUE(std::holds_alternative<InterleavedTuning>(plan.tuning.pipeline)) << line;
    ExpectNoScratch(plan, target);
  }
}

class EightBits : public EightBitTest {
 protected:
  /// Converts by a GEMM that multiplies each value by one.
  template <typename To, typename From>
  std::vector<To> Convert(const std::vector<From>& values, From one, DataType from,
                          DataType to) const {
    const std::string line = fmt::format("-t {} -out_datatype {} -m {} -n 1 -k 1", ToString(from),
                                         ToString(to), values.size());
    const Buffer a = handle().Write(values);
    const Buffer b = handle().Write(std::vector{one});
    const Buffer c = handle().Create(values.size() * sizeof(To));
    Addresses addresses;
    addresses[Operand::A] = a.get();
    addresses[Operand::B] = b.get();
    addresses[Operand::C] = c.get();
    PlanOptions options = PlanOptionsFor(handle());
    options.allows_workspace = false;
    Executable(handle(), MakePlan(ParseLine(line).at(0), options))(addresses);
    return handle().Read<To>(c, values.size());
  }

  /// With every sign and exponent.
  static std::vector<float> TiesAndTheirNeighbours() {
    std::vector<float> values;
    for (std::uint32_t top = 1; top < 1U << 13; ++top) {
      for (const std::uint32_t bits : {(top << 19) - 1, top << 19, (top << 19) + 1})
        values.push_back(std::bit_cast<float>(bits));
    }
    return values;
  }

  /// Widens all 256 bytes, and narrows the values.
  void ExpectToConvertAs(const auto& vendor, DataType type,
                         const std::vector<float>& values) const {
    using testing::NanSensitiveFloatEq;
    std::vector<std::uint8_t> bytes(256);
    std::iota(bytes.begin(), bytes.end(), 0);
    const std::vector wide = Convert<float>(bytes, vendor.Encode(1), type, F32);
    for (const std::uint8_t bits : bytes)
      ASSERT_THAT(wide[bits], NanSensitiveFloatEq(vendor.Decode(bits))) << ToString(type);
    const std::vector narrow = Convert<std::uint8_t>(values, 1.0F, F32, type);
    for (std::size_t at = 0; at < values.size(); ++at) {
      ASSERT_THAT(vendor.Decode(narrow[at]),
                  NanSensitiveFloatEq(vendor.Decode(vendor.Encode(values[at]))))
          << values[at] << " as " << ToString(type);
    }
  }
};
KILN_ON_EVERY_DEVICE(EightBits);

TEST_P(EightBits, EveryValueWidensExactly) {
  std::vector<std::uint8_t> bytes(256);
  std::iota(bytes.begin(), bytes.end(), 0);
  for (const DataType type : kFloat8Types) {
    const Float8Format format(type);
    const std::vector wide =
        Convert<float>(bytes, static_cast<std::uint8_t>(format.Encode(1)), type, F32);
    for (const int bits : bytes) {
      const float value = format.Decode(bits);
      EXPECT_TRUE(std::isnan(value) ? std::isnan(wide[bits]) : wide[bits] == value)
          << ToString(type) << " " << bits << " gives " << wide[bits];
    }
  }
}

TEST_P(EightBits, ResultsRoundToNearestEvenAndSaturate) {
  for (const DataType type : kFloat8Types) {
    const Float8Format format(type);
    std::vector<float> values;
    std::vector<std::uint8_t> expected;
    const auto add = [&](float value, int bits) {
      values.insert(values.end(), {value, -value});
      const int negated = bits == 0 && format.is_fnuz ? 0 : bits | Float8Format::kSign;
      for (const int each : {bits, negated}) expected.push_back(static_cast<std::uint8_t>(each));
    };
    for (int bits = 0; bits < format.largest; ++bits) {
      const float tie = std::midpoint(format.Decode(bits), format.Decode(bits + 1));
      add(std::nextafter(tie, 0.0F), bits);
      add(tie, bits + bits % 2);
      add(std::nextafter(tie, Limits::max()), bits + 1);
      add(format.Decode(bits + 1), bits + 1);
    }
    for (const float large : {1.25F * format.Decode(format.largest), Limits::max()})
      add(large, format.largest);
    EXPECT_EQ(Convert<std::uint8_t>(values, 1.0F, F32, type), expected) << ToString(type);
  }
}

TEST_P(EightBits, ResultsThatAreNotFiniteStaySo) {
  const std::vector values{Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity()};
  for (const DataType type : kFloat8Types) {
    const Float8Format format(type);
    const std::vector bytes = Convert<std::uint8_t>(values, 1.0F, F32, type);
    for (std::size_t at = 0; at < values.size(); ++at) {
      EXPECT_THAT(format.Decode(bytes[at]),
                  testing::NanSensitiveFloatEq(format.has_infinity ? values[at] : values[0]))
          << ToString(type);
    }
  }
}

TEST_P(EightBits, ConversionsAgreeWithHipsHeader) {
#ifdef KILN_HAS_HIP_FLOAT8
  std::vector<float> values = TiesAndTheirNeighbours();
  // For tiny values the header shifts by more than 63 bits, which is undefined.
  std::erase_if(values, [](float value) { return value != 0 && std::abs(value) < 0x1p-40F; });
  for (const DataType type : kFloat8Types)
    ExpectToConvertAs(HipFloat8{type == Bf8 || type == Bf8Fnuz, IsFnuz(type)}, type, values);
#else
  GTEST_SKIP() << "the build found no clang 22, or no ROCm 7.2";
#endif
}

TEST_P(EightBits, ConversionsAgreeWithCudasHeaderButForInfinities) {
#ifdef KILN_HAS_CUDA_FLOAT8
  std::vector<float> values = TiesAndTheirNeighbours();
  std::erase_if(values, [](float value) { return std::isinf(value); });
  for (const DataType type : {Fp8, Bf8}) ExpectToConvertAs(CudaFloat8{type == Bf8}, type, values);
#else
  GTEST_SKIP() << "the build found no CUDA toolkit";
#endif
}

TEST_P(EightBits, Int8ResultsSaturate) {
  EXPECT_EQ(Convert<std::int8_t>(std::vector<std::int8_t>{-128, -43, -1, 0, 42, 43}, std::int8_t{3},
                                 I8, I8),
            (std::vector<std::int8_t>{-128, -128, -3, 0, 126, 127}));
}

TEST_P(EightBits, MixedOperandsWithScalesForRowsAndColumns) {
  for (const PlanOptions& options : EachTarget()) {
    const auto [fp8, bf8] = OwnTypes(options.target);
    for (const std::string& line :
         {fmt::format("-t {}_{} -out_datatype bf16 -transB true -m 72 -n 136 -k 272 --epilogue "
                      "'acc * scale * bias' "
                      "--epilogue_scale f32:1x72x1 --epilogue_bias f32:1x1x136",
                      ToString(fp8), ToString(bf8)),
          fmt::format("conv{1}_{0} --result_type {0} -n 2 -c 32 -k 48 -H 5 -W 4 -p 1 -q 1{2}",
                      ToString(fp8), ToString(bf8), kNhwc)})
      ExpectPlanVerifies(handle(), ParseLine(line).at(0), options);
  }
}

TEST_P(EightBits, Int8IsRequantisedWithAScaleAndAZeroPoint) {
  for (const PlanOptions& options : EachTarget()) {
    ExpectPlanVerifies(
        handle(),
        ParseLine(
            "-t i8 -out_datatype i8 -transB true -m 40 -n 48 -k 144 --epilogue 'acc * 0.001 + 7'")
            .at(0),
        options);
  }
}

TEST_P(EightBits, CopiesWidenOrTransposeTheOperands) {
  PlanOptions options = EachTarget().back();
  options.target = Is(Backend::Host) ? Target::Parse("gfx1100") : options.target;
  const std::string_view foreign = OwnTypes(options.target)[0] == Fp8 ? "fp8_fnuz" : "fp8";
  for (const auto& [line, repack] :
       {std::pair(fmt::format("-t {} -transB true -g 2 -m 70 -n 72 -k 77", foreign), Repack::Widen),
        {fmt::format("-t {} -transA true -g 2 -m 70 -n 72 -k 40 --b_strides 0,72,1", foreign),
         Repack::Widen},
        {fmt::format("conv{} -n 2 -c 20 -k 24 -H 5 -W 6 -p 1 -q 1", foreign), Repack::Widen},
        {"-t i8 -transA true -g 2 -m 70 -n 72 -k 137", Repack::Channels}}) {
    const Problem problem = ParseLine(line).at(0);
    const std::vector<Tuning> space = Planner(problem, options).Space();
    const auto found = std::ranges::find(space, repack, &Tuning::repack);
    ASSERT_NE(found, space.end()) << line;
    PlanOptions tuned = options;
    tuned.tuning = *found;
    ExpectPlanVerifies(handle(), problem, tuned);
  }
}

TEST_P(EightBits, RandomProblemsAndParameters) {
  std::mt19937 random = SeededRandom(8);
  for (const PlanOptions& options : EachTarget()) {
    for (int round = 0; round < Rounds(Is(Backend::Cuda) ? 16 : 5);) {
      Problem problem = RandomProblemWithin(Is(Backend::Cuda) ? 1e8 : 2e5, random);
      if (problem.OperandType() != I8) continue;
      ToFloat8(problem, OwnTypes(options.target), random);
      ExpectRandomPlanVerifies(handle(), problem, options, random);
      ++round;
    }
  }
}

}  // namespace
}  // namespace kiln::test
