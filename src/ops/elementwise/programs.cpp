#include "ops/elementwise/programs.hpp"

#include "problem/checks.hpp"
#include "problem/limits.hpp"
#include "problem/operands.hpp"
#include "problem/pointwise/functions.hpp"
#include "runtime/launcher.hpp"
#include "support/digest.hpp"
#include "support/fail.hpp"
#include "support/process.hpp"
#include "support/sort.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace kiln {

using kiln_kernels::Axis;
using kiln_kernels::kResult;

ProgramSpec OperationProgram(std::string_view name, std::string_view preamble) {
  struct Registered {
    EmbeddedSources for_good{nullptr, kOperationSources.data(), kOperationSources.size()};
  };
  PerProcess<Registered>();
  return {fmt::format("kiln/{}_{}.hip", name, QuickHash(preamble)),
          "",
          {},
          fmt::format("#include \"elements.h\"\n\n{}\n#include \"{}.h\"\n", preamble, name)};
}

std::string FunctionInHip(std::string_view name, const Formula& formula) {
  // In the order of Primitive.
  constexpr std::array<std::string_view, 18> kForms{"{} + {}",
                                                    "{} - {}",
                                                    "{} * {}",
                                                    "{} / {}",
                                                    "-{}",
                                                    "fabsf({})",
                                                    "copysignf({}, {})",
                                                    "floorf({})",
                                                    "sqrtf({})",
                                                    "Exp2({})",
                                                    "Log2({})",
                                                    "Reciprocal({})",
                                                    "{} < {}",
                                                    "{} <= {}",
                                                    "{} == {}",
                                                    "{} != 0.0f ? {} : {}",
                                                    "f16::Decode(f16::Encode({}))",
                                                    "bf16::Decode(bf16::Encode({}))"};
  static_assert(kForms.size() == static_cast<std::size_t>(Primitive::RoundToBf16) + 1);
  std::string body;
  int count = 0;
  const auto result = Expand(formula).Evaluate<std::string>(
      [&](const Term& term, std::vector<std::string> arguments) {
        if (term.kind == Term::Kind::Tensor) return fmt::format("tensors[{}]", term.index);
        if (term.kind == Term::Kind::Scalar) return fmt::format("scalars[{}]", term.index);
        if (term.kind == Term::Kind::Constant) return fmt::format("({:.8e}f)", term.constant);
        arguments.resize(3);
        body += fmt::format(
            "  const float t{} = {};\n", count,
            fmt::format(fmt::runtime(kForms.at(static_cast<std::size_t>(PrimitiveOf(term)))),
                        arguments[0], arguments[1], arguments[2]));
        return fmt::format("t{}", count++);
      });
  return fmt::format(
      "__device__ __forceinline__ float {}(const float* tensors, const float* scalars) {{\n"
      "  using namespace kiln_kernels;\n{}  return {};\n}}\n",
      name, body, result);
}

KernelInvoke Bind(const Handle& handle, const Program& program, std::string_view kernel,
                  std::int64_t groups, int group_size) {
  const KernelInvoke invoke =
      handle.Run(Kernel(program, kernel, {static_cast<std::size_t>(group_size)},
                        {static_cast<std::size_t>(groups * group_size)}));
  const Architecture* architecture = handle.GetTargetProperties().target().architecture();
  return architecture != nullptr && architecture->HasCapability("HasDependentLaunch")
             ? Launcher::WithDependentLaunch(invoke)
             : invoke;
}

kiln_kernels::Parameters ParametersOf(const Activation& activation) {
  return {{activation.alpha, activation.beta, activation.gamma}};
}

kiln_kernels::Divisor DivisorOf(std::int64_t divisor) {
  // Granlund and Montgomery's: 2^(63 + shift) over the divisor, rounded up.
  const auto shift = static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(divisor - 1)));
  const __uint128_t power = __uint128_t{1} << (63 + shift);
  return {static_cast<std::uint64_t>((power + divisor - 1) / divisor), shift};
}

std::vector<JoinedDim> JoinDims(std::span<const Tensor* const> tensors, const Tensor& result,
                                std::vector<int> dims) {
  std::erase_if(dims, [&](int dim) { return result.dims[dim] == 1; });
  StableSortBy(dims, [&](int dim) { return result.strides[dim]; });
  std::vector<JoinedDim> joined;
  for (const int dim : dims) {
    JoinedDim next{result.dims[dim]};
    for (const Tensor* tensor : tensors)
      next.strides.push_back(tensor->dims[dim] == 1 ? 0 : tensor->strides[dim]);
    const auto continues = [&](std::int64_t outer, std::int64_t inner) {
      return outer == inner * joined.back().extent;
    };
    if (!joined.empty() && std::ranges::equal(next.strides, joined.back().strides, continues)) {
      joined.back().extent *= next.extent;
    } else {
      joined.push_back(std::move(next));
    }
  }
  return joined;
}

std::vector<Axis> JoinedAxes(const TensorTriple& tensors, std::vector<int> dims) {
  std::vector<Axis> axes;
  for (const auto& [extent, strides] : JoinDims(tensors, *tensors[kResult], std::move(dims)))
    axes.push_back({extent, {strides[0], strides[1], strides[2]}});
  return axes;
}

void CheckFloating(const Tensor& tensor, Operand operand) {
  if (!IsInteger(tensor.type)) return;
  Fail(Status::Unsupported, "{} is {}; expected f32, f16 or bf16", ToString(operand),
       ToString(tensor.type));
}

void CheckInput(const Tensor& input, Operand operand) {
  if (input.dims.size() > kMaxRank) {
    Fail(Status::Unsupported, "{} has {} dims, and the limit is {}", ToString(operand),
         input.dims.size(), kMaxRank);
  }
  CheckFloating(input, operand);
}

void CheckResult(const Tensor& result, Operand operand) {
  CheckInput(result, operand);
  CheckNoOverlap(result, ToString(operand));
}

void CheckSameDims(const NamedOperation& operation, Operand operand, Operand result) {
  const auto& dims = operation.tensors.at(operand).dims;
  const auto& wanted = operation.tensors.at(result).dims;
  if (dims == wanted) return;
  Fail(Status::InvalidArgument, "{} is {}, but {} is {}", ToString(operand), DimsText(dims),
       ToString(result), DimsText(wanted));
}

bool AllowsVectors(const TensorTriple& tensors) {
  return std::ranges::all_of(tensors, [](const Tensor* tensor) {
    return tensor->alignment_bytes >= kiln_kernels::kVectorBytes;
  });
}

bool HasStride(const Axis& axis, std::int64_t stride) {
  return std::ranges::count(axis.strides, stride) == kiln_kernels::kPositions;
}

int VectorElements(const TensorTriple& tensors) {
  return kiln_kernels::kVectorBytes / BytesOf(tensors.front()->type);
}

}  // namespace kiln
