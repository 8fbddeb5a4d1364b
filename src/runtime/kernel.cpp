#include <kiln/kernel.hpp>

#include "runtime/launch_shape.hpp"
#include "runtime/queue.hpp"
#include "support/fail.hpp"

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <span>

namespace kiln {
namespace {

[[noreturn]] void RefuseArguments(const detail::Function& function,
                                  std::span<const std::size_t> given) {
  const auto& wanted = function.argument_sizes;
  if (given.size() != wanted.size()) {
    Fail(Status::InvalidArgument, "{} takes {} arguments, but was given {}", function.name,
         wanted.size(), given.size());
  }
  const auto [wrong, right] = std::ranges::mismatch(given, wanted);
  Fail(Status::InvalidArgument, "{}: argument {} of {} is {} bytes, but the kernel takes {} bytes",
       function.name, wrong - given.begin() + 1, given.size(), *wrong, *right);
}

}  // namespace

Kernel::Kernel(const Program& program, std::string_view name, const std::vector<std::size_t>& vld,
               const std::vector<std::size_t>& vgd)
    : function_(program.Loaded().GetFunction(name)),
      shape_(MakeLaunchShape(*function_, ToSize3(vld, "vld"), ToSize3(vgd, "vgd"), 0)) {}

KernelInvoke::KernelInvoke(std::shared_ptr<const detail::Function> function,
                           const LaunchShape& shape, std::shared_ptr<const detail::Queue> queue)
    : function_(std::move(function)),
      queue_(std::move(queue)),
      stream_(queue_->stream),
      shape_(shape) {}

const detail::Function& KernelInvoke::Bound() const {
  if (!function_) [[unlikely]] {
    Fail(Status::InvalidArgument, "the kernel is blank: nothing was added at its cache index");
  }
  function_->program.RefuseIfInherited();
  return *function_;
}

void KernelInvoke::Launch(const void* const* values, const std::size_t* sizes,
                          std::size_t count) const {
  LaunchOn(stream_, values, sizes, count);
}

void KernelInvoke::LaunchOn(void* stream, const void* const* values, const std::size_t* sizes,
                            std::size_t count) const {
  const detail::Function& function = Bound();
  if (!std::ranges::equal(std::span(sizes, count), function.argument_sizes)) [[unlikely]] {
    RefuseArguments(function, {sizes, count});
  }
  Device& device = queue_->device;
  detail::Profile& profile = *queue_->profile;
  const auto enqueue = [&] {
    if (shape_.is_empty) return;
    device.Launch(function.entry.handle, shape_, values, stream);
    if (!function.program.IsKept()) function.program.NoteLaunch(stream);
  };
  try {
    if (!profile.is_enabled.load(std::memory_order_relaxed)) [[likely]] {
      enqueue();
    } else if (shape_.is_empty || device.IsCapturing(stream)) {
      enqueue();
      profile.milliseconds = 0;
    } else {
      profile.milliseconds = device.TimeMilliseconds(stream, std::cref(enqueue));
    }
  } catch (const Error& error) {
    Fail(error.status(), "{}: {}", function.name, error.what());
  }
}

void KernelInvoke::operator()(const std::vector<KernelArgument>& arguments) const {
  constexpr std::size_t kWithoutAllocating = 64;
  boost::container::small_vector<const void*, kWithoutAllocating> values;
  boost::container::small_vector<std::size_t, kWithoutAllocating> sizes;
  for (const KernelArgument& argument : arguments) {
    values.push_back(argument.data());
    sizes.push_back(argument.size());
  }
  Launch(values.data(), sizes.data(), arguments.size());
}

KernelInvoke KernelInvoke::WithGrid(Size3 vgd) const { return WithSizes(GetLocalDims(), vgd); }

KernelInvoke KernelInvoke::WithSizes(Size3 vld, Size3 vgd) const {
  KernelInvoke copy = *this;
  copy.shape_ = MakeLaunchShape(Bound(), vld, vgd, shape_.dynamic_lds_bytes);
  return copy;
}

KernelInvoke KernelInvoke::WithDynamicLds(std::size_t bytes) const {
  KernelInvoke copy = *this;
  copy.shape_ = MakeLaunchShape(Bound(), GetLocalDims(), GetGlobalDims(), bytes);
  return copy;
}

KernelInvoke KernelInvoke::WithStream(Stream stream) const {
  KernelInvoke copy = *this;
  copy.stream_ = detail::NativeStreamOf(Bound().program.device(), stream);
  return copy;
}

const std::string& KernelInvoke::GetName() const { return Bound().name; }

Size3 KernelInvoke::GetLocalDims() const {
  return {shape_.group_size[0], shape_.group_size[1], shape_.group_size[2]};
}

Stream KernelInvoke::GetStream() const { return {Bound().program.device().backend(), stream_}; }

}  // namespace kiln
