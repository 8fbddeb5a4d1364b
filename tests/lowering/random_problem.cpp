#include "random_problem.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace kiln::test {
namespace {

constexpr double kMostFlops = 8e6;

// The standard's distributions differ among libraries, so this has its own.
class Generator {
 public:
  explicit Generator(std::mt19937& random) : random_(random) {}

  Problem Next() {
    using enum DataType;
    operand_ = OneOf({F32, F32, F16, F16, F16, Bf16, Bf16, I8});
    result_ = operand_ == I8 || OneIn(5) ? AccumulatorOf(operand_) : operand_;
    has_views_ = OneIn(4);
    Problem problem;
    if (OneIn(4)) {
      problem.operation = MakeGemm();
    } else {
      problem.operation = MakeConvolution();
    }
    if (problem.ResultIndex() != 0 && OneIn(2)) problem.epilogue = MakeEpilogue();
    problem.allows_tf32 = operand_ == F32 && OneIn(3);
    problem.is_deterministic = OneIn(4);
    return problem;
  }

 private:
  std::int64_t Between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(random_()) % (most - least + 1);
  }
  bool OneIn(int count) { return Between(1, count) == 1; }
  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Between(0, std::ssize(choices) - 1)];
  }

  std::int64_t Channels() {
    switch (Between(0, 7)) {
      case 0:
        return Between(1, 4);
      case 1:
      case 2:
        return Between(5, 40);
      case 3:
        return OneOf({129, 136, 144, 160, 200, 272});  // Past a tile of 128.
      default:
        return OneOf({8, 16, 16, 24, 32, 32, 48, 64});
    }
  }

  /// If the problem has views, this may be a slice of a larger tensor, or start at an odd address.
  Tensor MakeTensor(bool is_result, const std::vector<std::int64_t>& dims,
                    const std::vector<int>& order) {
    std::vector<std::int64_t> whole = dims;
    const bool is_slice = has_views_ && !OneIn(3);
    for (std::int64_t& extent : whole) extent += is_slice ? OneOf({0, 0, 1, 3, 8}) : 0;
    Tensor tensor = Tensor::Packed(is_result ? result_ : operand_, whole, order);
    tensor.dims = dims;
    if (is_slice && OneIn(5)) {
      for (std::int64_t& stride : tensor.strides) stride *= 2;
    }
    if (has_views_ && OneIn(3)) tensor.alignment_bytes = BytesOf(tensor.type) * OneOf({1, 2});
    return tensor;
  }

  Gemm MakeGemm() {
    const std::int64_t batch = OneIn(3) ? Between(2, 4) : 1;
    const std::int64_t m = Channels();
    const std::int64_t n = Channels();
    const std::int64_t k = OneIn(6) ? 8 * Between(60, 140) : Channels();
    const auto order = [&](int transposed_one_in) {
      return OneIn(transposed_one_in) ? std::vector{0, 2, 1} : std::vector{0, 1, 2};
    };
    Gemm gemm{MakeTensor(false, {batch, m, k}, order(2)),
              MakeTensor(false, {batch, k, n}, order(2)),
              MakeTensor(true, {batch, m, n}, order(6))};
    if (batch > 1 && OneIn(4)) gemm.b.strides[0] = 0;  // One B for the whole batch.
    return gemm;
  }

  ConvolutionAxis MakeAxis(std::int64_t filter) {
    ConvolutionAxis axis{.stride = OneOf({1, 1, 1, 2, 2, 3}), .dilation = OneOf({1, 1, 1, 2, 3})};
    axis.pad_before = OneOf<std::int64_t>({0, filter / 2, filter / 2, Between(0, 3)});
    axis.pad_after = OneIn(4) ? Between(0, 3) : axis.pad_before;
    return axis;
  }

  std::vector<int> MakeOrder(std::size_t rank, bool is_channels_last) {
    std::vector<int> order(rank);
    std::iota(order.begin(), order.end(), 0);
    if (is_channels_last) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    if (!OneIn(16)) return order;
    for (int i = 1; i < std::ssize(order); ++i) std::swap(order[i], order[Between(0, i)]);
    return order;
  }

  Convolution MakeConvolution() {
    using enum Direction;
    Convolution result;
    if (operand_ != DataType::I8)
      result.direction = OneOf({Forward, BackwardData, BackwardWeights});
    std::vector<std::int64_t> w = {Channels(), Channels()};
    if (OneIn(7)) {
      result.groups = Channels();
      w = {OneOf({1, 1, 2}), 1};  // Depthwise.
    } else if (OneIn(5)) {
      result.groups = Between(2, 4);
    }
    w[0] *= result.groups;
    std::vector<std::int64_t> x = {Between(1, 4), w[1] * result.groups};
    std::vector<std::int64_t> y = {x[0], w[0]};

    const int axis_count = OneOf({1, 2, 2, 2, 3});
    const bool is_pointwise = OneIn(6);
    for (int i = 0; i < axis_count; ++i) {
      w.push_back(is_pointwise ? 1 : OneOf({1, 2, 3, 3, 3, axis_count == 3 ? 2 : 5}));
      const ConvolutionAxis axis = is_pointwise ? ConvolutionAxis() : MakeAxis(w.back());
      x.push_back(Between(1, std::array{150, 16, 7}[axis_count - 1]));
      while (axis.OutputExtent(x.back(), w.back()) < 1) x.back() += 2;
      y.push_back(axis.OutputExtent(x.back(), w.back()));
      result.axes.push_back(axis);
    }

    const bool is_mixed = OneIn(5);
    const bool is_channels_last = !OneIn(3);
    const auto make = [&](const std::vector<std::int64_t>& dims, Direction written_by) {
      return MakeTensor(result.direction == written_by, dims,
                        MakeOrder(dims.size(), is_mixed ? OneIn(2) : is_channels_last));
    };
    result.w = make(w, BackwardWeights);
    result.x = make(x, BackwardData);
    result.y = make(y, Forward);
    return result;
  }

  Epilogue MakeEpilogue() {
    using enum ActivationMode;
    const Activation activation = result_ == DataType::I32
                                      ? Activation{OneOf({Identity, Relu})}
                                      : OneOf<Activation>({{Identity},
                                                           {Logistic},
                                                           {Tanh, 0.7F, 1.5F},
                                                           {Relu},
                                                           {Relu},
                                                           {SoftRelu},
                                                           {Abs},
                                                           {Power, 0.3F, 0.8F, 1.5F},
                                                           {ClippedRelu, 0.6F},
                                                           {LeakyRelu, 0.1F},
                                                           {Elu, 0.9F},
                                                           {Clamp, -0.4F, 0.7F}});
    return {OneIn(2), OneIn(2), activation};
  }

  std::mt19937& random_;
  DataType operand_ = DataType::F32;
  DataType result_ = DataType::F32;
  bool has_views_ = false;
};

}  // namespace

Problem RandomProblem(std::mt19937& random) {
  while (true) {
    Problem problem = Generator(random).Next();
    if (problem.FlopCount() <= kMostFlops) return problem;
  }
}

}  // namespace kiln::test
