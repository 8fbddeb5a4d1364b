#pragma once

#include <condition_variable>
#include <mutex>
#include <set>

namespace kiln {

/// A lock for each key, which takes memory only while it is held.
template <typename Key>
class KeyedMutex {
 public:
  class Guard {
   public:
    Guard(KeyedMutex& owner, Key key) : owner_(owner), key_(std::move(key)) {
      std::unique_lock lock(owner_.mutex_);
      owner_.released_.wait(lock, [&] { return owner_.held_.insert(key_).second; });
    }
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;
    ~Guard() {
      const std::scoped_lock lock(owner_.mutex_);
      owner_.held_.erase(key_);
      owner_.released_.notify_all();
    }

   private:
    KeyedMutex& owner_;
    Key key_;
  };

  [[nodiscard]] Guard Lock(Key key) { return {*this, std::move(key)}; }

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  std::set<Key> held_;
};

}  // namespace kiln
