#pragma once

// Tuning a kernel of your own. docs/tuning.md is the manual. The types are plain values, which own
// no device memory.

#include <kiln/export.hpp>
#include <kiln/handle.hpp>
#include <kiln/kernel.hpp>
#include <kiln/tuning.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace kiln {

/// A macro's value: a number, or text such as "float4".
struct MacroValue {
  MacroValue(std::integral auto number) : text(std::to_string(number)) {}
  MacroValue(const char* value) : text(value) {}
  MacroValue(std::string value) : text(std::move(value)) {}

  std::string text;
};

/// A `-D` flag and the values to try.
struct TunableMacro {
  std::string name;
  std::vector<MacroValue> values;
};

/// One point of a kernel's space.
struct KILN_EXPORT Configuration {
  /// Throws NotFound for an unknown macro, and InvalidArgument if it is not a whole number.
  std::int64_t operator[](std::string_view macro) const;

  std::map<std::string, std::string, std::less<>> macros;
  Size3 group_size;
};

/// The space is every combination of the macros' values and the group sizes that the constraint
/// allows, of at most 100,000. The default is the one of least cost, or else the first.
struct TunableKernel {
  /// As for Handle::AddKernel.
  std::string program;
  std::string kernel;
  std::string params{};
  /// Names whatever else the best choice depends on, such as "n=4096". Each has its own record.
  std::string problem{};

  std::vector<TunableMacro> macros{};
  std::vector<Size3> group_sizes{};
  /// The total of work-items.
  std::function<Size3(const Configuration&)> grid{};

  // The rest may be left empty.
  std::function<bool(const Configuration&)> constraint{};
  std::function<std::size_t(const Configuration&)> dynamic_lds_bytes{};
  std::function<std::size_t(const Configuration&)> workspace_bytes{};
  /// A guess at the time, in any unit. A search tries the least first.
  std::function<double(const Configuration&)> cost{};
  /// Queues trusted code that candidates must agree with; a KernelInvoke will do. It takes the
  /// kernel's arguments, with a null workspace. Without it they must agree with the default.
  std::function<void(const std::vector<KernelArgument>&)> reference{};
};

/// How results are compared: Bytes exactly, and the rest within a tolerance.
enum class ElementKind { Bytes, Half, Bfloat16, Float, Double };

/// One argument of a tunable kernel. A value, or a pointer that is only read, converts to one.
struct TuningArgument {
  enum class Use { Value, Output, InOut, Workspace };

  template <typename T>
    requires std::is_trivially_copyable_v<T>
  TuningArgument(T plain) : value(plain) {}
  TuningArgument(KernelArgument plain) : value(std::move(plain)) {}
  TuningArgument(Use how, void* device, std::size_t size, ElementKind elements = ElementKind::Bytes,
                 std::optional<double> relative_tolerance = {})
      : value(device), use(how), bytes(size), kind(elements), tolerance(relative_tolerance) {}

  KernelArgument value;
  Use use = Use::Value;
  std::size_t bytes = 0;
  ElementKind kind = ElementKind::Bytes;
  /// A share of the element's magnitude plus the buffer's mean one. Unset means the kind's own.
  std::optional<double> tolerance;
};

template <typename T>
inline constexpr ElementKind kElementKindOf = std::is_same_v<T, float>    ? ElementKind::Float
                                              : std::is_same_v<T, double> ? ElementKind::Double
                                                                          : ElementKind::Bytes;

/// Memory that the kernel writes without reading it.
template <typename T>
TuningArgument Output(void* device, std::size_t count, std::optional<double> tolerance = {}) {
  return {TuningArgument::Use::Output, device, count * sizeof(T), kElementKindOf<T>, tolerance};
}

/// Memory that the kernel reads and writes.
template <typename T>
TuningArgument InOut(void* device, std::size_t count, std::optional<double> tolerance = {}) {
  return {TuningArgument::Use::InOut, device, count * sizeof(T), kElementKindOf<T>, tolerance};
}

/// Where the kernel takes its workspace. A search brings its own.
inline TuningArgument Workspace() { return {TuningArgument::Use::Workspace, nullptr, 0}; }

struct TunedKernel {
  KernelInvoke invoke;
  Configuration configuration;
  TuningResult result;
};

/// Chooses a configuration as the Handle's policy says, and loads it. A search runs on copies of
/// what the kernel writes, so the caller's memory is as it was. Any thread may call it.
KILN_EXPORT TunedKernel TuneKernel(const Handle& handle, const TunableKernel& kernel,
                                   const std::vector<TuningArgument>& arguments,
                                   const TuningOptions& options = {});

}  // namespace kiln
