#include "rotation.hpp"

#include "tuning/scratch.hpp"

#include <kiln/error.hpp>

#include <cmath>
#include <map>

namespace kiln::bench {
namespace {

/// Three times an H100's L2. An MI300X's last cache is larger still.
std::int64_t BytesToRotate(const Handle& handle) {
  return std::int64_t{handle.GetStream().backend() == Backend::Hip ? 768 : 150} << 20;
}

}  // namespace

Rotation::Rotation(const Handle& handle, const Vendor* vendor, const Problem& problem,
                   const Operands& first)
    : handle_(handle), vendor_(vendor) {
  constexpr std::int64_t kAlignment = 512;
  constexpr std::int64_t kMostCopies = 512;
  std::int64_t bytes = 0;
  for (const Tensor* tensor : problem.Tensors()) bytes += RoundUp(tensor->SpanBytes(), kAlignment);
  copies_.assign(std::clamp<std::int64_t>(CeilDiv(BytesToRotate(handle), bytes), 2, kMostCopies),
                 first);
  memory_ = handle.Create(bytes * copies_.size());
  char* next = static_cast<char*>(memory_.get());
  for (Operands& copy : copies_) {
    for (std::size_t index = 0; const Tensor* tensor : problem.Tensors()) {
      handle.Copy(first.tensors[index], next, tensor->SpanBytes());
      copy.tensors[index++] = next;
      next += RoundUp(tensor->SpanBytes(), kAlignment);
    }
  }
}

double Rotation::SecondsOf(const std::function<void()>& enqueue) const {
  return MeanMilliseconds(handle_, 1, enqueue) / 1e3;
}

double Rotation::RoughSeconds(const Call& call, void* workspace) const {
  Operands operands = copies_.front();
  operands.workspace = workspace;
  call(operands);
  return SecondsOf([&] { call(operands); });
}

Rotation::Timer Rotation::TimerOf(const Call& call, void* workspace, double seconds) const {
  const auto count = static_cast<double>(copies_.size());
  const int laps = static_cast<int>(std::ceil(seconds / RoughSeconds(call, workspace) / count));
  std::function<void()> enqueue = [=, this] {
    for (int lap = 0; lap < laps; ++lap) {
      for (Operands operands : copies_) {
        operands.workspace = workspace;
        call(operands);
      }
    }
  };
  if (vendor_ != nullptr) enqueue = vendor_->Record(enqueue);
  // The first batch keeps the device busy while the host queues the one that is timed.
  return [=, this] {
    enqueue();
    return SecondsOf(enqueue) / laps / count;
  };
}

Call Rotation::Quickest(const std::vector<Call>& calls, void* workspace) const {
  constexpr double kHopeless = 2;
  constexpr double kHostSeconds = 30e-6;
  std::multimap<double, const Call*> by_rough_time;
  for (const Call& call : calls) {
    try {
      by_rough_time.emplace(RoughSeconds(call, workspace), &call);
    } catch (const Error&) {
      handle_.Finish();  // An engine may refuse only now. This throws if it did worse than that.
    }
  }
  std::map<double, const Call*> by_time;
  for (const auto& [rough, call] : by_rough_time) {
    if (rough > kHopeless * by_rough_time.begin()->first + kHostSeconds) break;
    by_time[TimerOf(*call, workspace, 1e-3)()] = call;
  }
  return by_time.empty() ? Call() : *by_time.begin()->second;
}

}  // namespace kiln::bench
