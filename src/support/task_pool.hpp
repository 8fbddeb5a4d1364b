#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace kiln {

/// Runs tasks on threads that it starts as they are needed. Thread-safe.
class TaskPool {
 public:
  explicit TaskPool(unsigned max_threads) : max_threads_(max_threads) {}
  /// Finishes every task first.
  ~TaskPool();

  template <typename Task>
  auto Submit(Task task) {
    const auto packaged = std::make_shared<std::packaged_task<decltype(task())()>>(std::move(task));
    auto result = packaged->get_future();
    Enqueue([packaged] { (*packaged)(); });
    return result;
  }

 private:
  void Enqueue(std::function<void()> task);
  void Work();

  unsigned max_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::thread> threads_;
  std::size_t idle_threads_ = 0;
  bool is_closing_ = false;
};

}  // namespace kiln
