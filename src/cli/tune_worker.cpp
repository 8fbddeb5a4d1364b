#include "tune_worker.hpp"

#include "support/fail.hpp"

#include <kiln/tuning.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <iostream>
#include <limits>

namespace kiln::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kEventDescriptor = 3;

// If the parent has gone, this ends the child.
void Tell(const Json& event) {
  WriteAll(kEventDescriptor, "the pipe to kiln tune",
           event.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
}

Json Describe(const TuningResult& result) {
  Json candidates = Json::array();
  for (const auto& [parameters, milliseconds, why_skipped] : result.tried) {
    candidates.push_back({{"parameters", parameters}, {"milliseconds", milliseconds}});
    if (!why_skipped.empty()) candidates.back()["skipped"] = why_skipped;
  }
  return {{"match", ToString(result.match)},
          {"parameters", result.parameters},
          {"milliseconds", result.milliseconds},
          {"default_milliseconds", result.default_milliseconds},
          {"workspace_bytes", result.workspace_bytes},
          {"searched", !result.tried.empty()},
          {"space_size", result.space_size},
          {"candidates", candidates}};
}

TuningOptions OptionsOf(const Json& job) {
  TuningOptions options{.search = true, .excluded = job["excluded"]};
  options.workspace_bytes = job.value("workspace_bytes", options.workspace_bytes);
  if (job.contains("budget_seconds")) options.budget.emplace(job["budget_seconds"].get<double>());
  options.on_progress = [](const TuningProgress& progress) {
    Tell({{"running", progress.running},
          {"tried", progress.tried},
          {"space_size", progress.space_size}});
  };
  return options;
}

}  // namespace

TuneWorker::TuneWorker(std::span<const std::string> lines, const std::vector<std::string>& excluded,
                       const SearchLimits& limits) {
  Json job{{"lines", lines}, {"excluded", excluded}, {"replaces", limits.replaces_records}};
  if (limits.workspace_bytes) job["workspace_bytes"] = *limits.workspace_bytes;
  if (limits.budget_seconds) job["budget_seconds"] = *limits.budget_seconds;
  if (limits.is_exhaustive) job["budget_seconds"] = std::numeric_limits<float>::max();
  const FileDescriptor input = MakeMemoryFile("problems");
  WriteAll(input.get(), "the list of problems", job.dump());
  lseek(input.get(), 0, SEEK_SET);

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    Fail(Status::IoFailed, "cannot make a pipe: {}", ErrnoText(errno));
  }
  const FileDescriptor writing_end(ends[1]);
  events_.reset(fdopen(ends[0], "r"));
  process_.emplace(std::vector<std::string>{fs::read_symlink("/proc/self/exe"), kTuneWorkerCommand},
                   SpawnOptions{{input.get(), STDERR_FILENO, STDERR_FILENO, writing_end.get()}});
}

std::optional<Json> TuneWorker::NextEvent() {
  std::string line;
  for (int letter = std::getc(events_.get()); letter != '\n'; letter = std::getc(events_.get())) {
    if (letter == EOF) return std::nullopt;
    line += static_cast<char>(letter);
  }
  return Json::parse(line);
}

void ServeAsTuneWorker() {
  const Json job = Json::parse(std::cin);
  const auto tell_of = [](const char* kind, const Error& error) {
    Tell({{kind, error.what()}, {"status", error.status()}});
  };
  try {
    const Handle handle;
    handle.SetTuningPolicy(job["replaces"] ? TuningPolicy::DbUpdate : TuningPolicy::None);
    Tell({{"device", handle.GetDeviceName()}});
    TuningOptions options = OptionsOf(job);
    for (const Json& line : job["lines"]) {
      try {
        Tell({{"result", Describe(TuneProblem(handle, line.get<std::string>(), options).at(0))}});
      } catch (const Error& error) {
        if (error.status() == Status::DeviceFailed) throw;
        tell_of("error", error);
      }
      options.excluded.clear();
    }
  } catch (const Error& error) {
    tell_of("fault", error);
  }
}

}  // namespace kiln::cli
