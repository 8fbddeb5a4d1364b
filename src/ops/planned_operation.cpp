#include "ops/planned_operation.hpp"

#include "ops/generated/executable.hpp"
#include "problem/limits.hpp"
#include "runtime/handle_access.hpp"
#include "support/fail.hpp"

#include <cmath>

namespace kiln {
namespace {

Recipe RecipeOf(const Handle& handle, const OperationDescription& description,
                const OperationOptions& options) {
  Validate(description);
  const auto recipe_for = [&]<typename Description>(const Description& each) {
    if constexpr (std::is_same_v<Description, Problem>) {
      return RecipeFor(handle, each, options);
    } else {
      return RecipeFor(handle, each);
    }
  };
  return std::visit(recipe_for, description);
}

/// Whether each element is read only by the work-item that then writes it.
bool MayShareAddress(const TensorUse& read, const TensorUse& written, bool is_problem) {
  using enum Operand;
  if (written.operand == NextRunningMean) return read.operand == RunningMean;
  if (written.operand == NextRunningVariance) return read.operand == RunningVariance;
  const auto is_whole = [](const TensorUse& use) {
    return std::ranges::count(std::array{X, Y, Dx, Dy, A, B, C}, use.operand) != 0;
  };
  return !is_problem && !read.is_written && is_whole(read) && is_whole(written) &&
         HaveOneLayout(read.tensor, written.tensor);
}

}  // namespace

void CheckSupported(const Handle& handle, const OperationDescription& description) {
  RecipeOf(handle, description, {});
  if (const auto* problem = std::get_if<Problem>(&description))
    MakePlan(*problem, PlanOptionsFor(handle));
}

void CheckScalar(Operand operand, double value) {
  if (operand == Operand::Epsilon && (value < 0 || !std::isfinite(static_cast<float>(value))))
    Fail(Status::InvalidArgument, "epsilon is {}; expected a finite number, 0 or more", value);
  if (operand == Operand::Momentum && (value < 0 || value > 1 || std::isnan(value)))
    Fail(Status::InvalidArgument, "momentum is {}; expected 0 to 1", value);
}

detail::PlannedOperation::PlannedOperation(const Handle& handle,
                                           const OperationDescription& description,
                                           const OperationOptions& options)
    : queue_(HandleAccess(handle).queue()), kernels_(RecipeOf(handle, description, options)()) {
  std::vector<TensorUse> uses = TensorsOf(description);
  std::erase_if(uses, [](const TensorUse& use) { return use.tensor.ElementCount() == 0; });
  if (kernels_.workspace_bytes > 0) uses.push_back({Operand::Workspace, {}, true});
  const bool is_problem = std::holds_alternative<Problem>(description);
  for (const TensorUse& use : uses) {
    const int alignment = std::min(use.tensor.alignment_bytes, kWidestAlignment);
    needs_.push_back({use.operand, static_cast<std::uintptr_t>(alignment)});
    for (const TensorUse& other : uses) {
      if (use.is_written && &other != &use && !MayShareAddress(other, use, is_problem))
        kept_apart_.emplace_back(use.operand, other.operand);
    }
  }
}

void detail::PlannedOperation::Check(const Addresses& addresses) const {
  for (const auto& [operand, alignment] : needs_) {
    const void* address = addresses[operand];
    if (address == nullptr) Fail(Status::InvalidArgument, "{} has no address", ToString(operand));
    if ((reinterpret_cast<std::uintptr_t>(address) & (alignment - 1)) != 0) {
      Fail(Status::InvalidArgument, "{} is at {}, but was planned for an alignment of {} bytes",
           ToString(operand), address, alignment);
    }
  }
  for (const auto& [written, other] : kept_apart_) {
    if (addresses[written] == addresses[other]) {
      Fail(Status::InvalidArgument, "{} and {} cannot have one address", ToString(written),
           ToString(other));
    }
  }
  for (const Operand scalar : kernels_.scalars) {
    if (const void* value = addresses[scalar])
      CheckScalar(scalar, *static_cast<const double*>(value));
  }
}

}  // namespace kiln
