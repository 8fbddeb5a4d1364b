#include "runtime/launcher.hpp"

#include "runtime/loaded_program.hpp"

namespace kiln {

Launcher::Launcher(const detail::Queue& queue, std::optional<Stream> stream)
    : profile_(*queue.profile), stream_(queue.stream) {
  if (queue.mark.IsInherited()) detail::FailAfterFork();
  if (stream && stream->native() != stream_)
    stream_ = detail::NativeStreamOf(queue.device, *stream);
  if (profile_.is_enabled.load(std::memory_order_relaxed)) profile_.milliseconds = 0;
}

void Launcher::Launch(const KernelInvoke& invoke, const void* const* values,
                      const std::size_t* sizes, std::size_t count) {
  invoke.LaunchOn(stream_, values, sizes, count);
  if (profile_.is_enabled.load(std::memory_order_relaxed))
    profile_.milliseconds = milliseconds_ += profile_.milliseconds;
}

}  // namespace kiln
