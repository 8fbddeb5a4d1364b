#pragma once

// A fault ruins a process's use of the device, or ends the process. So `kiln tune` searches in a
// child, which it can start again.

#include "support/files.hpp"
#include "support/subprocess.hpp"

#include <nlohmann/json.hpp>

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace kiln::cli {

inline constexpr const char* kTuneWorkerCommand = "tune-worker";

struct SearchLimits {
  std::optional<double> budget_seconds;
  std::optional<std::uint64_t> workspace_bytes;
  bool is_exhaustive = false;
  bool replaces_records = false;
};

/// The child, from its parent's side. It tunes lines in order, and tells of it in objects with one
/// of these members: "device" once it has one, "running" before each candidate, and "result" or
/// "error" for each line. After "fault" it ends.
class TuneWorker {
 public:
  /// `excluded` applies to the first line.
  TuneWorker(std::span<const std::string> lines, const std::vector<std::string>& excluded,
             const SearchLimits& limits);

  /// Nothing once the child has ended.
  std::optional<nlohmann::ordered_json> NextEvent();
  int Wait() { return process_->Wait(); }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> events_{nullptr, std::fclose};
  std::optional<Subprocess> process_;
};

/// The child's main function.
void ServeAsTuneWorker();

}  // namespace kiln::cli
