#pragma once

#include <kiln/tunable_kernel.hpp>

#include <string>
#include <vector>

namespace kiln {

/// Stand-ins for the memory that a kernel writes, each between guard zones. The caller's own is
/// only read. It borrows its arguments, and one thread may use it.
class Copies {
 public:
  Copies(const Handle& handle, const std::vector<TuningArgument>& arguments);

  std::vector<KernelArgument> Arguments(void* workspace) const;

  /// Whether a run changes what the next one reads.
  bool HasInOut() const;
  void RestoreInOut() const;
  /// Also poisons the outputs and the guards.
  void Reset() const;
  void ZeroOutputs() const;

  /// Takes what they hold now as right.
  void RememberAsExpected();
  /// Says where they differ from that; nothing if they do not.
  std::string FindDifference() const;

 private:
  struct Copy {
    std::size_t position;
    Buffer buffer;
    std::size_t offset;  // Of the data, past the first guard.
    std::vector<unsigned char> expected{};

    char* data() const { return static_cast<char*>(buffer.get()) + offset; }
  };

  const Handle& handle_;
  const std::vector<TuningArgument>& arguments_;
  std::vector<Copy> copies_;
};

}  // namespace kiln
