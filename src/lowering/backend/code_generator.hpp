#pragma once

#include "compiler/front_end/job.hpp"
#include "plan/kernel_spec.hpp"

#include <memory>
#include <string>

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace kiln::lowering {

/// LLVM for one target.
class CodeGenerator {
 public:
  enum class Output { Assembly, Object };

  /// Throws CompileFailed if LLVM does not know the target.
  CodeGenerator(Backend backend, const JobTarget& target, const KernelSpec& spec);
  ~CodeGenerator();

  void Optimize(llvm::Module& module) const;
  std::string Generate(llvm::Module& module, Output output) const;

 private:
  Backend backend_;
  bool has_variables_;  // On the stack, from where they must go to registers.
  bool hoists_invariants_ = true;
  int agprs_ = 0;
  int code_object_version_ = 0;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace kiln::lowering
