#pragma once

#include "compiler/compiler.hpp"
#include "compiler/planned_program.hpp"
#include "conformance/device_test.hpp"
#include "random_case.hpp"

namespace kiln::test {

inline constexpr const char* kNhwc = " -I NHWC -f NHWC -O NHWC";

/// The kind of 8-bit floats that the target multiplies itself, if any.
inline std::array<DataType, 2> OwnTypes(const Target& target) {
  using enum DataType;
  return target.processor() == "gfx942" ? std::array{Fp8Fnuz, Bf8Fnuz} : std::array{Fp8, Bf8};
}

inline void ExpectNoScratch(const Plan& plan, const Target& target) {
  const Sandbox sandbox;
  const Compiler compiler(sandbox.MakeSettings());
  for (const PlannedKernel& planned : plan.kernels) {
    const auto binary =
        compiler.Build({PlannedInput(planned.spec), std::make_shared<SourceMap>(), target}).binary;
    const KernelInfo& kernel = binary->FindKernel(planned.spec.name);
    EXPECT_EQ(kernel.spilled_registers + kernel.scratch_bytes, 0) << planned.spec.name;
  }
}

class EightBitTest : public DeviceTest {
 protected:
  /// The host also runs the kernels of GPUs, with models of their matrix instructions.
  std::vector<PlanOptions> EachTarget() const {
    std::vector options{PlanOptionsFor(handle())};
    if (!Is(Backend::Host)) return options;
    for (const char* target : {"gfx942", "gfx950", "gfx1201"})
      options.push_back({Target::Parse(target), 4});
    return options;
  }
};

}  // namespace kiln::test
