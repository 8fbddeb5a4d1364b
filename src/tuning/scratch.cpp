#include "tuning/scratch.hpp"

#include "runtime/handle_access.hpp"

#include <algorithm>
#include <vector>

namespace kiln {

void Poison(const Handle& handle, void* device, std::size_t bytes) {
  constexpr std::size_t kSeedBytes = 64 << 10;
  const std::vector<unsigned char> seed(std::min(bytes, kSeedBytes), kPoisonByte);
  handle.WriteTo(seed.data(), device, seed.size());
  for (std::size_t done = seed.size(); done < bytes; done *= 2) {
    handle.Copy(device, static_cast<char*>(device) + done, std::min(done, bytes - done));
  }
}

double MeanMilliseconds(const Handle& handle, int calls, const std::function<void()>& enqueue) {
  const auto batch = [&] {
    for (int call = 0; call < calls; ++call) enqueue();
  };
  return HandleAccess(handle).TimeMilliseconds(batch) / static_cast<double>(calls);
}

}  // namespace kiln
