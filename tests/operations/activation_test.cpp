#include "checks.hpp"
#include "conformance/device_test.hpp"

#include <cmath>

namespace kiln::test {
namespace {

class Activations : public DeviceTest {
 protected:
  void ExpectMatches(const Tensor& x, const Tensor& result,
                     const Activation& activation = {ActivationMode::LeakyRelu, 0.25F}) const {
    ExpectActivationMatches(handle(), Reference(), x, result, activation);
  }
};
KILN_ON_EVERY_DEVICE(Activations);

TEST_P(Activations, EveryModeForwardAndBackward) {
  const Tensor x = Tensor::Packed(DataType::F32, {3, 5, 67});
  for (const Activation& activation : EveryActivation()) ExpectMatches(x, x, activation);
}

TEST_P(Activations, TypesMayDiffer) {
  using enum DataType;
  for (const auto& [from, to] : {std::pair(Bf16, Bf16), {F16, F32}, {F32, F16}})
    ExpectMatches(Tensor::Packed(from, {2, 501}), Tensor::Packed(to, {2, 501}));
}

TEST_P(Activations, AnySizeLayoutOrAlignmentSharesAProgram) {
  constexpr DataType kType = DataType::F16;
  for (const Dims& dims : {Dims{}, {1}, {7}, {8}, {8192}, {8201}, {3, 0, 2}})
    ExpectMatches(Tensor::Packed(kType, dims), Tensor::Packed(kType, dims));
  const Dims dims{2, 3, 4, 5};
  const Tensor first = Tensor::Packed(kType, dims);
  const Tensor last = Tensor::ChannelsLast(kType, dims);
  const Tensor sliced{kType, dims, {400, 90, 17, 2}};
  const Tensor unaligned{kType, dims, first.strides, 2};
  for (const auto& [x, result] : {std::pair(last, last),
                                  {first, last},
                                  {sliced, first},
                                  {last, sliced},
                                  {unaligned, first},
                                  {first, unaligned}}) {
    ExpectMatches(x, result);
  }
  EXPECT_EQ(handle().GetStatistics().compiles, 2);
}

TEST_P(Activations, ExtremesSaturateAndNanStays) {
  using enum ActivationMode;
  const Tensor tensor = Tensor::Packed(DataType::F32, {3});
  const Placed x(handle(), tensor, {-1e30, 1e30, NAN});
  for (const auto& [activation, low, high] : {std::tuple(Activation{Logistic}, 0.0, 1.0),
                                              {{SoftRelu}, 0, 1e30},
                                              {{Relu}, 0, 1e30},
                                              {{Clamp, -1, 2}, -1, 2}}) {
    const Placed y(handle(), tensor);
    Operation(handle(), ActivationForward{tensor, tensor, activation})
        .Execute({{Operand::X, x}, {Operand::Y, y}});
    EXPECT_THAT(y.Read(), ElementsAre(low, static_cast<float>(high), testing::IsNan()));
  }
}

TEST_P(Activations, SumRepeatsADimOfOneAndWorksInPlace) {
  const Tensor whole = Tensor::Packed(DataType::F32, {2, 3});
  const Tensor column = Tensor::Packed(DataType::F32, {2, 1});
  const Placed a(handle(), whole, {1, 2, 3, 4, 5, 6});
  const Placed b(handle(), column, {10, -5});
  Operation(handle(), Add{whole, column, whole, {ActivationMode::Relu}})
      .Execute({{Operand::A, a}, {Operand::B, b}, {Operand::C, a}});
  EXPECT_THAT(a.Read(), ElementsAre(11, 12, 13, 0, 0, 1));
}

TEST(PointwiseAttributes, MapAsHipDnnExpects) {
  using Mode = PointwiseMode;
  using enum ActivationMode;
  for (const auto& [attributes, activation] :
       std::vector<std::pair<PointwiseAttributes, Activation>>{
           {{Mode::Identity}, {Identity}},
           {{Mode::Sigmoid}, {Logistic}},
           {{Mode::Tanh}, {Tanh, 1, 1}},
           {{Mode::Abs}, {Abs}},
           {{.mode = Mode::Softplus, .softplus_beta = 1}, {SoftRelu}},
           {{Mode::Elu}, {Elu, 1}},
           {{.mode = Mode::Elu, .elu_alpha = 2}, {Elu, 2}},
           {{Mode::Relu}, {Relu}},
           {{Mode::Relu, 0}, {Relu}},
           {{Mode::Relu, -1, 6}, {Clamp, -1, 6}},
           {{Mode::Relu, {}, 6}, {ClippedRelu, 6}},
           {{Mode::Relu, 0, {}, 0.5F}, {LeakyRelu, 0.5F}}}) {
    EXPECT_EQ(ToActivation(attributes), activation);
  }
}

TEST(PointwiseAttributes, NothingIsDropped) {
  using enum PointwiseMode;
  EXPECT_FAILS(ToActivation({Relu, 1}), kInvalid, "relu_lower_clip is 1");
  EXPECT_FAILS(ToActivation({Relu, {}, 6, 0.5F}), kInvalid, "slope and relu_upper_clip");
  EXPECT_FAILS(ToActivation({Relu, 1, {}, 0.5F}), kInvalid, "slope and relu_lower_clip");
  EXPECT_FAILS(ToActivation({Relu, 2, 1}), kInvalid, "below the lower clip");
  EXPECT_FAILS(ToActivation({Relu, {}, NAN}), kInvalid, "relu_upper_clip is not a number");
  EXPECT_FAILS(ToActivation({Tanh, {}, 6}), kInvalid, "relu_upper_clip is set");
  EXPECT_FAILS(ToActivation({.mode = Relu, .elu_alpha = 1}), kInvalid, "elu_alpha is set");
  EXPECT_FAILS(ToActivation({.mode = Softplus, .softplus_beta = 2}), kInvalid, "softplus_beta");
}

}  // namespace
}  // namespace kiln::test
