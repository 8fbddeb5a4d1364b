// parallel_bench [TARGET [MOST WORKERS]]: compiles per second against the number of workers.

#include "kernels.hpp"
#include "measure.hpp"
#include "support/process.hpp"
#include "support/settings.hpp"
#include "support/task_pool.hpp"

namespace kiln::bench {
namespace {

constexpr int kRounds = 3;
constexpr unsigned kProgramsPerWorker = 12;

double CompilesPerSecond(const Target& target, unsigned workers) {
  static int next_index = 0;
  const Compiler compiler(WithEnvironment({.cache_dir = "",
                                           .packs = std::vector<fs::path>(),
                                           .remote_cache = "",
                                           .compile_jobs = workers}));
  const auto compile = [&](unsigned count) {
    TaskPool pool(workers);
    std::vector<std::future<Origin>> builds(count);
    for (auto& build : builds) {
      build = pool.Submit(
          [&, index = next_index++] { return Build(compiler, SaxpySource(index), target); });
    }
    for (auto& build : builds) build.get();
  };
  compile(2 * workers);  // Starts the workers.
  const unsigned count = kProgramsPerWorker * workers;
  return count / Seconds([&] { compile(count); });
}

void Run(const Target& target, unsigned most_workers) {
  std::map<unsigned, std::vector<double>> rates{{most_workers, {}}};
  for (unsigned workers = 1; workers < most_workers; workers *= 2) rates[workers];
  for (int round = 0; round < kRounds; ++round) {
    for (auto& [workers, samples] : rates) samples.push_back(CompilesPerSecond(target, workers));
  }
  fmt::print("{}, {} usable cores\n{:>8}{:>12}{:>10}{:>12}\n", target.Id(), UsableCores(),
             "workers", "compiles/s", "speed-up", "per worker");
  for (const auto& [workers, samples] : rates) {
    const double speed_up = Median(samples) / Median(rates[1]);
    fmt::print("{:>8}{:>12.1f}{:>10.2f}{:>12.2f}\n", workers, Median(samples), speed_up,
               speed_up / workers);
  }
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  using namespace kiln;
  return bench::Main([&] {
    bench::Run(Target::Parse(argc > 1 ? argv[1] : "gfx90a"),
               argc > 2 ? std::stoi(argv[2]) : UsableCores());
  });
}
