#pragma once

#include "support/files.hpp"

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

struct WorkerRequest {
  fs::path program;
  /// A worker only ever gets requests of one kind, since two compilers cannot share a process.
  std::string kind;
  std::string message;
  /// Starts an error's message: "hipRTC, compiling saxpy.cpp,".
  std::string description;
  unsigned max_workers = 1;
  std::chrono::milliseconds time_limit{};
  std::chrono::milliseconds idle_limit = std::chrono::seconds(30);
};

/// Worker processes that are kept between requests. Thread-safe.
class WorkerPool {
 public:
  WorkerPool();
  ~WorkerPool();

  /// Waits for a free worker, then for its result. Throws the worker's Error, or CompileFailed if
  /// it crashes or passes the time limit.
  std::string Run(const WorkerRequest& request);

 private:
  class Worker;

  /// Null if the caller is to start one.
  std::unique_ptr<Worker> Reserve(const WorkerRequest& request);
  void Release(std::unique_ptr<Worker> worker);

  std::mutex mutex_;
  std::condition_variable released_;
  unsigned busy_ = 0;
  std::vector<std::unique_ptr<Worker>> idle_;  // Least recently used first.
};

}  // namespace kiln
