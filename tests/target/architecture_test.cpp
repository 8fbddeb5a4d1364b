#include "common/helpers.hpp"

#include <kiln/architecture.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <thread>

namespace kiln::test {
namespace {

TEST(Architecture, EveryGpuHasItsRegistersAndWaves) {
  const struct {
    std::vector<const char*> names;
    unsigned vgprs;
    unsigned waves;
  } groups[] = {
      {{"gfx900", "gfx902", "gfx904", "gfx906", "gfx908", "gfx909", "gfx90c"}, 256, 10},
      {{"gfx90a", "gfx942", "gfx950"}, 512, 8},
      {{"gfx1010", "gfx1011", "gfx1012", "gfx1013"}, 1024, 20},
      {{"gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"}, 1024, 16},
      {{"gfx1102", "gfx1103", "gfx1150"}, 1024, 16},
      {{"gfx1100", "gfx1101", "gfx1151", "gfx1200", "gfx1201"}, 1536, 16},
      {{"sm_80", "sm_90", "sm_90a", "sm_100", "sm_103"}, 512, 16},
      {{"sm_86", "sm_87", "sm_89", "sm_110", "sm_120"}, 512, 12},
  };
  for (const auto& [names, vgprs, waves] : groups) {
    for (const char* name : names) {
      EXPECT_EQ(GetArchitecture(name).registers.vgprs_per_simd, vgprs) << name;
      EXPECT_EQ(GetArchitecture(name).compute_unit.waves_per_simd, waves) << name;
    }
  }
  EXPECT_EQ(GetArchitecture("host").limits, (LaunchLimits{1024, 65536, 65536, 4096, 1}));
  EXPECT_EQ(GetArchitecture("sm_90a").limits, (LaunchLimits{1024, 232448, 49152, 32764, 8}));
}

TEST(Architecture, IsFoundByNameOrAliasAndFamiliesAreNot) {
  EXPECT_EQ(FindArchitecture("VEGA10"), &GetArchitecture("gfx900"));
  EXPECT_EQ(FindArchitecture("cdna"), nullptr);
  EXPECT_EQ(FindArchitecture(""), nullptr);
  EXPECT_FAILS(GetArchitecture("gfx9422"), Status::InvalidArgument, "the nearest is 'gfx942'");
}

TEST(Architecture, ThreadsThatRaceGetTheSameDefinitions) {
  std::vector<std::vector<const Architecture*>> found(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(found.size());
    for (auto& own : found) {
      threads.emplace_back([&own] {
        for (const std::string& name : ArchitectureNames()) own.push_back(FindArchitecture(name));
      });
    }
  }
  EXPECT_THAT(found, testing::Each(found.front()));
  EXPECT_THAT(found.front(), testing::Each(testing::NotNull()));
}

TEST(Architecture, AGenericTargetClaimsNothingThatOneOfItsProcessorsLacks) {
  std::size_t covered = 0;
  for (const std::string& name : ArchitectureNames()) {
    const Architecture& generic = GetArchitecture(name);
    for (const std::string& processor : generic.covers) {
      const Architecture& real = GetArchitecture(processor);
      EXPECT_TRUE(std::ranges::includes(real.capabilities, generic.capabilities)) << processor;
      for (const auto& [mnemonic, shape] : generic.matrix_instructions) {
        EXPECT_EQ(real.matrix_instructions.at(mnemonic), shape) << processor;
      }
      EXPECT_GE(real.limits.lds_bytes, generic.limits.lds_bytes) << processor;
      ++covered;
    }
  }
  EXPECT_GT(covered, 0U);
}

TEST(Architecture, AnswersToRocRollersCapabilityNames) {
  const Architecture& gfx950 = GetArchitecture("gfx950");
  EXPECT_EQ(gfx950.GetCapability("HasMFMA"), 0);
  EXPECT_EQ(gfx950.GetCapability("MaxLdsSize"), 163840);
  EXPECT_EQ(gfx950.GetCapability("MaxVmcnt"), 63);
  EXPECT_EQ(gfx950.GetCapability("MaxLgkmcnt"), 15);
  EXPECT_EQ(gfx950.GetCapability("DefaultScaleBlockSize"), 32);
  EXPECT_FALSE(gfx950.HasCapability("HasWave32"));
  EXPECT_FAILS(gfx950.GetCapability("HasWMMA"), Status::NotFound, "gfx950", "HasWMMA");
  EXPECT_EQ(GetArchitecture("gfx1201").GetCapability("DefaultWavefrontSize"), 32);
  EXPECT_EQ(GetArchitecture("gfx1201").GetCapability("MaxVmcnt"), 63);
}

TEST(Architecture, DescribesInstructions) {
  const Architecture& gfx942 = GetArchitecture("gfx942");
  EXPECT_EQ(
      gfx942.GetInstructionInfo("ds_read_b32"),
      (InstructionInfo{.wait_count = 1, .wait_queues = {WaitQueue::Lds}, .max_offset = 65535}));
  EXPECT_TRUE(gfx942.GetInstructionInfo("s_cbranch_scc0").is_branch);
  EXPECT_EQ(gfx942.GetInstructionInfo("v_unheard_of"), InstructionInfo());
}

// The values of k for square instructions of one size and input type.
std::set<unsigned> Depths(const char* name, unsigned size, MatrixType type) {
  std::set<unsigned> depths;
  for (const auto& [mnemonic, shape] : GetArchitecture(name).matrix_instructions) {
    if (shape.m == size && shape.n == size && shape.a == type) depths.insert(shape.k);
  }
  return depths;
}

TEST(Architecture, ListsMatrixShapesByType) {
  using enum MatrixType;
  using Set = std::set<unsigned>;
  EXPECT_EQ(Depths("gfx908", 32, Bf16), (Set{4}));
  EXPECT_EQ(Depths("gfx90a", 32, Bf16), (Set{4, 8}));
  EXPECT_EQ(Depths("gfx942", 32, Bf16), (Set{8}));
  EXPECT_EQ(Depths("gfx950", 16, F16), (Set{16, 32}));
  EXPECT_EQ(Depths("gfx942", 16, Tf32), (Set{8}));
  EXPECT_EQ(Depths("gfx950", 16, Tf32), Set());
  EXPECT_EQ(Depths("gfx942", 16, Fp8Fnuz), (Set{32}));
  EXPECT_EQ(Depths("gfx942", 16, Fp8), Set());
  EXPECT_EQ(Depths("gfx950", 16, Fp8), (Set{32}));
  EXPECT_EQ(Depths("gfx1201", 16, I4), (Set{16, 32}));
  EXPECT_TRUE(GetArchitecture("gfx1030").matrix_instructions.empty());
}

TEST(InlineConstants, GoByTypeAndExactBits) {
  const Architecture& gpu = GetArchitecture("gfx90a");
  const auto is_inline = [&](auto value) { return IsSupportedConstantValue(gpu, value); };
  EXPECT_TRUE(is_inline(-16) && is_inline(64) && is_inline(64U) && is_inline(std::int8_t{-1}));
  EXPECT_FALSE(is_inline(-17) || is_inline(65) || is_inline(~0U) || is_inline(~0ULL));
  EXPECT_TRUE(is_inline(0.0F) && is_inline(-4.0) && is_inline(HalfBits{0xb800}));
  EXPECT_FALSE(is_inline(-0.0F) || is_inline(-0.0) || is_inline(HalfBits{0x8000}));
  EXPECT_TRUE(is_inline(0.15915494F) && is_inline(0.15915494309189532));
  EXPECT_FALSE(is_inline(-0.15915494F) || is_inline(double{0.15915494F}));
  EXPECT_FALSE(is_inline(std::nanf("")) || is_inline(std::numeric_limits<double>::infinity()));
  EXPECT_FALSE(IsSupportedConstantValue(GetArchitecture("sm_90"), 1));
  EXPECT_FALSE(IsSupportedConstantValue(GetArchitecture("host"), 1.0F));
}

TEST(Occupancy, NamesTheScarcestResource) {
  const struct {
    const char* gpu;
    KernelResources kernel;
    unsigned waves;
    unsigned groups;
    const char* limited_by;
  } cases[] = {
      {"gfx942", {.vgprs = 32, .group_size = 256}, 8, 8, "waves"},
      {"gfx942", {.vgprs = 256, .agprs = 128, .group_size = 256}, 2, 2, "vgprs"},
      {"gfx942", {.vgprs = 32, .lds_bytes = 32768, .group_size = 256}, 2, 2, "lds"},
      {"gfx906", {.vgprs = 8, .sgprs = 96, .group_size = 64}, 8, 32, "sgprs"},
      {"gfx906", {.vgprs = 8, .group_size = 128}, 8, 16, "groups"},
      {"gfx1100", {.vgprs = 120, .group_size = 128}, 12, 12, "vgprs"},
      {"gfx1100", {.vgprs = 120, .group_size = 256, .wave_size = 64}, 6, 6, "vgprs"},
      {"sm_90a", {.vgprs = 168, .group_size = 384}, 3, 1, "vgprs"},
      {"sm_90a", {.vgprs = 32, .lds_bytes = 116000, .group_size = 128}, 1, 1, "lds"},
      // These cannot run.
      {"gfx942", {.vgprs = 8, .group_size = 2048}, 0, 0, "group size"},
      {"gfx942", {.lds_bytes = ~std::size_t{0}}, 0, 0, "lds"},
      {"gfx1100", {.vgprs = 257}, 0, 0, "vgprs"},
      {"gfx906", {.vgprs = 256, .group_size = 1024}, 0, 0, "vgprs"},
  };
  for (const auto& [gpu, kernel, waves, groups, limited_by] : cases) {
    const Occupancy occupancy = ComputeOccupancy(GetArchitecture(gpu), kernel);
    EXPECT_EQ(std::tie(occupancy.waves_per_simd, occupancy.groups_per_cu, occupancy.limited_by),
              std::tie(waves, groups, limited_by))
        << gpu;
  }
  EXPECT_FAILS(ComputeOccupancy(GetArchitecture("host"), {}), Status::Unsupported, "host");
  EXPECT_FAILS(ComputeOccupancy(GetArchitecture("gfx942"), {.wave_size = 32}),
               Status::InvalidArgument, "32 lanes");
}

}  // namespace
}  // namespace kiln::test
