#pragma once

// Random problems with random tunings that have some trait, whether or not they are any good.

#include "random_plan.hpp"

namespace kiln::test {

struct Trait {
  const char* name;
  const char* instruction;  ///< Null for those of the tiled strategy.
  bool (*is_in)(const Tuning&);
  bool is_for_weights = false;
  int element_bytes = 2;
  bool is_float8 = false;

  friend std::ostream& operator<<(std::ostream& out, const Trait& trait) {
    return out << trait.name;
  }
};

inline const auto& WgmmaOf(const Tuning& tuning) {
  return std::get<WarpSpecializedTuning>(tuning.pipeline);
}

inline constexpr Trait kDirect{"Direct", "direct", [](const Tuning&) { return true; }};
inline constexpr Trait kDirectRowsForWeights{
    "DirectRowsForWeights", "direct",
    [](const Tuning& it) { return std::get<DirectTuning>(it.pipeline).rows > 1; }, true};
inline constexpr Trait kSpaceToDepthTiles{"SpaceToDepthTiles", nullptr, [](const Tuning& it) {
                                            return it.repack == Repack::SpaceToDepth;
                                          }};
inline constexpr std::array kWarpSpecializedTraits{
    Trait{"Plain", "wgmma",
          [](const Tuning& it) {
            return it.ToString().ends_with(fmt::format("split={}", it.SplitK()));
          }},
    Trait{"PingPong", "wgmma",
          [](const Tuning& it) { return WgmmaOf(it).ping_pong_consumers > 1; }},
    Trait{"Clusters", "wgmma",
          [](const Tuning& it) { return WgmmaOf(it).cluster_m * WgmmaOf(it).cluster_n > 1; }},
    Trait{"Swap", "wgmma", [](const Tuning& it) { return WgmmaOf(it).is_swapped; }},
    Trait{"Halo", "wgmma", [](const Tuning& it) { return WgmmaOf(it).has_halo; }},
    Trait{"HaloForWeights", "wgmma", [](const Tuning& it) { return WgmmaOf(it).has_halo; }, true},
    Trait{"Tf32", "wgmma", [](const Tuning&) { return true; }, false, 4},
    Trait{"Int8", "wgmma", [](const Tuning&) { return true; }, false, 1},
    Trait{"Float8", "wgmma", [](const Tuning&) { return true; }, false, 1, true},
    Trait{"Float8Halo", "wgmma", [](const Tuning& it) { return WgmmaOf(it).has_halo; }, false, 1,
          true},
    Trait{"Tf32ForWeights", "wgmma", [](const Tuning& it) { return it.repack == Repack::Channels; },
          true, 4},
    Trait{"Resident", "wgmma", [](const Tuning& it) { return WgmmaOf(it).is_resident; }},
    Trait{"Repack", "wgmma", [](const Tuning& it) { return it.repack == Repack::Channels; }},
    Trait{"SpaceToDepth", "wgmma",
          [](const Tuning& it) { return it.repack == Repack::SpaceToDepth; }}};

inline bool IsDirect(const Trait& trait) {
  return &trait == &kDirect || &trait == &kDirectRowsForWeights;
}

inline Tuning RandomTuning(const Trait& trait, std::mt19937& random) {
  const auto one_of = [&](std::initializer_list<int> choices) {
    return choices.begin()[random() % choices.size()];
  };
  if (IsDirect(trait)) {
    return {DirectTuning{one_of({1, 1, 2, 7}), one_of({1, 2, 4, 8}), one_of({1, 1, 8, 256}),
                         one_of({1, 1, 3})}};
  }
  const auto side = [&] { return one_of({16, 32, 48, 64, 64, 96, 128, 128, 192, 256}); };
  const auto rarely_two = [&] { return one_of({1, 1, 2}); };
  return {WarpSpecializedTuning{
              side(), side(), one_of({32, 64, 128, 128, 256}) / trait.element_bytes, rarely_two(),
              rarely_two(), one_of({2, 3, 5}), one_of({1, 1, 1, 3}), rarely_two(), rarely_two(),
              rarely_two(), rarely_two() == 2, rarely_two() == 2, rarely_two() == 2},
          static_cast<Repack>(one_of({0, 0, 1, 2}))};
}

/// Of a problem in i8, which is a GEMM or a forward convolution: the operands, then the result.
inline std::array<Tensor*, 3> TensorsOf(Problem& problem) {
  if (auto* gemm = std::get_if<Gemm>(&problem.operation)) return {&gemm->a, &gemm->b, &gemm->c};
  auto& forward = std::get<Convolution>(problem.operation);
  return {&forward.w, &forward.x, &forward.y};
}

/// Makes one in 8-bit floats, of those types, from a problem in i8.
inline void ToFloat8(Problem& problem, const std::array<DataType, 2>& types, std::mt19937& random) {
  const auto tensors = TensorsOf(problem);
  for (Tensor* tensor : tensors) tensor->type = types.at(random() % 2);
  tensors[2]->type = std::array{DataType::F32, DataType::Bf16, tensors[2]->type}.at(random() % 3);
}

/// Sets the options' tuning, among other things.
inline Problem RandomCase(const Trait& trait, double most_flops, PlanOptions& options,
                          std::mt19937& random) {
  for (;;) {
    Problem problem = RandomProblemWithin(most_flops, random);
    if (!IsDirect(trait) && BytesOf(problem.OperandType()) != trait.element_bytes) continue;
    if (trait.element_bytes == 4) problem.allows_tf32 = true;
    if (trait.is_float8) {
      ToFloat8(problem, {DataType::Fp8, DataType::Bf8}, random);
    } else if (trait.element_bytes == 1) {
      TensorsOf(problem)[2]->type =
          std::array{DataType::I32, DataType::Bf16, DataType::I8}.at(random() % 3);
    }
    if (trait.is_for_weights && problem.ResultIndex() != 0) continue;
    Vary(options, random);
    const Planner planner(problem, options);
    std::vector<Tuning> tunings =
        trait.instruction == nullptr ? planner.DefaultTunings() : std::vector<Tuning>(300);
    for (Tuning& tuning : tunings) {
      if (trait.instruction != nullptr) tuning = RandomTuning(trait, random);
      if (!trait.is_in(tuning) || planner.WhyInvalid(tuning)) continue;
      options.tuning = tuning;
      return problem;
    }
  }
}

}  // namespace kiln::test
