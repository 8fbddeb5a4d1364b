#include <kiln/operation.hpp>

#include "ops/planned_operation.hpp"
#include "support/fail.hpp"

namespace kiln {

Operation::Operation(const Handle& handle, const OperationDescription& description,
                     const OperationOptions& options)
    : planned_(std::make_shared<detail::PlannedOperation>(handle, description, options)) {}

const detail::PlannedOperation& Operation::Planned() const {
  if (!planned_) Fail(Status::InvalidArgument, "the Operation is blank");
  return *planned_;
}

std::size_t Operation::GetWorkspaceSize() const { return Planned().kernels().workspace_bytes; }

bool Operation::IsSettled() const { return Planned().kernels().is_settled(); }

void Operation::Execute(std::span<const Binding> bindings, std::optional<Stream> stream) const {
  const detail::PlannedOperation& planned = Planned();
  Addresses addresses;
  for (const auto& [operand, value] : bindings) addresses.Bind(operand, value);
  planned.Check(addresses);
  Launcher launcher(planned.queue(), stream);
  planned.kernels().launch(addresses, launcher);
}

std::optional<std::string> WhyUnsupported(const Handle& handle,
                                          const OperationDescription& description) {
  try {
    CheckSupported(handle, description);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace kiln
