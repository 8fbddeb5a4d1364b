#pragma once

#include <kiln/buffer.hpp>
#include <kiln/export.hpp>
#include <kiln/kernel.hpp>
#include <kiln/program.hpp>
#include <kiln/settings.hpp>
#include <kiln/stream.hpp>
#include <kiln/target.hpp>
#include <kiln/tuning_policy.hpp>

#include <cstddef>
#include <cstdint>
#include <future>
#include <iosfwd>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace kiln {

/// Where one Handle's programs have come from.
struct Statistics {
  std::uint64_t compiles = 0;
  std::uint64_t failed_compiles = 0;
  std::uint64_t memory_hits = 0;  ///< Held already, by this Handle or another.
  std::uint64_t pack_hits = 0;
  std::uint64_t disk_hits = 0;
  std::uint64_t remote_hits = 0;
  std::uint64_t evictions = 0;        ///< Programs let go for the limit.
  std::uint64_t loaded_programs = 0;  ///< Those that this Handle holds now.
  std::uint64_t searches = 0;         ///< For the quickest kernel.
};

/// A stream on one device, and the kernels that run there. docs/handle.md is its manual.
///
/// Any number of threads may call its const members at once. No call leaves the thread's current
/// device changed. Failures throw Error. In a forked child every member of an inherited Handle
/// throws, and destroying it is harmless.
class KILN_EXPORT Handle {
 public:
  /// Owns a blocking stream on the current device of the first back end that has one: HIP, CUDA,
  /// then the host.
  Handle();
  explicit Handle(const Settings& settings);

  /// Borrows `stream`, which must outlive its use, and works on its device. Null means the null
  /// stream of the current device.
  explicit Handle(Stream stream);
  Handle(Stream stream, const Settings& settings);

  Handle(Handle&& other) noexcept;
  Handle& operator=(Handle&& other) noexcept;
  /// Waits for loads in the background, but not for the stream.
  ~Handle();

  // Kernels

  /// Makes `text` a program or header called `name`, in place of any embedded one or file. Programs
  /// that used another text of that name are compiled again when they are next asked for.
  void AddSource(std::string_view name, std::string text) const;

  /// Loads the program if need be, and binds slot `cache_index` of the key to its kernel.
  /// `vld` is the size of a group and `vgd` the total of work-items. `params` holds compiler flags,
  /// quoted as for a shell. With an empty `algorithm` or `network_config` nothing is registered.
  KernelInvoke AddKernel(std::string_view algorithm, std::string_view network_config,
                         std::string_view program_name, std::string_view kernel_name,
                         const std::vector<std::size_t>& vld, const std::vector<std::size_t>& vgd,
                         std::string_view params, std::size_t cache_index = 0) const;

  /// The kernel in slot 0. Throws NotFound if there is none. Does not allocate.
  KernelInvoke GetKernel(std::string_view algorithm, std::string_view network_config) const;
  KernelRange GetKernels(std::string_view algorithm, std::string_view network_config) const;
  bool HasKernel(std::string_view algorithm, std::string_view network_config) const;
  void ClearKernels(std::string_view algorithm, std::string_view network_config) const;

  KernelInvoke Run(const Kernel& kernel) const;

  // Programs

  Program LoadProgram(std::string_view program_name, std::string_view params) const;
  Program LoadProgram(const ProgramSpec& spec) const;
  std::future<Program> LoadProgramAsync(std::string_view program_name,
                                        std::string_view params) const;
  std::future<Program> LoadProgramAsync(ProgramSpec spec) const;
  /// Loads in parallel. If any fails, it throws the first error once the rest are loaded.
  std::vector<Program> LoadPrograms(const std::vector<ProgramSpec>& specs) const;

  bool HasProgram(std::string_view program_name, std::string_view params) const;
  void AddProgram(const Program& program, std::string_view program_name,
                  std::string_view params) const;
  /// Kernels that were bound to it go on working.
  void ClearProgram(std::string_view program_name, std::string_view params) const;

  /// Keeps at most `count` programs loaded, letting go of the least recently used; `std::nullopt`
  /// means no limit. Held invokers, captured graphs and registered kernels all go on working.
  void SetProgramLimit(std::optional<std::size_t> count) const;

  Statistics GetStatistics() const;

  /// Starts as `Settings::tuning_policy` says, or else as None. Whatever is set here, None too,
  /// outranks the environment.
  void SetTuningPolicy(TuningPolicy policy) const;
  TuningPolicy GetTuningPolicy() const;

  // The stream

  Stream GetStream() const;
  /// Borrows another stream of the same device. Existing invokers keep theirs.
  void SetStream(Stream stream) const;
  void Finish() const;

  /// While it is on, every launch waits for its kernel and records the time, unless it is captured.
  void EnableProfiling(bool enable = true) const;
  bool IsProfilingEnabled() const;
  /// The last launch's milliseconds, plus what has been accumulated since.
  float GetKernelTime() const;
  void AccumKernelTime(float milliseconds) const;
  void ResetKernelTime() const;

  // The device

  Backend GetBackend() const;
  /// The most LDS that one group may use, in bytes.
  std::size_t GetLocalMemorySize() const;
  std::size_t GetGlobalMemorySize() const;
  std::size_t GetWavefrontWidth() const;
  /// As the runtime counts them: on RDNA, pairs of CUs.
  std::size_t GetMaxComputeUnits() const;
  std::size_t GetMaxHardwareComputeUnits() const;
  std::string GetDeviceName() const;
  /// Lives as long as the process.
  const TargetProperties& GetTargetProperties() const;
  std::string GetDbBasename() const;
  static std::string GetDbBasename(const TargetProperties& target, std::size_t num_cu);
  std::ostream& Print(std::ostream& out) const;

  // Memory. Copies are ordered with the stream's work, and done when they return.

  /// Later Buffers come from `allocate`, and go back to `free`. Two nulls restore the default.
  void SetAllocator(AllocateFunction allocate, FreeFunction free, void* context) const;

  Buffer Create(std::size_t bytes) const { return Allocate(bytes, 1); }
  template <typename T>
  Buffer Create(std::size_t count) const {
    return Allocate(count, sizeof(T));
  }

  /// A new buffer with a copy of a contiguous container.
  template <typename Container>
  Buffer Write(const Container& values) const {
    Buffer buffer = Allocate(std::size(values), sizeof(*std::data(values)));
    WriteTo(std::data(values), buffer, buffer.size_bytes());
    return buffer;
  }

  template <typename T>
  std::vector<T> Read(const Buffer& buffer, std::size_t count) const {
    static_assert(std::is_trivially_copyable_v<T>);
    CheckFits(buffer, count, sizeof(T));
    std::vector<T> values(count);
    ReadTo(values.data(), buffer, count * sizeof(T));
    return values;
  }

  void WriteTo(const void* host, const Buffer& buffer, std::size_t bytes) const;
  void WriteTo(const void* host, void* device, std::size_t bytes) const;
  void ReadTo(void* host, const Buffer& buffer, std::size_t bytes) const;
  void ReadTo(void* host, const void* device, std::size_t bytes) const;
  /// Between device addresses. Under stream capture, it becomes a node of the graph.
  void Copy(const void* source, void* destination, std::size_t bytes) const;

 private:
  friend class HandleAccess;
  struct State;

  explicit Handle(State& state) noexcept : state_(&state) {}

  State& Use() const;
  Buffer Allocate(std::size_t count, std::size_t element_bytes) const;
  static void CheckFits(const Buffer& buffer, std::size_t count, std::size_t element_bytes);

  State* state_;  // Owned, but left alone in a forked child.
};

inline std::ostream& operator<<(std::ostream& out, const Handle& handle) {
  return handle.Print(out);
}

}  // namespace kiln
