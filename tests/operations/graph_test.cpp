#include "conformance/device_test.hpp"
#include "ops/graph/nodes.hpp"
#include "placed.hpp"

#include <ranges>

namespace kiln::test {
namespace {

using Names = std::vector<std::string>;

class Graphs : public DeviceTest {
 protected:
  using enum Operand;
  using enum NodeKind;
  static constexpr Uid kX = 100, kW = 101, kBias = 102, kSkip = 103, kY = 104, kScale = 105,
                       kMean = 106, kSpread = 107, kDy = 108, kDscale = 109, kDbias = 110,
                       kEpsilon = 111;

  static constexpr Activation kRelu{ActivationMode::Relu};

  GraphNode Conv(const std::string& name, Uid from, Uid to) const {
    return {ConvolutionForward, name, {{X, from}, {W, kW}, {Y, to}}, {}, {{1, 1, 1, 1}}};
  }

  /// conv + bias + residual + relu, over the virtual tensors 1 to 3.
  Graph Block() const {
    return {{{kX, image}, {kW, filter}, {kBias, channels}, {kSkip, image}, {kY, image}},
            {{1, image}, {2, image}, {3, image}},
            {},
            {Conv("conv", kX, 1),
             {Add, "bias", {{A, 1}, {B, kBias}, {C, 2}}},
             {Add, "skip", {{A, kSkip}, {B, 2}, {C, 3}}},
             {ActivationForward, "relu", {{X, 3}, {Y, kY}}, kRelu}}};
  }

  /// Each real tensor's values, after a run on random ones.
  std::map<Uid, Values> Run(const Graph& graph, const Names& steps) const {
    const GraphPlan plan(handle(), graph);
    EXPECT_EQ(plan.GetSteps(), steps);
    std::map<Uid, Placed> tensors;
    std::vector<UidBinding> bindings{{kEpsilon, 0.5}};
    for (const auto& [uid, tensor] : graph.tensors) {
      const Values values = RandomFor(tensor, static_cast<unsigned>(uid));
      bindings.push_back({uid, tensors.try_emplace(uid, handle(), tensor, values).first->second});
    }
    const Placed workspace = Scratch(handle(), plan.GetWorkspaceSize());
    plan.Execute(bindings, workspace);
    workspace.Read();
    std::map<Uid, Values> results;
    for (const auto& [uid, tensor] : tensors) results[uid] = tensor.Read();
    return results;
  }

  /// With its virtual tensors made real, nothing can be fused.
  void ExpectFusesTo(const Graph& graph, const Names& steps) const {
    Graph plain = graph;
    plain.tensors.merge(plain.virtual_tensors);
    Names every_node;
    for (const GraphNode& node : graph.nodes) every_node.push_back(node.name);
    const auto expected = Run(plain, every_node);
    for (const auto& [uid, values] : Run(graph, steps))
      ExpectClose(std::to_string(uid), values, expected.at(uid), graph.tensors.at(uid).type, 1e-3);
  }

  std::string Why(const Graph& graph) const {
    return WhyUnsupported(handle(), graph).value_or("supported");
  }

  Tensor image = Tensor::ChannelsLast(DataType::F32, {2, 4, 6});
  Tensor filter = Tensor::ChannelsLast(DataType::F32, {4, 2, 3});
  Tensor channels = Tensor::Packed(DataType::F32, {1, 4, 1});
};
KILN_ON_EVERY_DEVICE(Graphs);

TEST_P(Graphs, GemmBiasAndReluGiveTheRightNumbers) {
  const Tensor square = Tensor::Packed(DataType::F32, {1, 2, 2});
  const Tensor row = Tensor::Packed(DataType::F32, {1, 1, 2});
  const GraphPlan plan(handle(), {{{1, square}, {2, row}, {3, square}},
                                  {{4, square}, {5, square}},
                                  {},
                                  {{Gemm, "gemm", {{A, 1}, {B, 1}, {C, 4}}},
                                   {Add, "bias", {{A, 4}, {B, 2}, {C, 5}}},
                                   {ActivationForward, "relu", {{X, 5}, {Y, 3}}, kRelu}}});
  EXPECT_THAT(plan.GetSteps(), ElementsAre("gemm + bias + relu"));
  const Placed a(handle(), square, {1, 2, 3, 4});
  const Placed bias(handle(), row, {-8, 100});
  const Placed c(handle(), square);
  EXPECT_FAILS(plan.Execute({{1, a}, {3, c}}, nullptr), kInvalid, "node 'gemm + bias + relu'",
               "Bias = 2", "Bias has no address");
  plan.Execute({{3, c}, {1, a}, {2, bias}, {99, a}}, nullptr);
  EXPECT_THAT(c.Read(), ElementsAre(0, 110, 7, 122));
}

TEST_P(Graphs, ConvolutionTakesInItsEpilogue) {
  ExpectFusesTo(Block(), {"conv + bias + skip + relu"});
  EXPECT_EQ(GraphPlan(handle(), Block()).GetWorkspaceSize(), 0);
}

TEST_P(Graphs, Float8ResultIsWrittenOnlyByAConvolutionsEpilogue) {
  Graph graph = Block();
  graph.tensors.at(kY).type = DataType::Fp8;
  EXPECT_THAT(GraphPlan(handle(), graph).GetSteps(), ElementsAre("conv + bias + skip + relu"));
  graph.tensors.merge(graph.virtual_tensors);
  EXPECT_THAT(Why(graph), HasSubstr("Y is fp8, which only convolutions and GEMMs take"));
}

TEST_P(Graphs, CanBeLoadedForAnySizeAndPlannedWithoutBlocking) {
  LoadForAnySize(handle(), Block());
  const auto compiles = handle().GetStatistics().compiles;
  const GraphPlan plan(handle(), Block(), {.is_non_blocking = true});
  ASSERT_TRUE(Eventually([&] { return plan.IsSettled(); }));
  EXPECT_EQ(handle().GetStatistics().compiles, compiles + 1);
}

TEST_P(Graphs, ChainWithWideTensorsBetweenNarrowOnesIsFusedWhole) {
  Graph graph = Block();
  for (Tensor& tensor : std::views::values(graph.tensors)) tensor.type = DataType::F16;
  ExpectFusesTo(graph, {"conv + bias + skip + relu"});
}

TEST_P(Graphs, ChainMayReadOtherLayoutsAndAValueTwice) {
  Graph graph = Block();
  graph.tensors[kSkip] = Tensor::Packed(DataType::F32, image.dims);
  ExpectFusesTo(graph, {"conv + bias + skip + relu"});
  graph.nodes[2].operands[A] = 1;
  ExpectFusesTo(graph, {"conv + bias + skip + relu"});
}

TEST_P(Graphs, WhatTheCallerSeesEndsAChain) {
  Graph graph = Block();
  graph.tensors.insert(graph.virtual_tensors.extract(2));
  ExpectFusesTo(graph, {"conv + bias", "skip + relu"});
}

TEST_P(Graphs, AnyPointwiseNodesFuse) {
  Graph graph = Block();
  graph.scalars[kEpsilon] = std::nullopt;
  graph.nodes[2] = {Pointwise, "gate", {{X, 2}, {Input0, kSkip}, {Alpha, kEpsilon}, {Y, 3}},
                    {},        {},     "silu(alpha * x) * input0"};
  graph.nodes[3] = {
      ActivationBackward, "dgelu", {{X, kSkip}, {Dy, 3}, {Dx, kY}}, {ActivationMode::Gelu}};
  ExpectFusesTo(graph, {"conv + bias + gate + dgelu"});
  graph.nodes[0] = {ActivationForward, "abs", {{X, kX}, {Y, 1}}, {ActivationMode::Abs}};
  ExpectFusesTo(graph, {"abs + bias + gate + dgelu"});
}

TEST_P(Graphs, FusedNodeWaitsForItsResidual) {
  Graph graph = Block();
  graph.nodes[1] = Conv("shortcut", kSkip, 2);
  graph.nodes[2].operands[A] = 1;
  ExpectFusesTo(graph, {"shortcut", "conv + skip + relu"});
}

TEST_P(Graphs, VirtualTensorsShareTheWorkspace) {
  Graph graph{{{kX, image}, {kW, filter}, {kY, image}}};
  Names names;
  for (Uid uid = 1; uid <= 6; ++uid) {
    if (uid < 6) graph.virtual_tensors[uid] = image;
    graph.nodes.push_back(Conv(names.emplace_back(std::to_string(uid)), uid == 1 ? kX : uid - 1,
                               uid == 6 ? kY : uid));
  }
  ExpectFusesTo(graph, names);
  EXPECT_EQ(GraphPlan(handle(), graph).GetWorkspaceSize(), 256 + image.SpanBytes());
}

TEST_P(Graphs, BatchNormTakesInItsActivationAndItsEpsilonEitherWay) {
  Graph graph{{{kX, image}, {kScale, channels}, {kBias, channels}, {kY, image}},
              {{1, image}},
              {{kEpsilon, std::nullopt}},
              {{BatchNormTraining,
                "norm",
                {{X, kX}, {Scale, kScale}, {Bias, kBias}, {Epsilon, kEpsilon}, {Y, 1}}},
               {ActivationForward, "relu", {{X, 1}, {Y, kY}}, kRelu}}};
  ExpectFusesTo(graph, {"norm + relu"});
  Graph cropped = graph;
  cropped.tensors[kX] = cropped.virtual_tensors[1] = Tensor::Packed(DataType::F32, {2, 4, 3, 3});
  cropped.tensors[kY] = {DataType::F32, {2, 4, 3, 3}, {100, 25, 5, 1}};
  ExpectFusesTo(cropped, {"norm", "relu"});
  const Placed any = Scratch(handle(), 1 << 16);
  EXPECT_FAILS(GraphPlan(handle(), graph).Execute({}, any), kInvalid, "Epsilon has no value");
  EXPECT_FAILS(GraphPlan(handle(), cropped).Execute({}, nullptr), kInvalid, "needs a workspace");
  const auto at_execution = Run(graph, {"norm + relu"});
  graph.scalars[kEpsilon] = 0.5;
  EXPECT_EQ(Run(graph, {"norm + relu"}), at_execution);
}

TEST_P(Graphs, BackwardNormTakesInTheActivationsGradient) {
  Graph graph{{{kX, image}, {kDy, image}, {kY, image}}, {{1, image}, {2, image}}};
  for (const Uid uid : {kScale, kBias, kMean, kSpread, kDscale, kDbias})
    graph.tensors[uid] = channels;
  graph.nodes = {
      {BatchNormInference, "inference", {{Bias, kBias}, {Y, 1}}},
      {ActivationBackward, "drelu", {{X, 1}, {Dy, kDy}, {Dx, 2}}, kRelu},
      {BatchNormBackward, "backward", {{Dy, 2}, {Dx, kY}, {Dscale, kDscale}, {Dbias, kDbias}}}};
  for (const int index : {0, 2}) {
    graph.nodes[index].operands.insert(
        {{X, kX}, {Scale, kScale}, {Mean, kMean}, {InverseDeviation, kSpread}});
  }
  ExpectFusesTo(graph, {"inference + drelu + backward"});
}

TEST_P(Graphs, ErrorsNameTheNodeAndTheTensor) {
  const auto why_after = [&](const std::function<void(Graph&)>& change) {
    Graph graph = Block();
    change(graph);
    return Why(graph);
  };
  EXPECT_EQ(Why(Block()), "supported");
  EXPECT_EQ(why_after([](Graph& g) { g.tensors.erase(kW); }),
            "node 'conv' (X = 100, W = 101, Y = 1): there is no tensor 101");
  EXPECT_THAT(why_after([](Graph& g) { g.nodes[3].operands.erase(Y); }), HasSubstr("it lacks Y"));
  EXPECT_THAT(why_after([](Graph& g) { g.nodes[3].operands[W] = kW; }), HasSubstr("no use for W"));
  EXPECT_THAT(why_after([](Graph& g) { std::swap(g.nodes[0], g.nodes[1]); }),
              HasSubstr("no earlier node writes the virtual tensor 1"));
  EXPECT_THAT(why_after([](Graph& g) { g.nodes[3].operands[Y] = 1; }), HasSubstr("written twice"));
  EXPECT_THAT(why_after([](Graph& g) { g.nodes[3].operands[Y] = kX; }), HasSubstr("read before"));
  EXPECT_THAT(why_after([](Graph& g) { g.scalars[kX] = 1; }), HasSubstr("100 names two things"));
  EXPECT_THAT(why_after([](Graph& g) { g.tensors[kY].dims[2] = 5; }),
              HasSubstr("node 'relu' (X = 3, Y = 104): X is 2x4x6, but Y is 2x4x5"));
  EXPECT_THAT(why_after([](Graph& g) { g.nodes[0].operands[Bias] = kSkip; }),
              HasSubstr("Bias = 103): Bias must be f32 1x4x1"));
  EXPECT_THAT(why_after([](Graph& g) { g.nodes.resize(kMaxGraphSize + 1); }), HasSubstr("4096"));
  EXPECT_EQ(handle().GetStatistics().compiles, 0);
}

}  // namespace
}  // namespace kiln::test
