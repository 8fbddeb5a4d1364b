#pragma once

#include <algorithm>
#include <cstddef>
#include <map>

namespace kiln {

/// Lays blocks out in a workspace, each in the first gap that holds it.
class Arena {
 public:
  std::size_t size() const { return size_; }

  /// Gives its offset.
  std::size_t Take(std::size_t bytes) {
    constexpr std::size_t kAlignment = 256;
    if (bytes == 0) return kNowhere;
    std::size_t offset = 0;
    for (const auto& [start, end] : taken_) {
      if (offset + bytes <= start) break;
      offset = (end + kAlignment - 1) / kAlignment * kAlignment;
    }
    taken_.emplace(offset, offset + bytes);
    size_ = std::max(size_, offset + bytes);
    return offset;
  }

  void Release(std::size_t offset) { taken_.erase(offset); }

  /// The offset of an empty block.
  static constexpr std::size_t kNowhere = static_cast<std::size_t>(-1);

 private:
  std::map<std::size_t, std::size_t> taken_;
  std::size_t size_ = 0;
};

}  // namespace kiln
