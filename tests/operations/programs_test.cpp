// The operations' own programs, through each GPU compiler.

#include "ops/elementwise/programs.hpp"
#include "common/compilers.hpp"

namespace kiln::test {
namespace {

class OperationPrograms : public CompilerTest {};
KILN_WITH_EVERY_COMPILER(OperationPrograms);

TEST_P(OperationPrograms, CompileWithNoWarningAndNoScratch) {
  if (target.backend() == Backend::Host) GTEST_SKIP() << "the other tests run them";
  const Tensor half{DataType::F16};
  const Tensor brain{DataType::Bf16};
  for (const char* name :
       {"pointwise", "batch_statistics", "batch_norm_forward", "batch_norm_backward"}) {
    const ProgramSpec spec =
        OperationProgram(name, {&half, &half, &brain}, ActivationMode::Elu, "-DBACKWARD -Wall");
    const auto binary = Build(spec.name, spec.params).binary;
    EXPECT_EQ(binary->log, "");
    EXPECT_FALSE(binary->info.kernels.empty());
    for (const KernelInfo& kernel : binary->info.kernels)
      EXPECT_EQ(kernel.scratch_bytes, 0) << kernel.name;
  }
}

}  // namespace
}  // namespace kiln::test
