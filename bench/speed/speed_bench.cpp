// kiln's tuned and default kernels against the best of the vendor's, interleaved on the same data.

#include "measure.hpp"
#include "ops/generated/tuned.hpp"
#include "ops/verifier.hpp"
#include "problem/lines.hpp"
#include "problem/traffic.hpp"
#include "rotation.hpp"
#include "support/fail.hpp"
#include "support/process.hpp"
#include "support/task_pool.hpp"

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <cmath>
#include <map>
#include <numeric>
#include <sstream>

namespace kiln::bench {
namespace {

struct Options {
  std::filesystem::path file;
  unsigned directions = 0;
  bool is_fused = false;
  bool skips_first_gradient = false;
  bool is_16_bit_only = false;
  double budget_seconds = 10;
  double limit_seconds = HUGE_VAL;
  std::size_t skipped = 0;
  bool is_brief = false;
  bool is_json = false;
  double peak_tflops = NAN;
  double peak_terabytes = NAN;
};

struct Entry {
  std::string place;
  double weight;
  Problem problem;
  std::vector<Call> peers{};
  std::string peer_note{};
};

struct Workload {
  std::vector<Entry> entries;
  std::vector<std::string> bad_places;
};

Workload ReadWorkload(const Options& options) {
  Directions directions;
  for (const int bit : {0, 1, 2}) {
    if ((options.directions >> bit & 1) != 0) directions.push_back(static_cast<Direction>(bit));
  }
  Workload workload;
  std::vector<Entry>& entries = workload.entries;
  std::map<std::string, std::size_t> indices;
  for (const ProblemLine& line : ReadProblemFile(options.file, directions)) {
    const std::string place = std::filesystem::path(line.place).filename();
    const bool is_first = entries.empty();
    for (Problem problem : line.problems) {
      if (problem.FlopCount() == 0) continue;
      if (options.is_16_bit_only && BytesOf(problem.OperandType()) != 2) continue;
      if (options.skips_first_gradient && is_first && problem.ResultIndex() == 1) continue;
      if (options.is_fused)
        problem.epilogue =
            std::holds_alternative<Gemm>(problem.operation) ? kBiasAndGelu : kBiasAndRelu;
      // A log has a line for each call.
      const auto [known, is_new] = indices.emplace(ToLine(problem), entries.size());
      if (is_new) entries.push_back({place, 0, problem});
      entries[known->second].weight += static_cast<double>(line.weight);
    }
    if (line.error) {
      fmt::print(stderr, "{}: {}\n", line.place, line.error->what());
      workload.bad_places.push_back(place);
    }
  }
  if (entries.empty()) Fail(Status::InvalidArgument, "the file has no convolution or GEMM to time");
  return workload;
}

std::string_view KindOf(const Problem& problem) {
  constexpr std::array<std::string_view, 3> kDirections{"forward", "data", "weights"};
  const auto* convolution = std::get_if<Convolution>(&problem.operation);
  return convolution == nullptr ? "gemm"
                                : kDirections.at(static_cast<std::size_t>(convolution->direction));
}

struct Times {
  double tuned = 0, untuned = 0, peer = 0, roofline = 0;
};

class Summary {
 public:
  void Add(const Times& times, double weight) {
    total_ = {total_.tuned + weight * times.tuned, total_.untuned + weight * times.untuned,
              total_.peer + weight * times.peer, total_.roofline + weight * times.roofline};
    log_of_speed_ += std::log(times.peer / times.tuned);
    log_of_default_ += std::log(times.tuned / times.untuned);
    slowest_ = std::min(slowest_, times.peer / times.tuned);
    ++count_;
  }

  void Print(std::string_view kind) const {
    PrintRow("weighted", kind, 1, total_,
             fmt::format("geometric mean {:.3f}, slowest {:.3f}; default against tuned {:.3f}",
                         std::exp(log_of_speed_ / count_), slowest_,
                         std::exp(log_of_default_ / count_)));
  }

  static void PrintRow(std::string_view place, std::string_view kind, double weight,
                       const Times& times, std::string_view rest) {
    const std::string roofline = std::isnan(times.roofline)
                                     ? "-"
                                     : fmt::format("{:.0f}%", 100 * times.roofline / times.tuned);
    fmt::print("{:<17}{:<8}{:>5}{:>10.1f}{:>10.1f}{:>10.1f}{:>7.3f}{:>10}  {}\n", place, kind,
               weight, times.tuned * 1e6, times.untuned * 1e6, times.peer * 1e6,
               times.peer / times.tuned, roofline, rest);
    std::fflush(stdout);
  }

 private:
  Times total_;
  double log_of_speed_ = 0, log_of_default_ = 0, slowest_ = HUGE_VAL;
  int count_ = 0;
};

/// In every order, because a card at its power limit slows down in a rhythm that one order can
/// meet.
std::vector<double> MeansOf(const std::vector<Rotation::Timer>& timers, int rounds) {
  std::vector<std::size_t> order(timers.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<double> means(timers.size());
  for (int round = 0; round < rounds; ++round, std::ranges::next_permutation(order)) {
    for (const std::size_t index : order) means[index] += timers[index]() / rounds;
  }
  return means;
}

void PrintJson(const nlohmann::ordered_json& object) {
  fmt::print("{}\n", object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  std::fflush(stdout);
}

/// Shares the time among the problems: their searches get what the rest of the work leaves.
class Schedule {
 public:
  explicit Schedule(const Options& options)
      : limit_seconds_(options.limit_seconds), most_seconds_(options.budget_seconds) {}

  bool IsOver() const { return Elapsed() + OtherWork() > limit_seconds_; }

  double SearchSeconds(std::size_t problems_left) const {
    constexpr double kLeastUseful = 0.5;
    const double share = (limit_seconds_ - Elapsed()) / static_cast<double>(problems_left);
    return std::min(most_seconds_, std::max(share - OtherWork(), kLeastUseful));
  }

  void CountProblem(double search_seconds) {
    searched_seconds_ += search_seconds;
    ++done_;
  }

 private:
  double Elapsed() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  /// For each problem so far. The first ones also pay for the start, so they count as a few.
  double OtherWork() const { return (Elapsed() - searched_seconds_) / std::max(done_, 8); }

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double limit_seconds_;
  double most_seconds_;
  double searched_seconds_ = 0;
  int done_ = 0;
};

struct Outcome {
  Times times;
  std::string tuning;
  std::size_t tried = 0;
  double search_seconds = 0;
  std::string peer_fault{};
};

class Benchmark {
 public:
  explicit Benchmark(Options options) : options_(std::move(options)) {
    std::ostringstream device;
    handle_.Print(device);
    if (std::isnan(options_.peak_tflops) &&
        device.str().find("H100 80GB HBM3") != std::string::npos) {
      options_.peak_tflops = 790;
      options_.peak_terabytes = 3;
    }
  }

  void Run() {
    Workload workload = ReadWorkload(options_);
    PrintHeading(workload);
    std::map<std::string_view, Summary> summaries;
    auto left = std::span(workload.entries);
    left = left.subspan(std::min(options_.skipped, left.size()));
    for (std::size_t prepared = 0; !left.empty() && !schedule_.IsOver(); --prepared) {
      if (prepared == 0) prepared = PrepareSome(left);
      Entry& entry = left.front();
      if (vendor_ && vendor_->ProposesOnTheDevice()) Propose(entry);
      const Outcome outcome = Measure(entry, schedule_.SearchSeconds(left.size()));
      schedule_.CountProblem(outcome.search_seconds);
      PrintOutcome(entry, outcome);
      for (const auto kind : {KindOf(entry.problem), std::string_view("all")})
        summaries[kind].Add(outcome.times, entry.weight);
      entry.peers.clear();
      left = left.subspan(1);
    }
    if (options_.is_json) return;
    if (summaries.size() == 2) summaries.erase("all");
    for (const auto& [kind, summary] : summaries) summary.Print(kind);
    if (!left.empty()) fmt::print("The time ran out with {} problems left\n", left.size());
  }

 private:
  void PrintHeading(const Workload& workload) const {
    const std::string peers =
        vendor_ ? vendor_->Versions() : "no peer for this device in this build";
    if (!options_.is_json) {
      fmt::print("{}, {}\n{:<25}{:>5}{:>10}{:>10}{:>10}{:>7}{:>10}\n", handle_.GetDeviceName(),
                 peers, "line", "count", "tuned us", "default", "peer", "speed", "roofline");
      std::fflush(stdout);
      return;
    }
    auto problems = nlohmann::ordered_json::array();
    for (const Entry& entry : workload.entries) {
      problems.push_back({{"place", entry.place},
                          {"kind", KindOf(entry.problem)},
                          {"count", entry.weight},
                          {"line", ToLine(entry.problem)}});
    }
    PrintJson({{"device", handle_.GetDeviceName()},
               {"peers", peers},
               {"problems", problems},
               {"bad_lines", workload.bad_places}});
  }

  void PrintOutcome(const Entry& entry, const Outcome& outcome) const {
    const Times& times = outcome.times;
    if (options_.is_json) {
      PrintJson({{"tuned_us", times.tuned * 1e6},
                 {"default_us", times.untuned * 1e6},
                 {"peer_us", times.peer * 1e6},
                 {"roofline_us", times.roofline * 1e6},
                 {"tuning", outcome.tuning},
                 {"tried", outcome.tried},
                 {"peer_fault", outcome.peer_fault},
                 {"peer_note", entry.peer_note}});
      return;
    }
    std::string rest = outcome.tuning;
    if (!outcome.peer_fault.empty()) rest += "  peer: " + outcome.peer_fault;
    if (!entry.peer_note.empty()) rest += "  " + entry.peer_note;
    if (std::isnan(times.peer)) rest += "  " + ToLine(entry.problem);
    Summary::PrintRow(entry.place, KindOf(entry.problem), entry.weight, times, rest);
  }

  void Propose(Entry& entry) const {
    if (!entry.problem.expression.text.empty() || !entry.problem.quantization.empty()) return;
    try {
      entry.peers = vendor_->Propose(entry.problem, peer_workspace_.get());
    } catch (const Error& error) {
      entry.peer_note = error.what();
    }
  }

  /// Compiles for the first few, on both sides, while nothing is timed. Gives their count.
  std::size_t PrepareSome(std::span<Entry> entries) const {
    const auto count = std::min<std::size_t>({entries.size(), UsableCores(), 16});
    TaskPool(UsableCores()).ForEach(count, [&](std::size_t index) {
      Entry& entry = entries[index];
      if (vendor_ && !vendor_->ProposesOnTheDevice()) Propose(entry);
      try {
        handle_.LoadPrograms(
            LaunchPlan::Of(MakePlan(entry.problem, PlanOptionsFor(handle_))).Programs());
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it comes again in the entry's turn.
      }
    });
    return count;
  }

  Outcome Measure(const Entry& entry, double search_seconds) const {
    constexpr double kReadingSeconds = 3e-3;
    const Problem& problem = entry.problem;
    const std::chrono::duration<double> budget(search_seconds);
    const auto start = std::chrono::steady_clock::now();
    const auto [tuned, result] =
        LoadTuned(handle_, problem, {.search = budget.count() > 0, .budget = budget});
    const std::chrono::duration<double> searched = std::chrono::steady_clock::now() - start;
    Outcome outcome{.tuning = tuned.plan().tuning,
                    .tried = result.tried.size(),
                    .search_seconds = std::min(searched, budget).count()};
    const Executable untuned(handle_, MakePlan(problem, PlanOptionsFor(handle_)));
    const Verifier verifier(handle_, problem,
                            std::max(tuned.plan().workspace_bytes, untuned.plan().workspace_bytes));
    Addresses operands = verifier.operands();
    Buffer bias;
    if (problem.epilogue.has_bias) {
      // The verifier's is as little aligned as kiln allows, which cuBLASLt does not.
      const std::size_t bytes =
          problem.Result().dims[problem.BiasDim()] * BytesOf(problem.Result().type);
      bias = handle_.Create(bytes);
      handle_.Copy(operands[Operand::Bias], bias.get(), bytes);
      operands[Operand::Bias] = bias.get();
    }
    const Rotation rotation(handle_, vendor_.get(), problem, operands, options_.is_brief);

    std::vector<Rotation::Timer> timers;
    // What is checked is the replay, since a graph may have missed some of a library's work.
    const auto enter = [&](const Call& call, void* workspace) {
      timers.push_back(rotation.TimerOf(call, workspace, kReadingSeconds));
      verifier.Poison();
      timers.back()();
      return verifier.Check().fault;
    };
    for (const Executable* executable : {&tuned, &untuned}) {
      if (const std::string fault = enter(*executable, verifier.operands()[Operand::Workspace]);
          !fault.empty())
        Fail(Status::Internal, "{}, {}: {}", ToLine(problem), executable->plan().tuning, fault);
    }
    // It keeps its time despite a fault: the tolerance is kiln's, and Winograd, for one, rounds
    // more.
    if (const Call peer = rotation.Quickest(entry.peers, peer_workspace_.get()))
      outcome.peer_fault = enter(peer, peer_workspace_.get());

    std::vector<double> means = MeansOf(timers, options_.is_brief ? 1 : 12);
    means.resize(3, NAN);
    outcome.times = {means[0], means[1], means[2],
                     std::max(problem.FlopCount() / options_.peak_tflops,
                              BytesTouched(problem) / options_.peak_terabytes) /
                         1e12};
    return outcome;
  }

  Options options_;
  Schedule schedule_{options_};
  Handle handle_;
  std::unique_ptr<Vendor> vendor_ = OpenVendor(handle_);
  Buffer peer_workspace_ = vendor_ ? handle_.Create(kPeerWorkspaceBytes) : Buffer();
};

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  return kiln::bench::Main([&] {
    kiln::bench::Options options;
    CLI::App app("Times kiln's kernels, and those of MIOpen and hipBLASLt or cuDNN and cuBLASLt");
    app.add_option("file", options.file, "Problems, one on each line")->required();
    app.add_option("-F", options.directions,
                   "In place of each line's: 1 forward, 2 backward data, 4 weights");
    app.add_flag("--no-first-gradient", options.skips_first_gradient,
                 "Leave out the first layer's backward data, as training does");
    app.add_flag("--fused", options.is_fused,
                 "Add a bias, and a ReLU to a convolution or a GELU to a GEMM");
    app.add_flag("--16-bit", options.is_16_bit_only, "Only the fp16 and bf16 lines");
    app.add_option("--budget", options.budget_seconds, "Seconds to tune a problem with no record");
    app.add_option("--time-limit", options.limit_seconds,
                   "Seconds in all: searches are shortened, and then problems are left out");
    app.add_option("--skip", options.skipped, "Leave out so many problems at the start");
    app.add_flag("--brief", options.is_brief, "Verify as usual, but time one call only");
    app.add_flag("--json", options.is_json,
                 "Print JSON Lines: the list of problems, and then each one's result");
    auto* const tflops = app.add_option("--peak-tflops", options.peak_tflops,
                                        "For the roofline, which is known only for an H100");
    app.add_option("--peak-terabytes", options.peak_terabytes, "The same, for memory")
        ->needs(tflops);
    tflops->needs("--peak-terabytes");
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      std::exit(app.exit(error));  // NOLINT(concurrency-mt-unsafe)
    }
    kiln::bench::Benchmark(options).Run();
  });
}
