// Attention's kernels against the fp64 reference: on each device, and for each generation of GPU on
// the host, with lane-exact models of its instructions. Then what static analysis shows of them.

#include "amd_analysis.hpp"
#include "common/compilers.hpp"
#include "common/sandbox.hpp"
#include "compiler/compiler.hpp"
#include "compiler/planned_program.hpp"
#include "ops/generated/generated_definition.hpp"
#include "ops/lines.hpp"
#include "random_plan.hpp"

namespace kiln::test {
namespace {

GeneratedPtr AttentionOf(const std::string& flags) {
  return std::move(DefineGenerated(flags).front());
}

/// Ragged in every way, and with any of the features. One for WGMMA is larger, and suits TMA.
NamedOperation RandomAttention(bool is_backward, bool is_for_wgmma, std::mt19937& random) {
  using enum Operand;
  const auto one_of = [&](auto... choices) {
    return std::array{choices...}[random() % sizeof...(choices)];
  };
  const auto up_to = [&](int most) { return static_cast<std::int64_t>(1 + random() % most); };
  const auto sometimes = [&] { return random() % 4 == 0; };
  const DataType type = is_for_wgmma ? one_of(DataType::F16, DataType::Bf16)
                                     : one_of(DataType::F16, DataType::Bf16, DataType::F32);
  const auto any_layout = [&](DataType of, const std::vector<std::int64_t>& dims,
                              bool is_for_tma = false) {
    std::vector order{0, 1, 2, 3};
    if (sometimes()) std::shuffle(order.begin(), order.end() - (is_for_tma ? 1 : 0), random);
    Tensor tensor = Tensor::Packed(of, dims, order);
    if (!is_for_tma && random() % 16 == 0) tensor.alignment_bytes = BytesOf(of);
    return tensor;
  };
  const std::int64_t batches = up_to(2), key_heads = up_to(2),
                     heads = key_heads * one_of(1, 1, 2, 3);
  const std::int64_t queries = up_to(one_of(3, is_for_wgmma ? 500 : 70));
  const std::int64_t keys = up_to(is_for_wgmma ? one_of(9, 500, 700) : one_of(9, 150));
  const auto width = [&] {
    if (is_for_wgmma) return 8 * up_to(sometimes() ? 64 : 16);
    return sometimes() ? up_to(50) : 8 * up_to(6);
  };
  const std::int64_t key_width = width(), value_width = width();

  NamedOperation attention{is_backward ? "attention_backward" : "attention", {}};
  for (const auto& [tensor, gradient, dims] :
       {std::tuple(Query, Dquery, std::vector{batches, heads, queries, key_width}),
        std::tuple(Key, Dkey, std::vector{batches, key_heads, keys, key_width}),
        std::tuple(Value, Dvalue, std::vector{batches, key_heads, keys, value_width}),
        std::tuple(Y, Dy, std::vector{batches, heads, queries, value_width})}) {
    attention.tensors[tensor] = any_layout(type, dims, is_for_wgmma);
    if (is_backward)
      attention.tensors[gradient] = any_layout(type, dims, is_for_wgmma && gradient == Dy);
  }
  if (is_backward || !sometimes())
    attention.tensors[LogSumExp] = Tensor::Packed(DataType::F32, {batches, heads, queries});
  for (const Operand operand : {Scale, Bias, Mask}) {
    std::vector dims{batches, heads, queries, keys};
    for (std::int64_t& dim : dims) dim = sometimes() ? 1 : dim;
    const DataType of = operand == Mask ? DataType::I8 : one_of(type, DataType::F32);
    if (sometimes()) attention.tensors[operand] = any_layout(of, dims);
  }
  for (const Operand operand : {QueryLengths, KeyLengths}) {
    if (sometimes()) attention.tensors[operand] = Tensor::Packed(DataType::I32, {batches});
  }
  for (const char* side : {"window_left", "window_right"}) {
    if (random() % 3 == 0)
      attention.attributes[side] = std::to_string(up_to(is_for_wgmma ? 300 : 40) - 1);
  }
  if (sometimes()) attention.attributes["causal"] = "1";
  attention.attributes["diagonal"] = one_of("top_left", "bottom_right");
  if (sometimes()) attention.scalars[SoftmaxScale] = one_of(1.0, -0.3);
  return attention;
}

bool IsOnWgmma(const Plan& plan) {
  return std::ranges::all_of(plan.kernels, [](const PlannedKernel& planned) {
    const auto& kernel = planned.spec.As<AttentionKernel>();
    return kernel.IsWgmma() || kernel.pass == AttentionPass::Merge;
  });
}

/// The parameter is a back end, or a processor to model.
class AttentionKernels : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const bool is_gpu = GetParam() == "hip" || GetParam() == "cuda";
    try {
      handle.emplace(sandbox.MakeSettings(!is_gpu               ? Backend::Host
                                          : GetParam() == "hip" ? Backend::Hip
                                                                : Backend::Cuda));
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
    is_model = !is_gpu && GetParam() != "host";
    options = is_model ? PlanOptions{Target::Parse(GetParam()), 4} : PlanOptionsFor(*handle);
  }

  void ExpectVerifies(const GeneratedDefinition& definition, const std::string& tuning) const {
    const Plan plan = definition.PlanOf(*options, tuning);
    const std::string command =
        fmt::format("\"{}\" --tuning {}", definition.Line(), plan.tuning_text);
    Log(LogLevel::Info, "kiln run --verify {}", command);  // For a case that hangs or crashes.
    EXPECT_EQ(
        VerifyOnAllInputs(*handle, definition, plan.workspace_bytes, Executable(*handle, plan))
            .fault,
        "")
        << command;
  }

  void ExpectRandomOnesVerify(bool is_backward, bool is_for_wgmma = false) const {
    std::mt19937 random =
        SeededRandom(GetParam().back() + GetParam().size() + (is_backward ? 500 : 0));
    for (int round = 0; round < Rounds(is_model ? 2 : is_for_wgmma ? 20 : 5); ++round) {
      const GeneratedPtr definition =
          AttentionOf(ToLine(RandomAttention(is_backward, is_for_wgmma, random)));
      std::vector<Plan> space = definition->Space(*options);
      if (is_for_wgmma) std::erase_if(space, std::not_fn(IsOnWgmma));
      std::string tuning = space.empty() || round % 2 == 0
                               ? definition->PlanOf(*options, kDefaultParameters).tuning_text
                               : space[random() % space.size()].tuning_text;
      if (!is_backward && random() % 3 == 0)
        tuning = tuning.substr(0, tuning.rfind('=') + 1) + std::to_string(2 + random() % 4);
      ExpectVerifies(*definition, tuning);
    }
  }

  Sandbox sandbox;
  std::optional<Handle> handle;
  std::optional<PlanOptions> options;
  bool is_model = false;
};
INSTANTIATE_TEST_SUITE_P(On, AttentionKernels,
                         testing::Values("hip", "cuda", "host", "gfx942", "gfx950", "gfx1030",
                                         "gfx1100", "gfx1201", "sm_80"),
                         [](const auto& test) { return test.param; });

TEST_P(AttentionKernels, RandomForward) { ExpectRandomOnesVerify(false); }

TEST_P(AttentionKernels, RandomBackward) { ExpectRandomOnesVerify(true); }

TEST_P(AttentionKernels, RandomOnWgmma) {
  if (!HasWgmma(options->target)) GTEST_SKIP() << "it has no WGMMA";
  options->compute_units = 2;  // So that each workgroup takes many items.
  for (const bool is_backward : {false, true}) ExpectRandomOnesVerify(is_backward, true);
}

TEST_P(AttentionKernels, TmaTakesBroadcastAndEmptyTensors) {
  if (!HasWgmma(options->target)) GTEST_SKIP() << "it has no WGMMA";
  const std::string sides = "-t f16 -transK -head_dim_qk 64 -head_dim_v 64 -with-attn-bias ";
  for (const std::string& line :
       {std::string("attention --query f16:2x4x9x64 --key f16:2x4x70x64:0,0,0,1 "
                    "--value f16:2x4x70x64:0,4480,64,1 --y f16:2x4x9x64"),
        sides + "-seq_len_q 9 -seq_len_k 0", sides + "-seq_len_q 9 -seq_len_k 0 -backward",
        sides + "-seq_len_q 0 -seq_len_k 9 -backward"}) {
    const GeneratedPtr definition = AttentionOf(line);
    EXPECT_TRUE(IsOnWgmma(definition->PlanOf(*options, kDefaultParameters))) << line;
    ExpectVerifies(*definition, std::string(kDefaultParameters));
  }
}

TEST_P(AttentionKernels, UsualHeads) {
  if (is_model) GTEST_SKIP() << "they take too long on a model";
  for (const char* head :
       {"-t bf16 -head_dim_qk 128 -head_dim_v 128", "-t f16 -head_dim_qk 64 -head_dim_v 64"}) {
    for (const bool is_backward : {false, true}) {
      ExpectVerifies(*AttentionOf(fmt::format("{} -transK true -causal true -num_heads_q 2 "
                                              "-seq_len_q 70 -seq_len_k 135 -backward {}",
                                              head, is_backward)),
                     std::string(kDefaultParameters));
    }
  }
}

TEST_P(AttentionKernels, WidestHeadsInSlices) {
  if (is_model) GTEST_SKIP() << "they take too long on a model";
  for (const bool is_backward : {false, true}) {
    ExpectVerifies(*AttentionOf(fmt::format("-t bf16 -head_dim_qk 512 -head_dim_v 504 -transK true "
                                            "-seq_len_q 9 -seq_len_k 37 -backward {}",
                                            is_backward)),
                   std::string(kDefaultParameters));
  }
}

TEST(AttentionPlans, ExistForAnyHeadSizeOnEveryKindOfTarget) {
  for (const char* target : {"host", "gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030",
                             "gfx1100", "gfx1201", "gfx1250", "sm_75", "sm_80", "sm_90a"}) {
    for (const char* flags :
         {"-t f32 -transK true", "-t bf16 -transV -transQ -with-attn-bias -with-attn-scale"}) {
      for (const int width : {1, 72, 511, 512}) {
        const GeneratedPtr backward = AttentionOf(
            fmt::format("{0} -head_dim_qk {1} -head_dim_v {1} -seq_len_q 9 -seq_len_k 9 -backward",
                        flags, width));
        const PlanOptions options{Target::Parse(target), 8};
        for (const PlannedKernel& kernel : backward->PlanOf(options, kDefaultParameters).kernels)
          EXPECT_LE(kernel.spec.lds_bytes, options.target.limits().lds_bytes) << target;
      }
    }
  }
}

TEST(AttentionPlans, HaveOneKernelAtAnyLengthInEitherLayout) {
  for (const char* layout : {"-transK", "-transQ -transV -transO -with-attn-bias"}) {
    const auto kernel = [&](int length) {
      return AttentionOf(
                 fmt::format(
                     "-t f16 {0} -head_dim_qk 64 -head_dim_v 64 -seq_len_q {1} -seq_len_k {1}",
                     layout, length))
          ->PlanOf({Target::Parse("gfx942"), 304}, kDefaultParameters)
          .kernels.at(0)
          .spec;
    };
    for (const int length : {0, 1, 2, 77})
      EXPECT_TRUE(kernel(length) == kernel(4096)) << layout << " " << length;
  }
}

TEST(AttentionPlans, TakeWgmmaWhereTmaCanReadTheTensors) {
  const auto is_on_wgmma = [](const std::string& flags, int width, int length) {
    return IsOnWgmma(
        AttentionOf(
            fmt::format("{0} -head_dim_qk {1} -head_dim_v {1} -seq_len_q {2} -seq_len_k {2}", flags,
                        width, length))
            ->PlanOf({Target::Parse("sm_90a"), 132}, kDefaultParameters));
  };
  for (const int width : {8, 40, 64, 128, 256, 512}) {
    for (const char* direction : {"", " -backward"}) {
      EXPECT_TRUE(is_on_wgmma(std::string("-t bf16 -transK") + direction, width, 77)) << width;
      EXPECT_FALSE(is_on_wgmma(std::string("-t bf16") + direction, width, 77)) << width;
    }
  }
  EXPECT_FALSE(is_on_wgmma("-t f16 -transK", 60, 4096));
  EXPECT_FALSE(is_on_wgmma("-t f32 -transK", 64, 4096));
}

TEST(AttentionPlans, SplitTheKeysOnlyWhereTheDeviceWouldIdle) {
  const auto plan = [](const char* sizes) {
    return AttentionOf(fmt::format("-t bf16 -transK -num_heads_q 32 -num_heads_kv 8 -head_dim_qk "
                                   "128 -head_dim_v 128 {}",
                                   sizes))
        ->PlanOf({Target::Parse("gfx942"), 304}, kDefaultParameters);
  };
  EXPECT_GE(plan("-seq_len_q 1 -seq_len_k 32768").kernels.at(0).workgroup_count, 304);
  EXPECT_EQ(plan("-seq_len_q 32768 -seq_len_k 32768").workspace_bytes, 0);
  EXPECT_EQ(plan("-seq_len_q 32768 -seq_len_k 32768 -backward").workspace_bytes,
            2 * 32 * 32768 * sizeof(float));
}

class AttentionAnalysis : public testing::TestWithParam<const char*> {
 protected:
  static std::vector<KernelSpec> KernelsOf(const std::string& flags) {
    std::vector<KernelSpec> specs;
    for (const PlannedKernel& kernel :
         AttentionOf(flags + " -seq_len_q 999 -seq_len_k 999")
             ->PlanOf({Target::Parse(GetParam()), 1}, kDefaultParameters)
             .kernels) {
      if (kernel.workgroup_count > 0) specs.push_back(kernel.spec);
    }
    return specs;
  }
};
INSTANTIATE_TEST_SUITE_P(For, AttentionAnalysis,
                         testing::Values("gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100",
                                         "gfx1201", "sm_80", "sm_90a"),
                         [](const auto& test) { return test.param; });

// The first is always lowered, and KILN_TEST_EFFORT takes that many.
TEST_P(AttentionAnalysis, NoScratchForHeadsUpTo128) {
  const Sandbox sandbox;
  const Compiler compiler(sandbox.MakeSettings());
  const Target target = Target::Parse(GetParam());
  if (target.processor() == "sm_80") GTEST_SKIP() << "a known limit: see docs/performance.md";
  if (target.backend() == Backend::Cuda) {
    if (const auto reason = WhyMissing(Backend::Cuda, {})) GTEST_SKIP() << *reason;
  }
  int left = Rounds(1);
  for (const char* features :
       {"-transK -num_heads_q 4", "-transK -with-attn-bias", "-transV -num_heads_q 3"}) {
    for (const char* type : {"bf16", "f16", "f32"}) {
      for (const int width : {128, 64, 80, 32}) {
        if (left-- <= 0) return;
        for (const bool is_backward : {false, true}) {
          const std::string flags =
              fmt::format("-t {0} -head_dim_qk {1} -head_dim_v {1} -backward {2} {3}", type, width,
                          is_backward, features);
          for (const KernelSpec& spec : KernelsOf(flags)) {
            const auto binary =
                compiler.Build({PlannedInput(spec), std::make_shared<SourceMap>(), target}).binary;
            EXPECT_EQ(binary->FindKernel(spec.name).scratch_bytes, 0) << spec.name << " " << flags;
          }
        }
      }
    }
  }
}

/// Of a wave's reads, and of its writes, which LDS serves 128 bytes of neighbouring lanes at a
/// time.
int WorstConflict(const AttentionKernel& kernel, const StreamedTile& tile,
                  const Architecture& architecture) {
  const FragmentLayout layout = kernel.Layout();
  const int wave_size = kernel.instruction.wave_size;
  const auto banks = static_cast<int>(architecture.compute_unit.lds_banks);
  const auto address = [&](int row, int chunk) {
    return (tile.Line(row, chunk) + tile.Bank(row, chunk)) * kChunkBytes;
  };
  const auto read_phase = [&](int lane) {
    return layout.groups_are_neighbours
               ? lane / 8
               : bench::ReadPhaseOf(lane, architecture, kernel.instruction);
  };
  int worst = 1;
  for (int first = 0; first < tile.Rows(); first += layout.side) {
    worst = std::max(
        worst, bench::WorstConflict(wave_size, kChunkBytes, banks, read_phase, [&](int lane) {
          const int row = kernel.instruction.IsPlain() ? layout.GroupOf(lane) : layout.RowOf(lane);
          return address(first + row, layout.needs_all_chunks ? 0 : layout.GroupOf(lane));
        }));
  }
  const int width = tile.is_transposed ? tile.piece_rows * kChunkBytes / layout.chunk : kChunkBytes;
  for (int first = 0; first < tile.PieceCount(layout.chunk); first += wave_size) {
    worst = std::max(
        worst, bench::WorstConflict(
                   wave_size, width, banks, [&](int lane) { return lane * width / 128; },
                   [&](int lane) {
                     const auto [row, chunk] = tile.PieceAt(first + lane, layout.chunk, true);
                     if (!tile.is_transposed) return address(layout.RowForColumn(row), chunk);
                     return address(layout.RowForColumn(chunk * layout.chunk), row / layout.chunk) +
                            row % layout.chunk * kChunkBytes / layout.chunk;
                   }));
  }
  return worst;
}

TEST_P(AttentionAnalysis, NoBankConflictsForTheUsualHeads) {
  if (HasWgmma(Target::Parse(GetParam()))) GTEST_SKIP() << "TMA lays its tiles out";
  for (const char* head :
       {"-head_dim_qk 128 -head_dim_v 64", "-head_dim_qk 64 -head_dim_v 128 -backward"}) {
    for (const KernelSpec& spec : KernelsOf(std::string("-t f16 -transK ") + head)) {
      const auto& kernel = spec.As<AttentionKernel>();
      ASSERT_FALSE(kernel.tiles.empty());
      for (const auto& [tensor, tile] : kernel.tiles)
        EXPECT_EQ(WorstConflict(kernel, tile, *Target::Parse(GetParam()).architecture()), 1)
            << spec.name << " " << head;
    }
  }
}

}  // namespace
}  // namespace kiln::test
