#include "checks.hpp"
#include "ops/definition.hpp"
#include "verified_test.hpp"

namespace kiln::test {
namespace {

class BatchNorm : public VerifiedTest {
 protected:
  void ExpectMatches(const NormCase& test) const {
    ExpectBatchNormMatches(handle(), Reference(), test);
  }
};
KILN_ON_EVERY_DEVICE(BatchNorm);

TEST_P(BatchNorm, EachRankLayoutAndSizeSharesThreePrograms) {
  for (const Dims& dims : {Dims{3, 8, 16},
                           {2, 5, 3, 7},
                           {16, 8, 3, 3},
                           {2, 16, 2, 3, 4},
                           {1, 3, 1, 1},
                           {5, 1, 9, 8},
                           {2, 8, 37, 40}}) {
    ExpectMatches({Tensor::Packed(DataType::F16, dims)});
    ExpectMatches({Tensor::ChannelsLast(DataType::F16, dims)});
  }
  EXPECT_EQ(handle().GetStatistics().compiles, 3);
}

TEST_P(BatchNorm, ChannelsSpanSeveralTilesAndSmallTrainingIsOneLaunch) {
  for (const std::int64_t channels : {33, 132})
    ExpectMatches({Tensor::ChannelsLast(DataType::F32, {2, channels, 3, 3})});

  // One launch needs no workspace.
  const auto workspace_for = [&](const Tensor& x) {
    ExpectMatches({x});
    return Operation(handle(), BatchNormTraining{x, x}).GetWorkspaceSize();
  };
  constexpr DataType kType = DataType::F32;
  EXPECT_EQ(workspace_for(Tensor::Packed(kType, {4, 2, 64, 64})), 0);
  EXPECT_GT(workspace_for(Tensor::Packed(kType, {4, 2, 64, 65})), 0);
  EXPECT_EQ(workspace_for(Tensor::ChannelsLast(kType, {4, 8, 32, 32})), 0);
  EXPECT_GT(workspace_for(Tensor::ChannelsLast(kType, {4, 8, 32, 33})), 0);
  EXPECT_EQ(workspace_for(Tensor::Packed(kType, {167, 4, 7, 7})), 0);
  EXPECT_GT(workspace_for(Tensor::Packed(kType, {168, 4, 7, 7})), 0);
  EXPECT_EQ(workspace_for(Tensor::Packed(kType, {300, 3, 3, 6})), 0);
  // With many channels, each may take several rounds of loads.
  const Tensor many = Tensor::Packed(kType, {170, 128, 7, 7});
  EXPECT_EQ(Operation(handle(), BatchNormTraining{many, many}).GetWorkspaceSize(), 0);
  if (!IsSimulated()) ExpectMatches({many});
  const Tensor large = Tensor::ChannelsLast(kType, {64, 2048, 7, 7});
  EXPECT_GT(Operation(handle(), BatchNormTraining{large, large}).GetWorkspaceSize(), 0);
}

TEST_P(BatchNorm, TakesParametersOf16Bits) {
  using enum Operand;
  const auto in_bf16 = [](const OperationDescription& description) {
    NamedOperation named = ToNamed(description);
    const bool has_variance = named.tensors.contains(Variance);
    for (auto& [operand, tensor] : named.tensors) {
      if (operand != InverseDeviation && (operand != Mean || has_variance))
        tensor.type = DataType::Bf16;
    }
    return named;
  };
  // The first trains in one launch.
  for (const Dims& dims : {Dims{3, 5, 4, 4}, {3, 2, 51, 55}}) {
    const Tensor x = Tensor::Packed(DataType::Bf16, dims);
    ExpectRight(in_bf16(BatchNormInference{x, x}));
    ExpectRight(in_bf16(BatchNormInference{x, x, {}, std::nullopt}));
    ExpectRight(in_bf16(BatchNormTraining{x, x, {}, 1e-5, 0.25}));
    ExpectRight(in_bf16(BatchNormBackward{x, x, x}));
    ExpectRight(in_bf16(BatchNormBackward{x, x, x, {}, 1e-5}));
  }
  const Tensor x = Tensor::Packed(DataType::Bf16, {2, 3, 4});
  NamedOperation mixed = in_bf16(BatchNormInference{x, x});
  mixed.tensors.at(Bias).type = DataType::F32;
  EXPECT_FAILS(Operation(handle(), mixed), kUnsupported, "Bias must be bf16");
}

TEST_P(BatchNorm, FusesAnActivation) {
  const Tensor x = Tensor::ChannelsLast(DataType::Bf16, {4, 8, 5, 5});
  const Tensor y = Tensor::ChannelsLast(DataType::F32, x.dims);
  ExpectMatches({x, x, {ActivationMode::Relu}});
  ExpectMatches({x, y, {ActivationMode::Clamp, -0.5F, 1}});
}

TEST_P(BatchNorm, StaysAccurateWhenTheMeanIsAThousandDeviations) {
  // An f32 mean of 1,000 is itself good to only 3e-5.
  const Dims dims{8, 4, 24, 24};
  for (const Tensor& x :
       {Tensor::Packed(DataType::F32, dims), Tensor::ChannelsLast(DataType::F32, dims)}) {
    ExpectMatches({.x = x, .mean = 1000, .tolerance = 2e-4});
  }
}

TEST_P(BatchNorm, StaysAccurateWhenTheFirstElementIsFarFromTheRest) {
  if (IsSimulated()) GTEST_SKIP() << "it is too large";
  ExpectMatches({.x = Tensor::Packed(DataType::F32, {32, 8, 64, 64}),
                 .mean = 1000,
                 .tolerance = 2e-4,
                 .first = 0});
}

TEST_P(BatchNorm, TakesSlicesAndUnalignedTensors) {
  constexpr DataType kType = DataType::F32;
  const Dims dims{3, 4, 2, 4};
  const Tensor first = Tensor::Packed(kType, dims);
  ExpectMatches({{kType, dims, {96, 1, 48, 12}}, Tensor::ChannelsLast(kType, dims)});
  ExpectMatches({{kType, dims, {80, 8, 4, 1}}, first});
  ExpectMatches({{kType, dims, first.strides, 4}, first});
  ExpectMatches({first, Tensor::ChannelsLast(kType, dims)});
  const Tensor cropped{kType, dims, {120, 30, 6, 1}};
  EXPECT_FAILS(Operation(handle(), BatchNormInference{cropped, first}), kUnsupported, "cropped");
}

TEST_P(BatchNorm, TakesItsScalarsAtExecution) {
  using enum Operand;
  const Tensor tensor = Tensor::Packed(DataType::F32, {2, 1, 1});
  const Tensor one = Tensor::Packed(DataType::F32, {1});
  const Operation training(handle(), BatchNormTraining{tensor, tensor, {}, 1e-5, 0.1, false});
  const Placed x(handle(), tensor, {1, 7});
  const Placed scale(handle(), one, {5});
  const Placed zero(handle(), one, {0});
  const Placed mean(handle(), one);
  const Placed variance(handle(), one);
  const Placed workspace = Scratch(handle(), training.GetWorkspaceSize());
  std::vector<Binding> bindings{{X, x},
                                {Y, x},
                                {Scale, scale},
                                {Bias, zero},
                                {RunningMean, zero},
                                {RunningVariance, zero},
                                {NextRunningMean, mean},
                                {NextRunningVariance, variance},
                                {Workspace, workspace},
                                {Momentum, 0.5},
                                {Epsilon, 16.0F}};
  training.Execute(bindings);
  ExpectClose("y", x.Read(), {-3, 3}, DataType::F32);
  EXPECT_THAT(mean.Read(), ElementsAre(2));
  EXPECT_THAT(variance.Read(), ElementsAre(9));
  bindings.back().value = &bindings;
  EXPECT_FAILS(training.Execute(bindings), kInvalid, "Epsilon takes a number");
  bindings.back().value = -1.0;
  EXPECT_FAILS(training.Execute(bindings), kInvalid, "epsilon is -1");
}

TEST_P(BatchNorm, EmptyBatchKeepsTheStatisticsAndHasGradientsOfZero) {
  using enum Operand;
  const Tensor empty = Tensor::Packed(DataType::F32, {0, 2, 3});
  const Tensor vector = Tensor::Packed(DataType::F32, {2});
  const Placed ones(handle(), vector, {1, 1});
  const Placed first(handle(), vector, {7, 7});
  const Placed second(handle(), vector, {7, 7});
  Operation(handle(), BatchNormTraining{empty, empty})
      .Execute({{Scale, ones}, {Bias, ones}, {Mean, first}, {InverseDeviation, second}});
  EXPECT_THAT(first.Read(), Each(7));
  const Operation running(handle(), BatchNormTraining{empty, empty, {}, 1e-5, 0.5, false});
  running.Execute({{Scale, ones},
                   {Bias, ones},
                   {RunningMean, ones},
                   {RunningVariance, ones},
                   {NextRunningMean, first},
                   {NextRunningVariance, second}});
  EXPECT_THAT(first.Read(), Each(1));
  EXPECT_THAT(second.Read(), Each(1));
  Operation(handle(), BatchNormBackward{empty, empty, empty, {}, 1e-5})
      .Execute({{Scale, ones}, {Dscale, first}, {Dbias, second}});
  EXPECT_THAT(first.Read(), Each(0));
  EXPECT_THAT(second.Read(), Each(0));
}

}  // namespace
}  // namespace kiln::test
