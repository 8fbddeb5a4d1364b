#include "conformance/device_test.hpp"
#include "malloc_counter.hpp"
#include "placed.hpp"

namespace kiln::test {
namespace {

TEST(Allocation, ExecutingAPlanNeedsNone) {
  using enum Operand;
  const Sandbox sandbox;
  const Handle handle(sandbox.MakeSettings());
  const Tensor one = Tensor::Packed(DataType::F32, {1, 1, 1});
  const GraphPlan plan(handle, {{{1, one}, {2, one}},
                                {{3, one}},
                                {{4, 1e-5}},
                                {{NodeKind::Gemm, "gemm", {{A, 1}, {B, 1}, {C, 3}}},
                                 {NodeKind::BatchNormTraining,
                                  "norm",
                                  {{X, 3}, {Scale, 1}, {Bias, 1}, {Epsilon, 4}, {Y, 2}}}}});
  const Operation gemm(handle, Problem{Gemm{one, one, one}}, {.is_non_blocking = true});
  const Operation softmax(handle, SoftmaxForward{one, one});
  const Placed x(handle, one, {3});
  const Placed y(handle, one);
  const Placed workspace = Scratch(handle, plan.GetWorkspaceSize());
  const auto count_allocations = [&] {
    const long before = bench::malloc_count;
    gemm.Execute({{A, x}, {B, x}, {C, y}});
    softmax.Execute({{X, x}, {Y, y}});
    plan.Execute({{1, x}, {2, y}}, workspace);
    return bench::malloc_count - before;
  };
  ASSERT_TRUE(Eventually([&] { return gemm.IsSettled(); }));
  EXPECT_GT(count_allocations(), 0) << "the host makes its work-items' stacks at the first launch";
  EXPECT_EQ(count_allocations(), 0);
  EXPECT_THAT(y.Read(), ElementsAre(3));
}

}  // namespace
}  // namespace kiln::test
