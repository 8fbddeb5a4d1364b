// Generated kernels on the host, against oneDNN: its own tilings, and AMD's with a model of each
// matrix instruction.

#include "common/sandbox.hpp"
#include "onednn_reference.hpp"
#include "random_plan.hpp"

namespace kiln::test {
namespace {

class AgainstOneDnn : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(TilingsOf, AgainstOneDnn,
                         testing::Values("host", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950",
                                         "gfx1100", "gfx1201"),
                         [](const auto& test) { return test.param; });

TEST_P(AgainstOneDnn, RandomProblemsAndParameters) {
  const Sandbox sandbox;
  const Handle handle(sandbox.MakeSettings());
  const PlanOptions options{Target::Parse(GetParam())};
  const bool is_modelled = options.target.backend() != Backend::Host;
  const auto& matrix_instructions = options.target.architecture()->matrix_instructions;
  std::mt19937 random(options.target.architecture()->elf_machine);
  for (int round = 0; round < Rounds(is_modelled ? 12 : 100);) {
    const Problem problem = RandomProblemWithin(is_modelled ? 1e6 : 1e8, random);
    const Family family = InstructionsFor(problem, options).front().family;
    if (family == Family::Fma && !matrix_instructions.empty()) continue;
    ExpectRandomPlanVerifies(handle, problem, options, random, OneDnnReference);
    ++round;
  }
}

}  // namespace
}  // namespace kiln::test
