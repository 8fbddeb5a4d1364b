#include "verified_test.hpp"

#include <random>

namespace kiln::test {
namespace {

class Pools : public VerifiedTest {
 protected:
  /// Over windows, strides, dilations, padding and rounding, for one to three axes.
  void ExpectRandomOnesRight(std::span<const PoolingMode> modes, DataType type) const {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
    const auto from = [&](std::int64_t least, std::int64_t most) {
      return least + static_cast<std::int64_t>(random()) % (most - least + 1);
    };
    for (int round = 0; round < 24; ++round) {
      Pooling pooling{modes[round / 2 % modes.size()]};
      Dims input{from(1, 2), std::array{3, 8, 11, 16}[from(0, 3)]};
      Dims output = input;
      for (std::int64_t left = from(1, 3); left > 0; --left) {
        const std::int64_t window = pooling.window.emplace_back(from(1, left == 1 ? 5 : 2));
        ConvolutionAxis axis{from(1, 3), from(1, 2), from(0, window / 2), from(0, window / 2)};
        pooling.axes.push_back(axis);
        input.push_back(axis.dilation * (window - 1) + from(4, 6));
        const std::int64_t down = axis.OutputExtent(input.back(), window);
        axis.pad_after += axis.stride - 1;
        const bool rounds_up = from(0, 1) == 1 && down * axis.stride < input.back();
        output.push_back(rounds_up ? axis.OutputExtent(input.back(), window) : down);
      }
      const auto in_layout = [&](const Dims& dims) {
        return round % 2 == 0 ? Tensor::Packed(type, dims) : Tensor::ChannelsLast(type, dims);
      };
      const Tensor x = in_layout(input);
      ExpectRight(PoolingForward{pooling, x, in_layout(output)});
      ExpectRight(PoolingBackward{pooling, x, in_layout(output), x});
    }
  }

  /// Those that have kernels of their own.
  void ExpectSquareOnesRight(PoolingMode mode, DataType type) const {
    for (const std::int64_t side : {2, 3}) {
      for (const ConvolutionAxis& axis :
           {ConvolutionAxis{2, 1, side - 1, 0}, {1, 1, 1, side - 1}}) {
        const Pooling pooling{mode, {side, side}, {axis, axis}};
        // The width is rounded up, so that the last window overhangs.
        const Dims input{2, 16, side, 8};
        const Dims output{2, 16, axis.OutputExtent(side, side),
                          axis.OutputExtent(7 + axis.stride, side)};
        for (const std::vector<int>& order : {std::vector{0, 1, 2, 3}, {0, 2, 3, 1}}) {
          const Tensor x = Tensor::Packed(type, input, order);
          ExpectRight(PoolingForward{pooling, x, Tensor::Packed(type, output, order)});
          ExpectRight(PoolingBackward{pooling, x, Tensor::Packed(type, output, order), x});
        }
      }
    }
    for (const std::int64_t stride : {1, 2}) {
      const Pooling pooling{mode, {3, 3}, {{2, 1, 1, 1}, {stride, 1, 1, 1}}};
      const Tensor x = Tensor::Packed(type, {2, 3, 5, 16 * stride});
      const Tensor y = Tensor::Packed(type, {2, 3, 3, 16});
      ExpectRight(PoolingForward{pooling, x, y});
      ExpectRight(PoolingBackward{pooling, x, y, x});
    }
  }
};
KILN_ON_EVERY_DEVICE(Pools);

TEST_P(Pools, MaxHasThreeProgramsInEachLayout) {
  ExpectRandomOnesRight(std::array{PoolingMode::Max}, DataType::Bf16);
  ExpectSquareOnesRight(PoolingMode::Max, DataType::Bf16);
  ExpectRight(PoolingForward{{PoolingMode::Max, {2, 2}},
                             Tensor::Packed(DataType::Bf16, {2, 8, 2, 2}),
                             Tensor::Packed(DataType::Bf16, {2, 8, 1, 1})});
  EXPECT_EQ(Compiles(), 6);
}

TEST_P(Pools, AveragesHaveTwoProgramsInEachLayout) {
  ExpectRandomOnesRight(std::array{PoolingMode::Average, PoolingMode::AverageWithPadding},
                        DataType::F32);
  for (const PoolingMode mode : {PoolingMode::Average, PoolingMode::AverageWithPadding})
    ExpectSquareOnesRight(mode, DataType::F32);
  EXPECT_EQ(Compiles(), 4);
}

TEST_P(Pools, MaxFindsItsTapsInXWhateverTheLayoutOfDx) {
  const Tensor dx = Tensor::Packed(DataType::F32, {2, 8, 6, 8});
  const Tensor x = Tensor::ChannelsLast(DataType::F32, dx.dims);
  const Tensor dy = Tensor::Packed(DataType::F32, {2, 8, 3, 4});
  for (const Pooling& pooling : {Pooling{PoolingMode::Max, {2, 2}, {{2}, {2}}},
                                 {PoolingMode::Max, {3, 3}, {{2, 1, 0, 1}, {2, 1, 0, 1}}},
                                 {PoolingMode::Max, {3, 3}, {{2, 1, 1, 1}, {2, 1, 1, 1}}}}) {
    ExpectRight(PoolingBackward{pooling, x, dy, dx});
    ExpectRight(PoolingBackward{pooling, dx, dy, x});
  }
}

TEST_P(Pools, TakeAnEpilogueWhetherGlobalOrNot) {
  const Tensor x = Tensor::ChannelsLast(DataType::F16, {2, 24, 7, 7});
  const Expression epilogue{"relu(acc + bias)",
                            {{Operand::Bias, Tensor::Packed(DataType::F32, {1, 24, 1, 1})}}};
  ExpectRight(PoolingForward{
      {PoolingMode::Average}, x, Tensor::ChannelsLast(DataType::F16, {2, 24, 1, 1}), epilogue});
  ExpectRight(PoolingForward{
      {PoolingMode::Max, {2, 3}}, x, Tensor::Packed(DataType::F32, {2, 24, 6, 5}), epilogue});
}

}  // namespace
}  // namespace kiln::test
