#pragma once

#include "python/kernel.hpp"

#include <kiln/handle.hpp>

#include <array>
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
                                                     const std::string& name);
  TypedKernel WithTypes(KernelInvoke invoke, const ProgramSpec& spec);

  void AddSource(const std::string& name, std::string text);
  TypedKernel AddKernel(const std::string& algorithm, const std::string& network_config,
                        const std::filesystem::path& program, const std::string& kernel,
                        const Sizes& vld, const Sizes& vgd, const std::string& params);
  TypedKernel GetKernel(const std::string& algorithm, const std::string& network_config);
  bool HasKernel(const std::string& algorithm, const std::string& network_config);
  void ClearKernels(const std::string& algorithm, const std::string& network_config);

 private:
  /// By name, params and revision. The binary alone would not do: a kernel that only copies an int
  /// has the code of one that copies a float.
  using ProbedTypes = std::map<std::array<std::string, 3>, ParameterTypes>;

  ParameterTypes Probe(const Binary& binary, const ProgramSpec& spec);

  std::shared_ptr<const Handle> handle_;
  Place place_;
  std::mutex mutex_;
  /// AddSource replaces it, so that a probe of the earlier text is lost with it.
  std::shared_ptr<ProbedTypes> probed_types_ = std::make_shared<ProbedTypes>();
  std::map<std::pair<std::string, std::string>, TypedKernel> kernels_;
};

void BindHandle(nb::module_& module);

}  // namespace kiln::python
