#pragma once

#include <kiln/export.hpp>
#include <kiln/program.hpp>
#include <kiln/stream.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace kiln {

/// A size in up to three dimensions: `{256}` or `{16, 16}`.
struct Size3 {
  std::size_t x = 1;
  std::size_t y = 1;
  std::size_t z = 1;

  bool operator==(const Size3&) const = default;
};

namespace detail {
struct Function;
struct Queue;

/// Sizes that have been checked against a device and a kernel.
struct LaunchShape {
  Size3 work_items;
  std::array<std::uint32_t, 3> group_size{};
  std::array<std::uint32_t, 3> group_count{};
  std::uint32_t dynamic_lds_bytes = 0;
  bool is_empty = false;
  bool has_partial_group = false;
  bool starts_early = false;  ///< Only for a kernel that waits for the one before it by itself.
};
}  // namespace detail

/// One argument of a list that is built at run time. It owns a copy of the value.
class KernelArgument {
 public:
  template <typename T>
    requires std::is_trivially_copyable_v<T>
  KernelArgument(T value) : KernelArgument(&value, sizeof(T)) {}  // NOLINT(*-sizeof-expression)
  KernelArgument(const void* value, std::size_t size)
      : bytes_(static_cast<const char*>(value), size) {}

  const void* data() const { return bytes_.data(); }
  std::size_t size() const { return bytes_.size(); }

 private:
  std::string bytes_;
};

/// MIOpen's name for it.
using OpKernelArg = KernelArgument;

/// A kernel of a program, with its launch sizes, for Handle::Run. It keeps the program loaded.
/// Const members are thread-safe.
class KILN_EXPORT Kernel {
 public:
  /// A blank, which Run refuses.
  Kernel() = default;

  /// `vld` is the size of a group and `vgd` the total of work-items; each has one to three entries.
  /// Throws if the program has no such kernel, or the sizes are past a limit.
  Kernel(const Program& program, std::string_view name, const std::vector<std::size_t>& vld,
         const std::vector<std::size_t>& vgd);

 private:
  friend class Handle;

  std::shared_ptr<const detail::Function> function_;
  detail::LaunchShape shape_;
};

/// A kernel that is ready to launch on the stream that its Handle had when it was made.
///
/// It keeps the program loaded, and a stream that kiln owns alive, even past the Handle. Const
/// members are thread-safe, and none allocates unless it throws.
class KILN_EXPORT KernelInvoke {
 public:
  /// A blank, whose members throw.
  KernelInvoke() = default;

  explicit operator bool() const { return function_ != nullptr; }

  /// Queues the kernel. Throws InvalidArgument, and launches nothing, unless the arguments have the
  /// count and sizes that the binary states.
  template <typename... Args>
  void operator()(Args... args) const {
    static_assert((std::is_trivially_copyable_v<Args> && ...),
                  "kernel arguments are copied as bytes; for a Buffer, pass buffer.get()");
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    static constexpr std::array<std::size_t, sizeof...(Args)> kSizes{sizeof(Args)...};
    const std::array<const void*, sizeof...(Args)> values{static_cast<const void*>(&args)...};
    Launch(values.data(), kSizes.data(), sizeof...(Args));
  }

  /// Allocates only for more than 64 arguments.
  void operator()(const std::vector<KernelArgument>& arguments) const;

  /// As above, from the address and size of each of `count` values.
  void Launch(const void* const* values, const std::size_t* sizes, std::size_t count) const;

  /// Copies with one thing changed, and checked: `invoke.WithGrid({n}).WithStream(s)(x, n)`.
  [[nodiscard]] KernelInvoke WithGrid(Size3 vgd) const;
  [[nodiscard]] KernelInvoke WithSizes(Size3 vld, Size3 vgd) const;
  [[nodiscard]] KernelInvoke WithDynamicLds(std::size_t bytes) const;
  /// The stream is borrowed, and must be of the same device.
  [[nodiscard]] KernelInvoke WithStream(Stream stream) const;

  const std::string& GetName() const;
  Size3 GetLocalDims() const;
  Size3 GetGlobalDims() const { return shape_.work_items; }
  Stream GetStream() const;

 private:
  friend class Handle;
  friend class Launcher;

  KernelInvoke(std::shared_ptr<const detail::Function> function, const detail::LaunchShape& shape,
               std::shared_ptr<const detail::Queue> queue);
  const detail::Function& Bound() const;
  void LaunchOn(void* stream, const void* const* values, const std::size_t* sizes,
                std::size_t count) const;

  std::shared_ptr<const detail::Function> function_;
  std::shared_ptr<const detail::Queue> queue_;
  void* stream_ = nullptr;
  detail::LaunchShape shape_;
};

/// The kernels of one key, by cache index. It is a random-access range for Boost.Range and for
/// std::ranges, and owns its elements.
class KernelRange {
 public:
  using value_type = KernelInvoke;
  using const_iterator = std::vector<KernelInvoke>::const_iterator;
  using iterator = const_iterator;

  explicit KernelRange(std::vector<KernelInvoke> kernels) : kernels_(std::move(kernels)) {}

  iterator begin() const { return kernels_.begin(); }
  iterator end() const { return kernels_.end(); }
  bool empty() const { return kernels_.empty(); }
  std::size_t size() const { return kernels_.size(); }

  /// By value, so that the result outlives a temporary range. A blank if there is no such element.
  KernelInvoke operator[](std::size_t index) const {
    return index < size() ? kernels_[index] : KernelInvoke();
  }
  KernelInvoke front() const { return (*this)[0]; }
  KernelInvoke back() const { return (*this)[size() - 1]; }

 private:
  std::vector<KernelInvoke> kernels_;
};

}  // namespace kiln
