// tuning_bench FILE [STEP]: on every STEPth line, what a search within the default budget finds,
// against a search of the whole space. Neither has a cache. KILN_LOG=debug shows every candidate.

#include "ops/generated/tuned.hpp"
#include "race.hpp"
#include "support/log.hpp"

#include <cmath>

namespace kiln::bench {
namespace {

Handle FreshHandle(Stream stream) {
  return Handle(stream, {.cache_dir = "",
                         .packs = std::vector<std::filesystem::path>(),
                         .remote_cache = "",
                         .tuning_policy = TuningPolicy::SearchDbUpdate,
                         .tuning_dir = ""});
}

void Run(const std::filesystem::path& file, std::size_t step) {
  const Handle owner;
  const std::vector<ProblemLine> lines = ReadProblemFile(file);
  double log_of_share = 0;
  double log_of_gain = 0;
  double longest = 0;
  int count = 0;
  for (std::size_t index = 0; index < lines.size(); index += step, ++count) {
    const Problem& problem = lines[index].problems.at(0);
    const Handle handle = FreshHandle(owner.GetStream());
    std::optional<TunedExecutable> quick;
    const double seconds = Seconds([&] { quick = LoadTuned(handle, problem); });
    const TunedExecutable whole = LoadTuned(handle, problem, {.budget = std::chrono::hours(24)});
    for (const auto& [parameters, milliseconds, why_skipped] : whole.result.tried) {
      Log(LogLevel::Debug, "candidate {} {} {} {}", index, parameters, milliseconds, why_skipped);
    }

    const Executable standard(handle, MakePlan(problem, PlanOptionsFor(handle)));
    const Verifier verifier(handle, problem,
                            std::max({quick->result.workspace_bytes, whole.result.workspace_bytes,
                                      standard.plan().workspace_bytes}));
    const auto times = Race(
        handle, verifier,
        {[&] { quick->executable(verifier.operands()); },
         [&] { whole.executable(verifier.operands()); }, [&] { standard(verifier.operands()); }},
        20);
    fmt::print("{}: {} of {} in {:.1f} s; {:.1f} us against {:.1f} for all and {:.1f} untuned\n",
               lines[index].place, quick->result.tried.size(), whole.result.space_size, seconds,
               times[0] * 1e6, times[1] * 1e6, times[2] * 1e6);
    std::fflush(stdout);
    log_of_share += std::log(times[0] / times[1]);
    log_of_gain += std::log(times[2] / times[0]);
    longest = std::max(longest, seconds);
  }
  fmt::print(
      "{}: {:.3f} of the exhaustive winners' time and {:.2f} times the defaults' speed "
      "(geometric means); the longest search took {:.1f} s\n",
      owner.GetDeviceName(), std::exp(log_of_share / count), std::exp(log_of_gain / count),
      longest);
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  return kiln::bench::Main([&] {
    kiln::bench::Run(argc > 1 ? argv[1] : "bench/workloads/resnet50.txt",
                     argc > 2 ? std::max(1UL, std::stoul(argv[2])) : 1);
  });
}
