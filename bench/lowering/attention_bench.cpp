// Times every tuning of each attention line in a file, forward and backward, and verifies the
// default and the quickest. Usage: attention_bench [FILE [TEXT THAT A TUNING MUST HAVE]]

#include "ops/generated/generated_definition.hpp"
#include "ops/lines.hpp"
#include "race.hpp"
#include "tuning/scratch.hpp"

namespace kiln::bench {
namespace {

void TimeTunings(const Handle& handle, const std::string& line, std::string_view wanted) {
  const GeneratedPtr definition = std::move(DefineGenerated(line).at(0));
  std::vector plans{definition->PlanOf(PlanOptionsFor(handle), kDefaultParameters)};
  std::ranges::copy_if(
      definition->Space(PlanOptionsFor(handle)), std::back_inserter(plans),
      [&](const Plan& plan) { return plan.tuning_text.find(wanted) != std::string::npos; });
  std::vector<ProgramSpec> programs;
  std::size_t workspace_bytes = 0;
  for (const Plan& plan : plans) {
    std::ranges::copy(LaunchPlan::Of(plan).Programs(), std::back_inserter(programs));
    workspace_bytes = std::max(workspace_bytes, plan.workspace_bytes);
  }
  handle.LoadPrograms(programs);  // In parallel.

  const Verifier verifier(handle, *definition, workspace_bytes);
  std::vector<Contender> contenders;
  std::vector<std::pair<double, std::size_t>> times;
  for (const Plan& plan : plans) {
    contenders.emplace_back(
        [&, launch = Executable(handle, plan)] { launch(verifier.operands()); });
    const double first = MeanMilliseconds(handle, 1, contenders.back());
    const int calls = std::clamp(static_cast<int>(8 / first), 2, 40);
    times.emplace_back(MeanMilliseconds(handle, calls, contenders.back()), times.size());
  }
  std::ranges::sort(times);
  fmt::print("{}\n", line);
  const auto report = [&](double seconds, std::size_t index, std::string_view label) {
    fmt::print("{:>8}{:>10.1f} us{:>7.1f} TFLOP/s  {}\n", label, seconds * 1e6,
               definition->FlopCount() / seconds / 1e12, plans[index].tuning_text);
  };
  for (const auto& [milliseconds, index] : times) report(milliseconds / 1e3, index, "");
  std::fflush(stdout);
  const std::size_t best = times.front().second;
  const int calls = std::clamp(static_cast<int>(4 / times.front().first), 1, 100);
  const std::vector<double> seconds =
      Race(handle, verifier, {contenders[0], contenders[best]}, calls);
  report(seconds[0], 0, "default");
  report(seconds[1], best, "quickest");
}

void Run(const std::filesystem::path& file, std::string_view wanted) {
  const Handle handle;
  fmt::print("{}\n", handle.GetDeviceName());
  for (const char* direction : {"", " -backward"}) {
    for (const ProblemLine& line : ReadProblemFile(file, {}, OperationVerbs()))
      TimeTunings(handle, line.text + direction, wanted);
  }
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  return kiln::bench::Main([&] {
    kiln::bench::Run(argc > 1 ? argv[1] : "bench/workloads/attention.txt", argc > 2 ? argv[2] : "");
  });
}
