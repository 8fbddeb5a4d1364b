#include "support/task_pool.hpp"

#include <utility>

namespace kiln {

TaskPool::~TaskPool() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  for (auto& thread : threads_) thread.join();
}

void TaskPool::Enqueue(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  if (tasks_.size() >= idle_threads_ && threads_.size() < max_threads_) {
    threads_.emplace_back([this] { Work(); });
  }
  tasks_.push_back(std::move(task));
  changed_.notify_one();
}

void TaskPool::Work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    ++idle_threads_;
    changed_.wait(lock, [&] { return is_closing_ || !tasks_.empty(); });
    --idle_threads_;
    if (tasks_.empty()) return;
    auto task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
}

}  // namespace kiln
