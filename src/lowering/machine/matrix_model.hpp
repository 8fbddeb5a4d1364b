#pragma once

#include "lowering/ir/ir.hpp"
#include "plan/kernel_spec.hpp"

namespace kiln::lowering {

/// A matrix instruction in software, lane for lane as its vendor documents it. It shares nothing
/// with the emitters, so that their mistakes show on a machine with no GPU. Borrows its members.
struct MatrixModel {
  static int ScratchBytes(const KernelSpec& spec);

  /// Every thread of the workgroup must get here together. Any scales are as in
  /// Machine::IssueScaledMatrixInstruction.
  Value Issue(Value a, Value b, Value accumulators, const Values& scales = {}) const;

  Ir& ir;
  const KernelSpec& spec;
  Int thread;
  Value scratch;  ///< Shared by the workgroup.
  llvm::function_ref<void()> barrier;
};

}  // namespace kiln::lowering
