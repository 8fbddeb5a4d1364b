#pragma once

#include "compiler/parameter_types.hpp"
#include "python/call.hpp"

namespace kiln::python {

/// One value as a kernel takes it. It needs the GIL.
struct Argument {
  const void* data() const {
    if (bytes) return PyBytes_AsString(bytes.ptr());
    return &word;
  }

  std::uint64_t word = 0;
  nb::object bytes{};  ///< In place of the word, if it is set.
};

/// A kernel's parameters, which Python's values are converted to.
class KernelSignature {
 public:
  KernelSignature(std::string kernel_name, const KernelInfo& kernel, const ParameterTypes& known);

  const std::vector<ParameterType>& types() const { return types_; }
  const std::vector<std::size_t>& sizes() const { return sizes_; }

  /// These throw BadValue, naming the kernel and the argument.
  void RequireCount(std::size_t count) const;
  Argument Convert(std::size_t position, nb::handle value, Call& call) const;
  Array Borrow(std::size_t position, nb::handle value, Call& call) const;

  /// "saxpy: argument 2 (float const*)"
  std::string Label(std::size_t position) const;

 private:
  std::string kernel_name_;
  std::vector<ParameterType> types_;
  std::vector<std::size_t> sizes_;
};

}  // namespace kiln::python
