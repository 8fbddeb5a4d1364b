#include "run_command.hpp"

#include "ops/generated/tuned.hpp"
#include "ops/verifier.hpp"
#include "plan/plan.hpp"
#include "problem/lines.hpp"
#include "support/fail.hpp"
#include "support/process.hpp"
#include "support/task_pool.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <chrono>
#include <future>
#include <iostream>

namespace kiln::cli {
namespace {

constexpr double kBudgetSeconds = 0.05;
constexpr int kMostIterations = 2000;

struct Timing {
  double seconds;  ///< Of one execution.
  int iterations;
};

Timing Time(const Handle& handle, const Executable& executable, const Operands& operands,
            std::optional<int> iterations) {
  const auto time_batch = [&](int count) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; ++i) executable(operands);
    handle.Finish();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    return Timing{elapsed.count() / count, count};
  };
  const auto as_many_as_fit = [](double seconds, const Timing& estimate) {
    return static_cast<int>(std::clamp<double>(seconds / estimate.seconds, 1, kMostIterations));
  };
  Timing warm_up = time_batch(1);
  if (iterations) return time_batch(*iterations);
  // The first execution is too slow a guide to how many will fit.
  if (warm_up.seconds < kBudgetSeconds) {
    warm_up = time_batch(as_many_as_fit(kBudgetSeconds / 5, warm_up));
  }
  return time_batch(as_many_as_fit(kBudgetSeconds, warm_up));
}

class Runner {
 public:
  Runner(const RunOptions& options, const Settings& settings, std::ostream* progress)
      : options_(options),
        progress_(progress),
        handle_(settings),
        plan_options_(PlanOptionsFor(handle_)) {
    plan_options_.specializes = options.specializes;
    if (options.tuning) plan_options_.tuning = Tuning::Parse(*options.tuning);
  }

  Report Run(const std::vector<ProblemLine>& lines) {
    std::vector<std::future<TunedExecutable>> executables = Load(lines);
    auto executable = executables.begin();
    for (const ProblemLine& line : lines) {
      if (line.error) AddError({{"place", line.place}, {"line", line.text}}, *line.error);
      for (const Problem& problem : line.problems) {
        const Row row = {{"place", line.place}, {"line", ToLine(problem)}, {"weight", line.weight}};
        try {
          Measure(row, problem, (executable++)->get());
        } catch (const Error& error) {
          AddError(row, error);
        }
      }
    }
    return Summary();
  }

 private:
  using Row = nlohmann::ordered_json;

  /// All are loaded before any is timed, so that compiling does not disturb the clock.
  std::vector<std::future<TunedExecutable>> Load(const std::vector<ProblemLine>& lines) const {
    TaskPool pool(UsableCores());
    std::vector<std::future<TunedExecutable>> executables;
    for (const ProblemLine& line : lines) {
      for (const Problem& problem : line.problems) {
        executables.push_back(pool.Submit([this, &problem] { return Load(problem); }));
      }
    }
    return executables;
  }

  TunedExecutable Load(const Problem& problem) const {
    if (!options_.tuning && !options_.specializes) return LoadTuned(handle_, problem);
    return {Executable(handle_, MakePlan(problem, plan_options_)), {}};
  }

  void Measure(Row row, const Problem& problem, const TunedExecutable& tuned) {
    const Executable& executable = tuned.executable;
    const std::string_view match = options_.tuning ? "given" : ToString(tuned.result.match);
    const Plan& plan = executable.plan();
    const Verifier verifier(handle_, problem, plan.workspace_bytes);
    const Timing timing = Time(handle_, executable, verifier.operands(), options_.iterations);
    const double milliseconds = timing.seconds * 1e3;
    const double tflops = problem.FlopCount() / timing.seconds / 1e12;
    const double gbps = problem.BytesMoved() / timing.seconds / 1e9;
    row.update({{"milliseconds", milliseconds},
                {"tflop_per_second", tflops},
                {"gb_per_second", gbps},
                {"iterations", timing.iterations},
                {"tuning", plan.tuning.ToString()},
                {"match", match},
                {"kernels", plan.kernels.size()},
                {"workspace_bytes", plan.workspace_bytes}});
    std::string text =
        fmt::format("{}\n  {:.4f} ms  {:.4g} TFLOP/s  {:.4g} GB/s  {} ({})", Title(row),
                    milliseconds, tflops, gbps, plan.tuning.ToString(), match);
    if (options_.verifies) {
      verifier.Poison();
      executable(verifier.operands());
      text += AddVerdict(row, verifier.Check());
    }
    if (progress_ != nullptr) *progress_ << text << '\n' << std::flush;
    total_milliseconds_ += milliseconds * row["weight"].get<double>();
    ++ran_;
    rows_.push_back(std::move(row));
  }

  std::string AddVerdict(Row& row, const Verdict& verdict) {
    row.update({{"verified", verdict.passed()}, {"compared", verdict.compared}});
    if (verdict.passed()) {
      row["worst_error_share"] = verdict.worst_error_share;
      return "  verified";
    }
    row["fault"] = verdict.fault;
    ++wrong_;
    return "\n  WRONG: " + verdict.fault;
  }

  void AddError(Row row, const Error& error) {
    std::cerr << "kiln: " << row["place"].get<std::string>() << ": " << Trim(error.what()) << '\n';
    ++(IsBadInput(error.status()) ? refused_ : failed_);
    row.update({{"error", error.what()}, {"status", ToString(error.status())}});
    rows_.push_back(std::move(row));
  }

  static std::string Title(const Row& row) {
    return fmt::format("{}: {}", row["place"].get<std::string>(), row["line"].get<std::string>());
  }

  Report Summary() const {
    std::string text = fmt::format("{} ran on {} in {:.4f} ms, weighted", ran_,
                                   handle_.GetDeviceName(), total_milliseconds_);
    if (options_.verifies) text += fmt::format("; {} verified", ran_ - wrong_);
    if (wrong_ != 0) text += fmt::format("; {} WRONG", wrong_);
    if (failed_ != 0) text += fmt::format("; {} failed", failed_);
    if (refused_ != 0) text += fmt::format("; {} refused", refused_);
    return {.text = text,
            .json = {{"device", handle_.GetDeviceName()},
                     {"problems", rows_},
                     {"weighted_milliseconds", total_milliseconds_},
                     {"compiles", handle_.GetStatistics().compiles},
                     {"searches", handle_.GetStatistics().searches},
                     {"ran", ran_},
                     {"wrong", wrong_},
                     {"failed", failed_},
                     {"refused", refused_}},
            .failed = wrong_ + failed_ != 0,
            .met_bad_input = refused_ != 0};
  }

  const RunOptions& options_;
  std::ostream* progress_;
  Handle handle_;
  PlanOptions plan_options_;
  std::vector<Row> rows_;
  double total_milliseconds_ = 0;
  int ran_ = 0;
  int wrong_ = 0;
  int failed_ = 0;
  int refused_ = 0;
};

}  // namespace

Report RunProblems(const RunOptions& options, const Settings& settings, std::ostream* progress) {
  const std::vector<ProblemLine> lines = options.problems.Read();
  return Runner(options, settings, progress).Run(lines);
}

}  // namespace kiln::cli
