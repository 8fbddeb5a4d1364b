#include "verified_test.hpp"

#include <numeric>
#include <random>

namespace kiln::test {
namespace {

class Reductions : public VerifiedTest {
 protected:
  using enum DataType;
  using enum Operand;
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();
};
KILN_ON_EVERY_DEVICE(Reductions);

TEST_P(Reductions, SoftmaxTakesAnySizeAndLargeAndMaskedInputsWithTwoPrograms) {
  for (const Dims& dims :
       {Dims{33, 16}, {2, 3, 197}, {2, 4096}, {1, 2500}, {1, 33000}, {1, 66000}}) {
    const Tensor x = Tensor::Packed(Bf16, dims);
    ExpectRight(SoftmaxForward{x, x});
    ExpectRight(SoftmaxBackward{x, x, x});
  }
  const Tensor tensor = Tensor::Packed(Bf16, {2, 64});
  Values x(128, -kInfinity);
  x[62] = x[63] = 0x1p100;
  const Placed data(handle(), tensor, x);
  Run(SoftmaxForward{tensor, tensor}, {{X, data}, {Y, data}});
  const Values y = data.Read();
  EXPECT_THAT(std::span(y).first(62), Each(0));
  EXPECT_THAT(std::span(y).subspan(62, 2), Each(0.5));
  EXPECT_THAT(std::span(y).last(64), Each(testing::IsNan()));
  EXPECT_EQ(Compiles(), 2);
}

TEST_P(Reductions, TakeRowsThatStartAnywhereInAVector) {
  // For part of a wave, for a large workgroup and more than its registers, and split.
  for (const Dims& dims : {Dims{72, 17}, {8, 197}, {4, 16390}, {4, 32770}}) {
    const Tensor x = Tensor::Packed(F32, dims);
    const Tensor row = Tensor::Packed(F16, {dims[1]});
    ExpectRight(SoftmaxForward{x, x});
    ExpectRight(NormForward{{}, x, Tensor::Packed(Bf16, dims), row, row, 1e-5, true});
  }
  const Tensor padded{F16, {5, 20}, {21, 1}};
  ExpectRight(SoftmaxForward{padded, padded});
  for (const ReduceMode mode : {ReduceMode::Mean, ReduceMode::Max}) {
    ExpectRight(ReduceForward{mode, Tensor::Packed(F16, {3, 56, 7, 7}),
                              Tensor::Packed(F16, {3, 56, 1, 1})});
  }
}

TEST_P(Reductions, LogSoftmaxGoesAcrossRowsThatAreSideBySide) {
  for (const Dims& dims : {Dims{2, 5, 3, 4}, {3, 21, 7}, {1, 700, 40}}) {
    const Tensor x = Tensor::Packed(F32, dims);
    ExpectRight(SoftmaxForward{x, x, {1}, true, {"0.5 * acc"}});
    ExpectRight(SoftmaxBackward{x, x, x, {1}, true});
  }
}

TEST_P(Reductions, SumAndMeanOverRandomDimsInRandomOrders) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 60; ++round) {
    Dims dims(1 + random() % 6);
    std::ranges::generate(dims, [&] { return std::array{1, 2, 3, 4, 8}[random() % 5]; });
    if (dims.size() < 4) dims[random() % dims.size()] *= 1 + static_cast<int>(random() % 400);
    Dims kept = dims;
    for (std::int64_t& extent : kept) extent = random() % 2 == 0 ? 1 : extent;
    std::vector<int> order(dims.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    const Tensor x = Tensor::Packed(F32, dims, order);
    const Tensor y = Tensor::Packed(F32, kept, order);
    const ReduceMode mode = round % 2 == 0 ? ReduceMode::Sum : ReduceMode::Mean;
    ExpectRight(ReduceForward{mode, x, y});
    ExpectRight(ReduceBackward{mode, x, y, x});
  }
}

TEST_P(Reductions, MaxKeepsNansAndItsTiesShareTheGradient) {
  for (const Dims& dims : {Dims{3, 5, 7}, {2, 3, 800}, {9, 2, 4800}}) {
    const Tensor x = Tensor::Packed(Bf16, dims);
    const Tensor y = Tensor::Packed(Bf16, {1, dims[1], 1});
    ExpectRight(ReduceForward{ReduceMode::Max, x, y});
    ExpectRight(ReduceBackward{ReduceMode::Max, x, y, x});
  }
  const Tensor four = Tensor::Packed(Bf16, {4});
  const Tensor one = Tensor::Packed(Bf16, {1});
  const Placed x(handle(), four, {2, -1, 2, 0});
  const Placed dy(handle(), one, {3});
  Run(ReduceBackward{ReduceMode::Max, four, one, four}, {{X, x}, {Dy, dy}, {Dx, x}});
  EXPECT_THAT(x.Read(), ElementsAre(1.5, 0, 1.5, 0));

  const Tensor none = Tensor::Packed(Bf16, {2, 0});
  const Placed y(handle(), Tensor::Packed(Bf16, {2}));
  Run(ReduceForward{ReduceMode::Max, none, Tensor::Packed(Bf16, {2, 1})}, {{Y, y}});
  EXPECT_THAT(y.Read(), Each(-kInfinity));
}

}  // namespace
}  // namespace kiln::test
