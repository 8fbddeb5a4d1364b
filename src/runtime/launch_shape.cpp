#include "runtime/launch_shape.hpp"

#include "support/fail.hpp"

namespace kiln {
namespace {

using Sizes = std::array<std::size_t, 3>;

constexpr std::string_view kAxes = "xyz";

std::string Show(const Sizes& sizes) {
  return fmt::format("{{{}, {}, {}}}", sizes[0], sizes[1], sizes[2]);
}

void CheckGroup(const detail::Function& function, const DeviceProperties& device,
                const Sizes& group) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (group[axis] == 0 || group[axis] > device.max_group_size[axis]) {
      Fail(Status::InvalidArgument, "{}: vld is {}, but {} must be from 1 to {}", function.name,
           Show(group), kAxes[axis], device.max_group_size[axis]);
    }
  }
  const std::size_t size = group[0] * group[1] * group[2];
  const std::size_t device_limit = device.limits.threads_per_group;
  if (const std::size_t limit = std::min(device_limit, function.entry.max_group_size);
      size > limit) {
    Fail(Status::InvalidArgument, "{}: vld {} is {} work-items, but {} {}", function.name,
         Show(group), size,
         limit == device_limit ? "the device allows" : "its launch bounds and registers allow",
         limit);
  }
  const Sizes& required = function.info.required_group_size;
  if (required[0] != 0 && group != required) {
    Fail(Status::InvalidArgument, "{}: vld is {}, but the kernel was compiled for {}",
         function.name, Show(group), Show(required));
  }
}

void CheckLds(const detail::Function& function, const DeviceProperties& device,
              std::size_t dynamic_bytes) {
  const std::size_t limit = device.limits.lds_bytes;
  if (dynamic_bytes > limit || function.info.lds_bytes > limit - dynamic_bytes) {
    Fail(Status::InvalidArgument,
         "{}: {} bytes of static and {} of dynamic LDS are more than the device's {}",
         function.name, function.info.lds_bytes, dynamic_bytes, limit);
  }
}

[[noreturn]] void RefusePartialGroup(const detail::Function& function, const Sizes& group,
                                     const Sizes& items) {
  Sizes rounded;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    rounded[axis] = (items[axis] + group[axis] - 1) / group[axis] * group[axis];
  }
  Fail(Status::Unsupported,
       "{}: vgd {} is not a multiple of vld {}, and {}. Round vgd up to {}, and check the index in "
       "the kernel",
       function.name, Show(items), Show(group),
       function.info.needs_whole_groups ? "it was compiled without -fno-offload-uniform-block"
                                        : "CUDA cannot run a partial group",
       Show(rounded));
}

}  // namespace

Size3 ToSize3(const std::vector<std::size_t>& sizes, const char* what) {
  if (sizes.empty() || sizes.size() > 3) {
    Fail(Status::InvalidArgument, "{} has {} entries; it takes 1 to 3", what, sizes.size());
  }
  return {sizes[0], sizes.size() > 1 ? sizes[1] : 1, sizes.size() > 2 ? sizes[2] : 1};
}

LaunchShape MakeLaunchShape(const detail::Function& function, Size3 vld, Size3 vgd,
                            std::size_t dynamic_lds_bytes) {
  const DeviceProperties& device = function.program.device().properties();
  const Sizes group{vld.x, vld.y, vld.z};
  const Sizes items{vgd.x, vgd.y, vgd.z};
  CheckGroup(function, device, group);
  CheckLds(function, device, dynamic_lds_bytes);

  LaunchShape shape{.work_items = vgd,
                    .dynamic_lds_bytes = static_cast<std::uint32_t>(dynamic_lds_bytes),
                    .is_empty = vgd.x == 0 || vgd.y == 0 || vgd.z == 0};
  std::int64_t total_groups = 1;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    shape.group_size[axis] = static_cast<std::uint32_t>(group[axis]);
    if (shape.is_empty) continue;
    const std::size_t count = (items[axis] - 1) / group[axis] + 1;
    if (items[axis] > device.max_work_items) {
      Fail(Status::InvalidArgument, "{}: vgd is {}, but the device allows {} work-items in {}",
           function.name, Show(items), device.max_work_items, kAxes[axis]);
    }
    if (count > device.max_group_count[axis]) {
      Fail(Status::InvalidArgument, "{}: vgd {} is {} groups in {}, but the device allows {}",
           function.name, Show(items), count, kAxes[axis], device.max_group_count[axis]);
    }
    if (__builtin_mul_overflow(total_groups, count, &total_groups)) {
      Fail(Status::InvalidArgument, "{}: vgd {} is 2^63 groups or more", function.name,
           Show(items));
    }
    shape.group_count[axis] = static_cast<std::uint32_t>(count);
    shape.has_partial_group |= items[axis] % group[axis] != 0;
  }
  if (shape.has_partial_group &&
      (!device.runs_partial_groups || function.info.needs_whole_groups)) {
    RefusePartialGroup(function, group, items);
  }
  return shape;
}

}  // namespace kiln
