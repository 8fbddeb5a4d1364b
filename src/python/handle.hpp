#pragma once

#include "python/kernel.hpp"

#include <kiln/handle.hpp>

#include <map>
#include <mutex>

namespace kiln::python {

/// Python's kiln.Handle: a Handle that knows its kernels' parameter types. Its members are
/// thread-safe, and need no GIL.
class TypedHandle {
 public:
  TypedHandle(StreamChoice stream, const Settings& settings);

  const Handle& handle() const { return *handle_; }
  /// Its last owner must hold the GIL.
  const std::shared_ptr<const Handle>& shared() const { return handle_; }
  const Place& place() const { return place_; }

  /// `spec` is what the program, or the invoker's, was loaded from.
  std::shared_ptr<const KernelSignature> SignatureOf(const Program& program,
                                                     const ProgramSpec& spec,
                                                     const std::string& kernel);
  TypedKernel WithTypes(KernelInvoke invoke, const ProgramSpec& spec);

  TypedKernel AddKernel(const std::string& algorithm, const std::string& network_config,
                        const std::filesystem::path& program, const std::string& kernel,
                        const Sizes& vld, const Sizes& vgd, const std::string& params);
  TypedKernel GetKernel(const std::string& algorithm, const std::string& network_config);
  bool HasKernel(const std::string& algorithm, const std::string& network_config);
  void ClearKernels(const std::string& algorithm, const std::string& network_config);

 private:
  const ParameterTypes& TypesOf(const Binary& binary, const ProgramSpec& spec);

  std::shared_ptr<const Handle> handle_;
  Place place_;
  std::mutex mutex_;
  std::map<std::string, ParameterTypes> types_by_revision_;
  std::map<std::pair<std::string, std::string>, TypedKernel> kernels_;
};

void BindHandle(nb::module_& module);

}  // namespace kiln::python
