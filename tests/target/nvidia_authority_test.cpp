// The NVIDIA definitions against the CUDA toolkit, on every processor.

#include "authority.hpp"
#include "support/text.hpp"
#include "target/format/names.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#if __has_include(<cuda_occupancy.h>)
#include <cuda_occupancy.h>
#endif

namespace kiln::test {
namespace {

constexpr std::pair<std::string_view, std::string_view> kCapabilitySamples[] = {
    {"HasAsyncCopy", "cp.async.ca.shared.global [r0], [l0], 16;"},
    {"HasLoadMatrix", "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r0}, [r1];"},
    {"HasStoreMatrix", "stmatrix.sync.aligned.m8n8.x1.shared.b16 [r1], {r0};"},
    {"HasAtomicAdd", "red.global.add.f32 [l0], r0;"},
    {"HasAtomicPackedAddF16", "red.global.add.noftz.f16x2 [l0], r0;"},
    {"HasAtomicPackedAddBf16", "red.global.add.noftz.bf16x2 [l0], r0;"},
    {"HasTMA", "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [l0, {r0}], [r1];"},
    {"HasClusters", "barrier.cluster.arrive;"},
    {"HasDependentLaunch", "griddepcontrol.wait;"},
    {"HasSetMaxRegisters", "setmaxnreg.dec.sync.aligned.u32 64;"},
    {"HasTensorMemory", "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;"},
};

// The registers with which each of `threads` holds its part of a matrix.
std::string Fragment(unsigned elements, MatrixType type, unsigned threads) {
  const bool is_wide = type == MatrixType::F64;
  std::vector<std::string> names(elements * BitsOf(type) / threads / (is_wide ? 64 : 32));
  for (std::size_t i = 0; i < names.size(); ++i)
    names[i] = (is_wide ? "l" : "r") + std::to_string(i);
  return '{' + Join(names, ", ") + '}';
}

// The widths of the operands follow from the shape and types, so these are checked too.
std::string PtxMatrixSample(const std::string& mnemonic, const MatrixInstruction& shape,
                            unsigned n) {
  if (shape.kind == MatrixKind::Mma) {
    return fmt::format(
        "{0} {1}, {2}, {3}, {1};", mnemonic, Fragment(shape.m * n, shape.accumulator, 32),
        Fragment(shape.m * shape.k, shape.a, 32), Fragment(n * shape.k, shape.b, 32));
  }
  const char* scales = shape.accumulator == MatrixType::I32 ? "" : ", 1, 1";
  const char* transposes = BitsOf(shape.a) == 16 ? ", 0, 0" : "";
  return fmt::format("{} {}, l0, l1, 1{}{};",
                     ReplaceAll(mnemonic, fmt::format("n{}k", shape.n), fmt::format("n{}k", n)),
                     Fragment(shape.m * n, shape.accumulator, 128), scales, transposes);
}

NameMap<bool> ClaimsOf(const Architecture& gpu, const NameMap<MatrixInstruction>& all) {
  NameMap<bool> claims;
  for (const auto& [capability, sample] : kCapabilitySamples) {
    claims[std::string(sample)] = gpu.HasCapability(capability);
  }
  for (const auto& [mnemonic, shape] : all) {
    const bool is_claimed = gpu.matrix_instructions.contains(mnemonic);
    claims[PtxMatrixSample(mnemonic, shape, shape.n)] = is_claimed;
    if (shape.n_step == 0) continue;
    for (const unsigned n : {shape.n_step, shape.n - shape.n_step}) {
      claims[PtxMatrixSample(mnemonic, shape, n)] = is_claimed;
    }
  }
  return claims;
}

TEST(Ptxas, AssemblesExactlyTheClaimedInstructions) {
  auto ptxas = FindProgram("ptxas");
  if (!ptxas) ptxas = FindProgram("/usr/local/cuda/bin/ptxas");
  if (!ptxas || RunProgram({*ptxas, "--version"}).output.find("release 13.") == std::string::npos) {
    GTEST_SKIP() << "ptxas of CUDA 13 is not installed";
  }
  const auto gpus = ArchitecturesOf(Backend::Cuda);
  NameMap<MatrixInstruction> all;
  for (const Architecture* gpu : gpus) {
    all.insert(gpu->matrix_instructions.begin(), gpu->matrix_instructions.end());
  }
  for (const Architecture* gpu : gpus) {
    const NameMap<bool> claims = ClaimsOf(*gpu, all);
    std::vector<std::string> samples{
        fmt::format(".version 9.0\n.target {}\n.address_size 64\n"
                    ".entry kernel() {{\n.reg .b32 r<128>;\n.reg .b64 l<8>;",
                    gpu->name)};
    for (const auto& [sample, claim] : claims) samples.push_back(sample);
    samples.emplace_back("}");
    const TemporaryDirectory folder;
    const auto [accepted, output] =
        Assemble({*ptxas, "-arch=" + gpu->name, "-o", folder.path() / "kernel.cubin"}, samples,
                 "samples, line");
    for (std::size_t i = 1; i + 1 < samples.size(); ++i) {
      EXPECT_EQ(accepted[i], claims.at(samples[i]))
          << gpu->name << ": " << samples[i].substr(0, 80);
    }
    EXPECT_EQ(gpu->limits.groups_per_cluster > 1, gpu->HasCapability("HasClusters")) << gpu->name;
  }
}

#if defined(__CUDA_OCC_MAJOR__) && __CUDA_OCC_MAJOR__ >= 12

// The calculator knows the granules, the cap on groups and the sizes that shared memory can have.
int GroupsByNvidia(const Architecture& gpu, const KernelResources& kernel) {
  const auto version = static_cast<int>(ParseSmName(gpu.name)->version);
  const ComputeUnit& unit = gpu.compute_unit;
  cudaOccDeviceProp device;
  device.computeMajor = version / 10;
  device.computeMinor = version % 10;
  device.maxThreadsPerBlock = 1024;
  device.maxThreadsPerMultiprocessor = static_cast<int>(unit.simds * unit.waves_per_simd * 32);
  device.regsPerBlock = device.regsPerMultiprocessor = 65536;
  device.warpSize = 32;
  device.numSms = 1;
  device.sharedMemPerBlock = gpu.limits.static_lds_bytes;
  device.sharedMemPerBlockOptin = gpu.limits.lds_bytes;
  device.sharedMemPerMultiprocessor = unit.lds_bytes;
  device.reservedSharedMemPerBlock = unit.lds_reserved_bytes;
  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = 1024;
  function.numRegs = static_cast<int>(kernel.vgprs);
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = gpu.limits.lds_bytes;
  const cudaOccDeviceState state;
  cudaOccResult result{};
  const cudaOccError error = cudaOccMaxActiveBlocksPerMultiprocessor(
      &result, &device, &function, &state, static_cast<int>(kernel.group_size), kernel.lds_bytes);
  return error == CUDA_OCC_SUCCESS ? result.activeBlocksPerMultiprocessor : -1;
}

TEST(CudaOccupancyCalculator, FitsTheSameNumberOfGroups) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  const auto up_to = [&](unsigned most) { return static_cast<unsigned>(random() % most) + 1; };
  for (const Architecture* gpu : ArchitecturesOf(Backend::Cuda)) {
    for (int i = 0; i < 1000; ++i) {
      const KernelResources kernel{.vgprs = up_to(up_to(255)),
                                   .lds_bytes = up_to(up_to(up_to(gpu->limits.lds_bytes))) - 1,
                                   .group_size = up_to(up_to(1024))};
      ASSERT_EQ(static_cast<int>(ComputeOccupancy(*gpu, kernel).groups_per_cu),
                GroupsByNvidia(*gpu, kernel))
          << fmt::format("{}: {} threads, {} registers, {} bytes", gpu->name, kernel.group_size,
                         kernel.vgprs, kernel.lds_bytes);
    }
  }
}

#else

TEST(CudaOccupancyCalculator, FitsTheSameNumberOfGroups) {
  GTEST_SKIP() << "the build found no cuda_occupancy.h of CUDA 13";
}

#endif

}  // namespace
}  // namespace kiln::test
