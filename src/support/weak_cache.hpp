#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>

namespace kiln {

/// Finds values that something else keeps alive. Thread-safe.
template <typename Key, typename Value>
class WeakCache {
 public:
  std::shared_ptr<Value> Find(const Key& key) const {
    const std::scoped_lock lock(mutex_);
    const auto found = values_.find(key);
    return found == values_.end() ? nullptr : found->second.lock();
  }

  void Put(const Key& key, const std::shared_ptr<Value>& value) {
    const std::scoped_lock lock(mutex_);
    if (values_.size() >= next_sweep_) {
      std::erase_if(values_, [](const auto& entry) { return entry.second.expired(); });
      next_sweep_ = 2 * values_.size() + kFirstSweep;
    }
    values_[key] = value;
  }

 private:
  static constexpr std::size_t kFirstSweep = 64;

  mutable std::mutex mutex_;
  std::map<Key, std::weak_ptr<Value>> values_;
  std::size_t next_sweep_ = kFirstSweep;
};

}  // namespace kiln
