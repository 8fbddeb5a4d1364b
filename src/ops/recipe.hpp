#pragma once

// Each kind of operation is planned in two steps, so that asking whether it is supported compiles
// nothing.

#include "ops/operands.hpp"
#include "runtime/launcher.hpp"

#include <functional>

namespace kiln {

/// An operation's loaded kernels. Threads may call its functions at once.
struct Kernels {
  /// The tensors' addresses have been checked.
  std::function<void(const Addresses&, Launcher&)> launch = [](const Addresses&, Launcher&) {};
  std::size_t workspace_bytes = 0;
  std::vector<Operand> scalars{};  ///< Those that it reads if they are given.
  std::function<bool()> is_settled = [] { return true; };
};

/// Loads the kernels. It borrows what it was made from.
using Recipe = std::function<Kernels()>;

// Each takes a valid description, and throws if it has no kernels for it.
Recipe RecipeFor(const Handle& handle, const Problem& problem, const OperationOptions& options);
Recipe RecipeFor(const Handle& handle, const ActivationForward& forward);
Recipe RecipeFor(const Handle& handle, const ActivationBackward& backward);
Recipe RecipeFor(const Handle& handle, const Add& add);
Recipe RecipeFor(const Handle& handle, const BatchNormInference& norm);
Recipe RecipeFor(const Handle& handle, const BatchNormTraining& norm);
Recipe RecipeFor(const Handle& handle, const BatchNormBackward& norm);

}  // namespace kiln
