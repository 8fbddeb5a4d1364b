// How much of the tuned kernels' speed the defaults have. The tuned one is the quickest among the
// first candidates of a search.

#include "measure.hpp"
#include "ops/verifier.hpp"
#include "problem/lines.hpp"
#include "rotation.hpp"
#include "support/fail.hpp"

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <cmath>
#include <deque>
#include <fstream>
#include <map>
#include <set>

namespace kiln::bench {
namespace {

struct Options {
  std::filesystem::path file;
  std::size_t candidates = 64;
  std::filesystem::path earlier;
  std::filesystem::path output;
};

using Tunings = std::vector<std::string>;

/// A problem whose kernels are being compiled. The first plan is the default.
struct Job {
  Problem problem;
  std::vector<Plan> plans;
  std::vector<std::future<Program>> programs{};
};

/// By line, the finalists of a run that wrote this file.
std::map<std::string, Tunings> ReadFinalists(const std::filesystem::path& file) {
  std::map<std::string, Tunings> finalists;
  std::ifstream in(file);
  if (!in) Fail(Status::InvalidArgument, "cannot read {}", file.string());
  for (std::string text; std::getline(in, text);) {
    const auto result = nlohmann::json::parse(text);
    finalists[result.at("line")] = result.at("finalists").get<Tunings>();
  }
  return finalists;
}

class Benchmark {
 public:
  explicit Benchmark(Options options) : options_(std::move(options)), output_(options_.output) {
    if (!options_.output.empty() && !output_)
      Fail(Status::InvalidArgument, "cannot write {}", options_.output.string());
    if (!options_.earlier.empty()) earlier_ = ReadFinalists(options_.earlier);
  }

  void Run() {
    constexpr std::size_t kJobsAhead = 3;
    fmt::print("{}\n{:>10}{:>10}{:>7}\n", handle_.GetDeviceName(), "default us", "tuned", "share");
    std::deque<Job> jobs;
    const auto finish_until = [&](std::size_t left) {
      for (; jobs.size() > left; jobs.pop_front()) Measure(jobs.front());
    };
    for (const ProblemLine& line : ReadProblemFile(options_.file)) {
      if (line.error) Fail(Status::InvalidArgument, "{}: {}", line.place, line.error->what());
      for (const Problem& problem : line.problems) jobs.push_back(Start(problem));
      finish_until(kJobsAhead);
    }
    finish_until(0);
    fmt::print("{} problems: geometric mean {:.3f}, worst {:.3f}\n", count_,
               std::exp(log_of_shares_ / count_), worst_share_);
  }

 private:
  Job Start(const Problem& problem) const {
    PlanOptions options = PlanOptionsFor(handle_);
    Job job{problem, {MakePlan(problem, options)}};
    options.specializes = true;
    const Planner planner(problem, options);
    std::vector<Tuning> tunings = planner.Space();
    const auto known = earlier_.find(ToLine(problem));
    tunings.resize(known != earlier_.end() ? 1 : std::min(tunings.size(), options_.candidates));
    for (const std::string& text : known != earlier_.end() ? known->second : Tunings())
      tunings.push_back(Tuning::Parse(text));
    for (const Tuning& tuning : tunings) job.plans.push_back(planner.MakePlan(tuning));
    for (const Plan& plan : job.plans) {
      for (ProgramSpec& spec : LaunchPlan::Of(plan).Programs())
        job.programs.push_back(handle_.LoadProgramAsync(std::move(spec)));
    }
    return job;
  }

  void Measure(Job& job) {
    constexpr std::size_t kFinalists = 3;
    constexpr int kRounds = 7;
    constexpr double kReadingSeconds = 1e-3;
    const Verifier verifier(
        handle_, job.problem,
        std::ranges::max(job.plans, {}, &Plan::workspace_bytes).workspace_bytes);
    const Rotation rotation(handle_, vendor_.get(), job.problem, verifier.operands(), false);
    for (const auto& program : job.programs) program.wait();
    std::vector<Rotation::Timer> timers;
    std::multimap<double, std::size_t> by_time;
    nlohmann::ordered_json result{{"line", ToLine(job.problem)},
                                  {"default", job.plans.front().tuning_text}};
    for (std::size_t index = 0; index < job.plans.size(); ++index) {
      timers.push_back(rotation.TimerOf(Executable(handle_, job.plans[index]),
                                        verifier.operands()[Operand::Workspace], kReadingSeconds));
      if (index == 0) continue;
      const double seconds = timers.back()();
      by_time.emplace(seconds, index);
      result["candidates_us"][job.plans[index].tuning_text] = seconds * 1e6;
    }

    // Timed afresh, since the best of many readings is partly luck.
    std::map<std::size_t, std::vector<double>> readings{{0, {}}};
    for (const auto& [seconds, index] : by_time) {
      if (readings.size() > kFinalists) break;
      readings[index];
      result["finalists"].push_back(job.plans[index].tuning_text);
    }
    for (int round = 0; round < kRounds; ++round) {
      for (auto& [index, seconds] : readings) seconds.push_back(timers[index]());
    }
    const auto median = [](const auto& each) { return Median(each.second); };
    const std::size_t winner = std::ranges::min_element(readings, {}, median)->first;
    for (const std::size_t index : std::set<std::size_t>{0, winner}) {
      verifier.Poison();
      Executable(handle_, job.plans[index])(verifier.operands());
      if (const Verdict verdict = verifier.Check(); !verdict.passed()) {
        Fail(Status::Internal, "{}, {}: {}", ToLine(job.problem), job.plans[index].tuning_text,
             verdict.fault);
      }
    }
    result["tuned"] = job.plans[winner].tuning_text;
    result["default_us"] = Median(readings[0]) * 1e6;
    result["tuned_us"] = Median(readings[winner]) * 1e6;
    Report(result);
  }

  void Report(const nlohmann::ordered_json& result) {
    const double untuned = result["default_us"];
    const double tuned = result["tuned_us"];
    fmt::print("{:>10.1f}{:>10.1f}{:>7.3f}  {}\n", untuned, tuned, tuned / untuned,
               result["line"].get<std::string>());
    std::fflush(stdout);
    output_ << result << '\n' << std::flush;
    log_of_shares_ += std::log(tuned / untuned);
    worst_share_ = std::min(worst_share_, tuned / untuned);
    ++count_;
  }

  Options options_;
  std::ofstream output_;
  std::map<std::string, Tunings> earlier_;
  Handle handle_;
  std::unique_ptr<Vendor> vendor_ = OpenVendor(handle_);
  double log_of_shares_ = 0;
  double worst_share_ = 1;
  int count_ = 0;
};

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  return kiln::bench::Main([&] {
    kiln::bench::Options options;
    CLI::App app("Times each problem's default kernels against the best of a search");
    app.add_option("file", options.file, "Problems, one on each line")->required();
    app.add_option("--candidates", options.candidates, "How many of a search's first to time")
        ->check(CLI::PositiveNumber);
    app.add_option("-o", options.output, "Write every candidate's time there, as JSON Lines");
    app.add_option("--earlier", options.earlier,
                   "Such a file, whose finalists take the place of a new search");
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      std::exit(app.exit(error));  // NOLINT(concurrency-mt-unsafe)
    }
    kiln::bench::Benchmark(options).Run();
  });
}
