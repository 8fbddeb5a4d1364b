#pragma once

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

/// Plans the problem with random choices from its whole space, runs it and checks it.
inline void ExpectRandomPlanVerifies(const Handle& handle, const Problem& problem,
                                     PlanOptions options, std::mt19937& random,
                                     OtherReference (*make_reference)(const Inputs&) = nullptr) {
  options.specializes = random() % 2 == 0;
  options.compute_units = 1 + random() % 64;
  const Planner planner(problem, options);
  const std::vector<Tuning> space = planner.Space();
  Tuning tuning = space[random() % 3 == 0 ? 0 : random() % space.size()];
  if (random() % 4 == 0) tuning.split = 2 + static_cast<int>(random() % 3);
  const std::string command =
      fmt::format("\"{}\" --tuning {}{}", ToLine(problem), tuning.ToString(),
                  options.specializes ? " --specialize" : "");
  SCOPED_TRACE(command);
  Log(LogLevel::Info, "kiln run --verify {}", command);  // For a case that hangs or crashes.

  const Executable executable(handle, planner.MakePlan(tuning));
  const Verifier verifier(handle, problem, executable.plan().workspace_bytes);
  executable(verifier.operands());
  EXPECT_EQ(
      verifier.Check(make_reference != nullptr ? make_reference(verifier.inputs()) : nullptr).fault,
      "");
}

inline Problem RandomProblemWithin(double most_flops, std::mt19937& random) {
  for (;;) {
    if (Problem problem = RandomProblem(random); problem.FlopCount() <= most_flops) return problem;
  }
}

}  // namespace kiln::test
