// One layer at 200 batch and image sizes: the compiles that the default kernels cost, and their
// speed beside kernels that are specialised to each shape.

#include "race.hpp"

#include <cmath>
#include <future>
#include <random>

namespace kiln::bench {
namespace {

constexpr int kShapes = 200;

void Run() {
  const Settings uncached{
      .cache_dir = "", .packs = std::vector<std::filesystem::path>(), .remote_cache = ""};
  const Handle handle(uncached);
  const Handle special_handle(handle.GetStream(), uncached);
  const PlanOptions options = PlanOptionsFor(handle);
  PlanOptions special_options = options;
  special_options.specializes = true;

  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<Problem> problems;
  std::vector<std::future<Executable>> specialised;
  while (problems.size() < kShapes) {
    const std::array size{1 + random() % 64, 7 + random() % 50, 7 + random() % 50};
    const Problem problem = ParseLine(fmt::format("convfp16 -n {} -H {} -W {} -c 128 -k 128 -y 3 "
                                                  "-x 3 -p 1 -q 1 -I NHWC -f NHWC -O NHWC -F 1",
                                                  size[0], size[1], size[2]))
                                .at(0);
    if (std::ranges::count(problems, problem) != 0) continue;
    problems.push_back(problem);
    specialised.push_back(std::async(std::launch::async, [&, problem] {
      return Executable(special_handle, MakePlan(problem, special_options));
    }));
  }
  for (const auto& executable : specialised) executable.wait();

  std::vector<double> ratios;
  double log_sum = 0;
  for (const Problem& problem : problems) {
    const Executable general(handle, MakePlan(problem, options));
    const Executable special = specialised[ratios.size()].get();
    const Verifier verifier(
        handle, problem, std::max(general.plan().workspace_bytes, special.plan().workspace_bytes));
    const auto seconds =
        Race(handle, verifier,
             {[&] { general(verifier.operands()); }, [&] { special(verifier.operands()); }}, 20);
    log_sum += std::log(ratios.emplace_back(seconds[1] / seconds[0]));
  }
  fmt::print(
      "{}: {} shapes took {} compiles, and ran at {:.2f} of specialised speed (geometric mean; "
      "worst {:.2f})\n",
      handle.GetDeviceName(), kShapes, handle.GetStatistics().compiles, std::exp(log_sum / kShapes),
      std::ranges::min(ratios));
}

}  // namespace
}  // namespace kiln::bench

int main() { return kiln::bench::Main(kiln::bench::Run); }
