#pragma once

#include "support/process.hpp"
#include "support/task_pool.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <future>
#include <vector>

namespace kiln {

/// Calls `work(begin, end)` for each chunk of 0 to `count`, on every core if there are several.
/// If any throws, this throws what the earliest of those chunks did.
inline void ForEachChunk(std::int64_t count, std::int64_t chunk_size,
                         const std::function<void(std::int64_t, std::int64_t)>& work) {
  if (count == 0) return;
  if (count <= chunk_size) return work(0, count);
  TaskPool pool(UsableCores());
  std::vector<std::future<void>> results;
  for (std::int64_t begin = 0; begin < count; begin += chunk_size) {
    results.push_back(
        pool.Submit([&, begin] { work(begin, std::min(begin + chunk_size, count)); }));
  }
  for (std::future<void>& result : results) result.get();
}

}  // namespace kiln
