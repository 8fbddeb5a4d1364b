#pragma once

#include "ops/generated/executable.hpp"
#include "ops/verifier.hpp"
#include "problem/lines.hpp"
#include "random_problem.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace kiln::test {

/// KILN_TEST_EFFORT multiplies the rounds of a random test.
inline int Rounds(int usual) {
  return usual * std::stoi(GetEnvironment("KILN_TEST_EFFORT").value_or("1"));
}

/// KILN_TEST_SEED moves a random test on to other cases.
inline std::mt19937 SeededRandom(std::size_t usual) {
  return std::mt19937(usual + 1000 * std::stoi(GetEnvironment("KILN_TEST_SEED").value_or("0")));
}

inline void Vary(PlanOptions& options, std::mt19937& random) {
  options.specializes = random() % 2 == 0;
  options.compute_units = static_cast<unsigned>(1 + random() % (2U << random() % 6));
}

using MakeReference = OtherReference (*)(const Problem&, const InputValues&);

inline void ExpectPlanVerifies(const Handle& handle, const Problem& problem,
                               const PlanOptions& options, MakeReference make_reference = nullptr) {
  const Plan plan = MakePlan(problem, options);
  const std::string command =
      fmt::format("\"{}\" --tuning {}{}  # on {} units", ToLine(problem), plan.tuning.ToString(),
                  options.specializes ? " --specialize" : "", options.compute_units);
  SCOPED_TRACE(command);
  Log(LogLevel::Info, "kiln run --verify {}", command);  // For a case that hangs or crashes.

  const Executable executable(handle, plan);
  if (make_reference == nullptr) {
    EXPECT_EQ(VerifyOnAllInputs(handle, *Define(problem), plan.workspace_bytes, executable).fault,
              "");
    return;
  }
  const Verifier verifier(handle, problem, plan.workspace_bytes);
  executable(verifier.operands());
  EXPECT_EQ(verifier.Check(make_reference(problem, verifier.inputs())).fault, "");
}

/// With random choices from the problem's whole space.
inline PlanOptions WithRandomTuning(const Problem& problem, PlanOptions options,
                                    std::mt19937& random) {
  Vary(options, random);
  const Planner planner(problem, options);
  const std::vector<Tuning> space = planner.Space();
  options.tuning = space[random() % 3 == 0 ? 0 : random() % space.size()];
  const Tuning split_k = options.tuning->WithSplitK(2 + static_cast<int>(random() % 3));
  if (random() % 4 == 0 && !planner.WhyInvalid(split_k)) options.tuning = split_k;
  return options;
}

inline void ExpectRandomPlanVerifies(const Handle& handle, const Problem& problem,
                                     const PlanOptions& options, std::mt19937& random,
                                     MakeReference make_reference = nullptr) {
  ExpectPlanVerifies(handle, problem, WithRandomTuning(problem, options, random), make_reference);
}

inline Problem RandomProblemWithin(double most_flops, std::mt19937& random) {
  for (;;) {
    if (Problem problem = RandomProblem(random); problem.FlopCount() <= most_flops) return problem;
  }
}

}  // namespace kiln::test
