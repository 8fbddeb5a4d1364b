#pragma once

#include <kiln/export.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

namespace detail {
class LoadedProgram;
}

/// What Handle::LoadProgram takes, as a value.
struct ProgramSpec {
  std::string name;
  std::string params{};
  /// The template kernels to instantiate, such as "scale<float, 4>".
  std::vector<std::string> name_expressions{};
};

/// A code object that is loaded on one device. Copies share it, and it stays loaded while any copy,
/// Kernel or KernelInvoke of it exists, even past its Handle. Const members are thread-safe.
class KILN_EXPORT Program {
 public:
  /// A blank, whose members throw.
  Program() = default;

  explicit operator bool() const { return loaded_ != nullptr; }
  bool operator==(const Program&) const = default;

  /// These views last as long as the program is loaded.
  std::string_view GetCodeObject() const;
  std::string_view GetCompileLog() const;

  /// As in the source, without parameters.
  std::vector<std::string> GetKernelNames() const;

 private:
  friend class Handle;
  friend class HandleAccess;
  friend class Kernel;

  explicit Program(std::shared_ptr<detail::LoadedProgram> loaded) : loaded_(std::move(loaded)) {}
  detail::LoadedProgram& Loaded() const;

  std::shared_ptr<detail::LoadedProgram> loaded_;
};

}  // namespace kiln
