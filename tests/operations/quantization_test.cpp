// Block scales, zero points and amax, on numbers that are worked out here.

#include "conformance/device_test.hpp"
#include "placed.hpp"

#include <cmath>

namespace kiln::test {
namespace {

class QuantizedOperations : public DeviceTest {
 protected:
  using enum DataType;
  using enum Operand;

  /// The values of each tensor after a run. Those that are not given are results.
  std::map<Operand, Values> Run(const NamedOperation& named,
                                std::map<Operand, Values> values) const {
    const Operation operation(handle(), named);
    const Placed workspace = Scratch(handle(), operation.GetWorkspaceSize());
    std::map<Operand, Placed> tensors;
    std::vector<Binding> bindings{{Workspace, workspace}};
    for (const auto& [operand, tensor] : named.tensors) {
      bindings.push_back(
          {operand, tensors.try_emplace(operand, handle(), tensor, values[operand]).first->second});
    }
    operation.Execute(bindings);
    for (const auto& [operand, tensor] : tensors) values[operand] = tensor.Read();
    return values;
  }

  static Tensor Matrix(DataType type, std::int64_t rows, std::int64_t columns) {
    return Tensor::Packed(type, {1, rows, columns});
  }

  const Tensor one_float = Tensor::Packed(F32, {1});
};
KILN_ON_EVERY_DEVICE(QuantizedOperations);

TEST_P(QuantizedOperations, EachBlockOfKHasItsOwnScales) {
  const NamedOperation gemm{"gemm",
                            {{A, Matrix(Fp8, 2, 40)},
                             {B, Matrix(Fp8, 40, 1)},
                             {C, Matrix(F32, 2, 1)},
                             {AScale, Matrix(F32, 2, 2)},
                             {BScale, Matrix(E8M0, 2, 1)}}};
  const auto results = Run(
      gemm, {{A, Values(80, 1)}, {B, Values(40, 3)}, {AScale, {1, 10, -2, 0}}, {BScale, {0.5, 4}}});
  EXPECT_THAT(results.at(C), ElementsAre(32 * 3 * 0.5 + 8 * 3 * 10 * 4, 32 * 3 * -2 * 0.5));
}

TEST_P(QuantizedOperations, E8M0ReachesItsExtremesAndHasANan) {
  const NamedOperation gemm{"gemm",
                            {{A, Matrix(Fp8, 3, 32)},
                             {B, Matrix(Fp8, 32, 1)},
                             {C, Matrix(F32, 3, 1)},
                             {AScale, Matrix(E8M0, 3, 1)}}};
  Values a(96, 1);
  std::fill_n(a.begin(), 32, 0x1p-6);
  EXPECT_THAT(Run(gemm, {{A, a}, {B, Values(32, 1)}, {AScale, {0x1p127, 0x1p-127, NAN}}}).at(C),
              ElementsAre(0x1p126, 0x1p-122, testing::IsNan()));
}

// The example of ONNX's MatMulInteger, with 128 taken off each number and zero point.
TEST_P(QuantizedOperations, ZeroPointsAreTakenOffTheOperands) {
  const auto less_128 = [](Values values) {
    for (double& value : values) value -= 128;
    return values;
  };
  const NamedOperation gemm{"gemm",
                            {{A, Matrix(I8, 4, 3)},
                             {B, Matrix(I8, 3, 2)},
                             {C, Matrix(I32, 4, 2)},
                             {AZeroPoint, Matrix(I8, 1, 1)},
                             {BZeroPoint, Matrix(I8, 1, 1)}}};
  const auto results = Run(gemm, {{A, less_128({11, 7, 3, 10, 6, 2, 9, 5, 1, 8, 4, 0})},
                                  {B, less_128({1, 4, 2, 5, 3, 6})},
                                  {AZeroPoint, less_128({12})},
                                  {BZeroPoint, less_128({0})}});
  EXPECT_THAT(results.at(C), ElementsAre(-38, -83, -44, -98, -50, -113, -56, -128));
}

TEST_P(QuantizedOperations, PaddingIsTheZeroPoint) {
  const NamedOperation convolution{.name = "convolution_forward",
                                   .tensors = {{X, Matrix(I8, 1, 3)},
                                               {W, Matrix(I8, 1, 3)},
                                               {Y, Matrix(I32, 1, 3)},
                                               {XZeroPoint, Matrix(I8, 1, 1)}},
                                   .axes = {{1, 1, 1, 1}}};
  EXPECT_THAT(Run(convolution, {{X, {11, 12, 13}}, {W, {100, 10, 1}}, {XZeroPoint, {10}}}).at(Y),
              ElementsAre(12, 123, 230));
}

TEST_P(QuantizedOperations, AmaxIsOfItsArgumentAndStartsAfresh) {
  const auto run = [&](const Values& a) {
    const auto m = std::ssize(a);
    return Run({.name = "gemm",
                .tensors = {{A, Matrix(F32, m, 1)},
                            {B, Matrix(F32, 1, 1)},
                            {C, Matrix(Fp8, m, 1)},
                            {Amax, one_float}},
                .expression = "amax(acc) * 2"},
               {{A, a}, {B, {1}}, {Amax, {1e9}}});
  };
  const auto results = run({3, -1000, 0.25});
  EXPECT_THAT(results.at(C), ElementsAre(6, -448, 0.5));
  EXPECT_THAT(results.at(Amax), ElementsAre(1000));
  EXPECT_THAT(run({INFINITY, NAN}).at(Amax), ElementsAre(testing::IsNan()));
  EXPECT_THAT(run({}).at(Amax), ElementsAre(0));
}

TEST_P(QuantizedOperations, GraphFusesAConsumerIntoAScaledGemmWithAmax) {
  const std::map<Uid, Tensor> tensors{{1, Matrix(Fp8, 2, 64)},
                                      {2, Matrix(Fp8, 64, 1)},
                                      {3, Matrix(F32, 2, 2)},
                                      {4, one_float},
                                      {5, Matrix(Fp8, 2, 1)}};
  const GraphPlan plan(handle(),
                       {tensors,
                        {{6, Matrix(F32, 2, 1)}},
                        {},
                        {{NodeKind::Gemm,
                          "gemm",
                          {{A, 1}, {B, 2}, {AScale, 3}, {Amax, 4}, {C, 6}},
                          {},
                          {},
                          "amax(acc)"},
                         {NodeKind::Pointwise, "scale", {{X, 6}, {Y, 5}}, {}, {}, "x / 32"}}});
  EXPECT_THAT(plan.GetSteps(), ElementsAre("gemm + scale"));

  const Placed a(handle(), tensors.at(1), Values(128, 1));
  const Placed b(handle(), tensors.at(2), Values(64, 1));
  const Placed scales(handle(), tensors.at(3), {1, 2, -3, -4});
  const Placed amax(handle(), one_float);
  const Placed y(handle(), tensors.at(5));
  const Placed workspace = Scratch(handle(), plan.GetWorkspaceSize());
  plan.Execute({{1, a}, {2, b}, {3, scales}, {4, amax}, {5, y}}, workspace);
  EXPECT_THAT(y.Read(), ElementsAre(3, -7));
  EXPECT_THAT(amax.Read(), ElementsAre(7 * 32));
}

}  // namespace
}  // namespace kiln::test
