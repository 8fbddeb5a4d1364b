#pragma once

#include "ops/generated/executable.hpp"
#include "ops/verify/guarded_tensor.hpp"
#include "ops/verify/inputs.hpp"

#include <kiln/handle.hpp>
#include <kiln/problem.hpp>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>

namespace kiln {

struct Verdict {
  bool passed() const { return fault.empty(); }

  std::string fault;             ///< What is wrong, and where; empty if nothing is.
  std::int64_t compared = 0;     ///< The elements whose values were compared.
  double worst_error_share = 0;  ///< The largest error among them, as a share of its tolerance.
};

/// An element of the result as another library works it out in f32. Threads call it at once.
using OtherReference = std::function<double(const Index&)>;

/// A problem's device buffers, with seeded random inputs, and the check of what a kernel does to
/// them. docs/problems.md says what is checked.
///
///   const Verifier verifier(handle, problem, plan.workspace_bytes);
///   executable(verifier.operands());
///   const Verdict verdict = verifier.Check();
///
/// The Handle must outlive it. One thread may use it at a time.
class Verifier {
 public:
  /// The result and the workspace start out poisoned. Throws as Problem::Validate does.
  Verifier(const Handle& handle, const Problem& problem, std::size_t workspace_bytes,
           std::uint64_t seed = 1);

  const Operands& operands() const { return operands_; }
  const Inputs& inputs() const { return inputs_; }

  /// Poisons the result and the workspace again, for another run.
  void Poison() const;
  /// Also puts back the inputs and the guards, after a kernel that went astray.
  void Restore() const;

  /// Waits for the Handle's stream, and compares with the fp64 reference, or else with `other`.
  Verdict Check(const OtherReference& other = {}) const;

 private:
  Verdict CompareValues(const OtherReference& other) const;

  Inputs inputs_;
  std::uint64_t seed_;
  std::deque<GuardedTensor> tensors_;  // Problem::Tensors, the workspace, then the epilogue's.
  Operands operands_;
};

}  // namespace kiln
