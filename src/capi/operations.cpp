#include "capi/descriptions.hpp"
#include "ops/operands.hpp"
#include "problem/limits.hpp"

#include <kiln/dlpack.hpp>
#include <kiln/operation.hpp>

#include <algorithm>

using namespace kiln;
using namespace kiln::capi;

struct kilnOperation_t {
  Operation operation;
  Backend backend;
};

namespace {

constexpr std::size_t kMostBindings = 64;

static_assert(KILN_MAX_RANK == kMaxRank);
static_assert(KILN_E8M0 == static_cast<int>(DataType::E8M0));
static_assert(KILN_ACTIVATION_SILU == static_cast<int>(ActivationMode::Silu));
static_assert(KILN_POINTWISE_ABS == static_cast<int>(PointwiseMode::Abs));
static_assert(KILN_OPERAND_AMAX == kOperandCount - 1);

Convolution ConvolutionOf(const kilnConvolution& given) {
  Convolution convolution{static_cast<Direction>(given.direction),
                          FromC(&given.w, "w"),
                          FromC(&given.x, "x"),
                          FromC(&given.y, "y"),
                          {},
                          given.groups};
  const int axis_count = std::clamp(given.x.rank - 2, 1, 3);
  for (const auto& axis : std::span(given.axes, axis_count))
    convolution.axes.push_back(FromC(axis));
  return convolution;
}

kilnOperation NewOperation(kilnHandle handle, const OperationDescription& description,
                           const OperationOptions& options = {}) {
  return new kilnOperation_t{{HandleOf(handle), description, options},
                             HandleOf(handle).GetBackend()};
}

kilnOperation NewProblem(kilnHandle handle, decltype(Problem::operation) shapes,
                         const kilnProblemOptions& given) {
  CheckFlags(given.flags, 2 * KILN_LOAD_ANY_SIZE - 1);
  const auto has = [&](unsigned flag) { return (given.flags & flag) != 0; };
  const Problem problem{std::move(shapes),
                        {has(KILN_WITH_BIAS), has(KILN_WITH_RESIDUAL), FromC(given.activation)},
                        has(KILN_ALLOW_TF32),
                        has(KILN_DETERMINISTIC)};
  if (has(KILN_LOAD_ANY_SIZE)) LoadForAnySize(HandleOf(handle), problem);
  return NewOperation(handle, problem, FromC(given));
}

std::optional<double> EpsilonUnlessSaved(const kilnBatchNormOptions& options) {
  CheckFlags(options.flags, KILN_SAVED_STATISTICS);
  return options.flags == 0 ? std::optional(options.epsilon) : std::nullopt;
}

void ExecuteOn(kilnOperation operation, const kilnBinding* bindings, size_t count,
               std::optional<Stream> stream) {
  if (count > kMostBindings)
    Fail(Status::InvalidArgument, "there are {} bindings, and the limit is {}", count,
         kMostBindings);
  std::array<Binding, kMostBindings> converted;
  for (size_t index = 0; index < count; ++index) {
    const auto& [operand, address, number] = NotNull(bindings, "bindings")[index];
    converted[index] = {static_cast<Operand>(operand), address};
    if (IsScalar(converted[index].operand) && address == nullptr) converted[index].value = number;
  }
  NotNull(operation, "operation")->operation.Execute(std::span(converted).first(count), stream);
}

}  // namespace

kilnStatus kilnTensorFromDLPack(const void* dl_tensor, kilnTensor* tensor, void** address) {
  return Give(tensor, "tensor", [&] {
    const auto [ours, data] =
        FromDLPack(*static_cast<const DLTensor*>(NotNull(dl_tensor, "dl_tensor")));
    kilnTensor converted{.type = static_cast<kilnDataType>(ours.type),
                         .rank = static_cast<int>(ours.dims.size()),
                         .alignment_bytes = ours.alignment_bytes};
    std::ranges::copy(ours.dims, converted.dims);
    std::ranges::copy(ours.strides, converted.strides);
    *NotNull(address, "address") = data;
    return converted;
  });
}

kilnStatus kilnToActivation(const kilnPointwiseAttributes* attributes, kilnActivation* activation) {
  return Give(activation, "activation", [&] {
    const auto& [pointwise, lower, upper, slope, elu_alpha, softplus_beta] =
        *NotNull(attributes, "attributes");
    const auto value = [](const float* at) {
      return at != nullptr ? std::optional(*at) : std::nullopt;
    };
    const auto [mode, alpha, beta, gamma] =
        ToActivation({static_cast<PointwiseMode>(pointwise), value(lower), value(upper),
                      value(slope), value(elu_alpha), value(softplus_beta)});
    return kilnActivation{static_cast<kilnActivationMode>(mode), alpha, beta, gamma};
  });
}

kilnStatus kilnPlanConvolution(kilnHandle handle, const kilnConvolution* convolution,
                               kilnProblemOptions options, kilnOperation* operation) {
  return Give(operation, "operation", [&] {
    return NewProblem(handle, ConvolutionOf(*NotNull(convolution, "convolution")), options);
  });
}

kilnStatus kilnPlanGemm(kilnHandle handle, const kilnGemm* gemm, kilnProblemOptions options,
                        kilnOperation* operation) {
  return Give(operation, "operation", [&] {
    const auto& [a, b, c] = *NotNull(gemm, "gemm");
    return NewProblem(handle, Gemm{FromC(&a, "a"), FromC(&b, "b"), FromC(&c, "c")}, options);
  });
}

kilnStatus kilnPlanActivationForward(kilnHandle handle, const kilnTensor* x, const kilnTensor* y,
                                     kilnActivation activation, kilnOperation* operation) {
  return Give(operation, "operation", [&] {
    return NewOperation(handle, ActivationForward{FromC(x, "x"), FromC(y, "y"), FromC(activation)});
  });
}

kilnStatus kilnPlanActivationBackward(kilnHandle handle, const kilnTensor* x, const kilnTensor* dy,
                                      const kilnTensor* dx, kilnActivation activation,
                                      kilnOperation* operation) {
  return Give(operation, "operation", [&] {
    return NewOperation(handle, ActivationBackward{FromC(x, "x"), FromC(dy, "dy"), FromC(dx, "dx"),
                                                   FromC(activation)});
  });
}

kilnStatus kilnPlanAdd(kilnHandle handle, const kilnTensor* a, const kilnTensor* b,
                       const kilnTensor* c, kilnActivation activation, kilnOperation* operation) {
  return Give(operation, "operation", [&] {
    return NewOperation(handle,
                        Add{FromC(a, "a"), FromC(b, "b"), FromC(c, "c"), FromC(activation)});
  });
}

kilnStatus kilnPlanBatchNormInference(kilnHandle handle, const kilnTensor* x, const kilnTensor* y,
                                      kilnBatchNormOptions options, kilnOperation* operation) {
  return Give(operation, "operation", [&] {
    return NewOperation(handle,
                        BatchNormInference{FromC(x, "x"), FromC(y, "y"), FromC(options.activation),
                                           EpsilonUnlessSaved(options)});
  });
}

kilnStatus kilnPlanBatchNormTraining(kilnHandle handle, const kilnTensor* x, const kilnTensor* y,
                                     kilnBatchNormOptions options, kilnOperation* operation) {
  return Give(operation, "operation", [&] {
    CheckFlags(options.flags, KILN_SAVED_STATISTICS | KILN_RUNNING_STATISTICS);
    BatchNormTraining norm{FromC(x, "x"), FromC(y, "y"), FromC(options.activation),
                           options.epsilon};
    if ((options.flags & KILN_RUNNING_STATISTICS) != 0) norm.momentum = options.momentum;
    norm.saves_statistics = (options.flags & KILN_SAVED_STATISTICS) != 0;
    return NewOperation(handle, norm);
  });
}

kilnStatus kilnPlanBatchNormBackward(kilnHandle handle, const kilnTensor* x, const kilnTensor* dy,
                                     const kilnTensor* dx, kilnBatchNormOptions options,
                                     kilnOperation* operation) {
  return Give(operation, "operation", [&] {
    return NewOperation(handle,
                        BatchNormBackward{FromC(x, "x"), FromC(dy, "dy"), FromC(dx, "dx"),
                                          FromC(options.activation), EpsilonUnlessSaved(options)});
  });
}

kilnStatus kilnPlanOperations(kilnHandle handle, const kilnOperationDescription* descriptions,
                              size_t count, kilnProblemOptions options, kilnOperation* operations) {
  return Guarded([&] {
    CheckPlanningOnly(options, kPlanningFlags);
    const std::span results = ArrayOf(operations, count, "operations");
    std::vector<OperationDescription> converted;
    for (const auto& description : ArrayOf(descriptions, count, "descriptions"))
      converted.emplace_back(FromC(description));
    std::vector<std::unique_ptr<kilnOperation_t>> planned;
    for (const Operation& operation : PlanOperations(HandleOf(handle), converted, FromC(options)))
      planned.push_back(std::make_unique<kilnOperation_t>(
          kilnOperation_t{operation, HandleOf(handle).GetBackend()}));
    std::ranges::transform(planned, results.begin(), [](auto& each) { return each.release(); });
  });
}

kilnStatus kilnGetWorkspaceSize(kilnOperation operation, size_t* bytes) {
  return Give(bytes, "bytes",
              [&] { return NotNull(operation, "operation")->operation.GetWorkspaceSize(); });
}

kilnStatus kilnIsSettled(kilnOperation operation, int* is_settled) {
  return Give(is_settled, "is_settled", [&] {
    return static_cast<int>(NotNull(operation, "operation")->operation.IsSettled());
  });
}

kilnStatus kilnExecute(kilnOperation operation, const kilnBinding* bindings, size_t count) {
  return Guarded([&] { ExecuteOn(operation, bindings, count, std::nullopt); });
}

kilnStatus kilnExecuteOnStream(kilnOperation operation, const kilnBinding* bindings, size_t count,
                               void* stream) {
  return Guarded([&] {
    ExecuteOn(operation, bindings, count, Stream(NotNull(operation, "operation")->backend, stream));
  });
}

kilnStatus kilnDestroyOperation(kilnOperation operation) {
  return Guarded([&] { delete NotNull(operation, "operation"); });
}
