#pragma once

#include "ops/operands.hpp"
#include "ops/verifier.hpp"

#include <kiln/operation.hpp>

namespace kiln::test {

/// Runs a convolution or GEMM on a Verifier's tensors, and says what is wrong with the result.
inline std::string FaultOf(const Handle& handle, const Operation& operation, const Problem& problem,
                           OtherReference (*make_reference)(const Inputs&) = nullptr) {
  const Verifier verifier(handle, problem, operation.GetWorkspaceSize());
  const auto& [tensors, workspace, bias, residual] = verifier.operands();
  const auto names = OperandsOf(problem);
  operation.Execute({{names[0], tensors[0]},
                     {names[1], tensors[1]},
                     {names[2], tensors[2]},
                     {Operand::Workspace, workspace},
                     {Operand::Bias, bias},
                     {Operand::Residual, residual}});
  return verifier.Check(make_reference != nullptr ? make_reference(verifier.inputs()) : nullptr)
      .fault;
}

}  // namespace kiln::test
