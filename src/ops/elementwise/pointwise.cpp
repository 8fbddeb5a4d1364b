#include "ops/elementwise/pointwise.hpp"

#include "ops/elementwise/programs.hpp"
#include "ops/verify/pointwise_reference.hpp"
#include "plan/scalar.hpp"
#include "problem/dims.hpp"
#include "problem/pointwise/functions.hpp"

namespace kiln {
namespace {

/// The kernels loop over whatever is past this.
constexpr std::int64_t kMostPointwiseWorkgroups = 1 << 22;

/// How the kernels are to go through some tensors, the result's first.
struct PointwiseWalk {
  explicit PointwiseWalk(const std::vector<const Tensor*>& tensors) : strides(tensors.size()) {
    using kiln_kernels::kVectorBytes;
    const Tensor& result = *tensors.front();
    std::vector<JoinedDim> dims = JoinDims(tensors, result, AllDims(result.dims.size()));
    const int width = kVectorBytes / BytesOf(result.type);
    for (std::size_t position = 0; position < tensors.size() && !dims.empty(); ++position) {
      const Tensor& tensor = *tensors[position];
      const auto keeps_alignment = [&](const JoinedDim& dim) {
        return dim.strides[position] % width == 0;
      };
      if (dims.front().strides[position] == 1 &&
          std::all_of(dims.begin() + 1, dims.end(), keeps_alignment) &&
          tensor.alignment_bytes >= std::min(kVectorBytes, width * BytesOf(tensor.type)))
        whole_vectors |= 1U << position;
    }

    count = result.ElementCount();
    is_dense = dims.size() == 1 && whole_vectors + 1 == 1U << tensors.size();
    if (is_dense) {
      const bool unrolls = std::ssize(tensors) - 1 <= kiln_kernels::kMostUnrolledInputs;
      kernel = "kiln_dense";
      work_items = CeilDiv(count, std::int64_t{width} * (unrolls ? kiln_kernels::kUnroll : 1));
      return;
    }
    work_items = count;
    const auto is_small = [](const Tensor* tensor) { return tensor->Span() <= INT32_MAX; };
    if ((whole_vectors & 1) != 0 && dims.front().extent % width == 0 &&
        std::ranges::all_of(tensors, is_small)) {
      kernel = "kiln_strided_wide";
      dims.front().extent /= width;
      count /= width;
      work_items = CeilDiv(count, kiln_kernels::kStridedUnroll);
    }
    for (const JoinedDim& dim : dims) {
      extents.values[extents.rank] = dim.extent;
      extents.divisors[extents.rank] = DivisorOf(dim.extent);
      for (std::size_t position = 0; position < tensors.size(); ++position)
        strides[position].values[extents.rank] = dim.strides[position];
      ++extents.rank;
    }
  }

  std::string_view kernel = "kiln_strided_narrow";
  bool is_dense = false;
  std::int64_t work_items = 0;
  kiln_kernels::Long count = 0;
  kiln_kernels::Extents extents{};
  std::vector<kiln_kernels::Strides> strides;
  unsigned whole_vectors = 0;
};

class PointwiseDefinition final : public Definition {
 public:
  PointwiseDefinition(const Expression& expression, TensorOperand result)
      : result_(std::move(result)), expression_(ParsedExpression::Of(expression, result_)) {}

  std::vector<TensorUse> Tensors() const override {
    std::vector<TensorUse> uses{{result_.operand, result_.tensor, true}};
    AddUses(expression_, uses);
    std::ranges::rotate(uses, uses.begin() + 1);
    return uses;
  }

  std::vector<ScalarOperand> Scalars() const override { return expression_.scalars; }

  std::vector<ProgramSpec> Programs() const override {
    if (result_.tensor.ElementCount() == 0) return {};
    std::string input_types;
    for (const auto& [operand, tensor] : expression_.tensors)
      input_types += fmt::format(", {}", ToString(tensor.type));
    return {OperationProgram(
        "pointwise",
        fmt::format("#define RESULT {}\n#define INPUTS {}\n#define SCALARS {}\n\n{}",
                    ToString(result_.tensor.type), input_types, expression_.scalars.size(),
                    FunctionInHip("Evaluate", expression_.formula)))};
  }

  Kernels Load(const Handle& handle, const OperationOptions& /*options*/) const override {
    if (result_.tensor.ElementCount() == 0) return {};
    std::vector tensors{&result_.tensor};
    std::vector operands{result_.operand};
    for (const auto& [operand, tensor] : expression_.tensors) {
      tensors.push_back(&tensor);
      operands.push_back(operand);
    }
    const PointwiseWalk walk(tensors);
    const KernelInvoke invoke = Bind(
        handle, handle.LoadProgram(Programs().front()), walk.kernel,
        std::min(CeilDiv(walk.work_items, kiln_kernels::kGroupSize), kMostPointwiseWorkgroups));
    return {[=, scalars = expression_.scalars](const Addresses& addresses, Launcher& launcher) {
      std::array<void*, 1 + kMaxExpressionTensors> pointers{};
      std::array<float, kMaxExpressionScalars + 1> numbers{};
      std::ranges::transform(operands, pointers.begin(),
                             [&](Operand each) { return addresses[each]; });
      std::ranges::transform(scalars, numbers.begin(),
                             [&](const auto& each) { return addresses.Number(each); });
      const std::array<const void*, 6> values{static_cast<const void*>(pointers.data()),
                                              numbers.data(),
                                              &walk.count,
                                              &walk.extents,
                                              walk.strides.data(),
                                              &walk.whole_vectors};
      const std::array sizes{operands.size() * sizeof(void*),
                             (scalars.size() + 1) * sizeof(float),
                             sizeof walk.count,
                             sizeof walk.extents,
                             operands.size() * sizeof(kiln_kernels::Strides),
                             sizeof walk.whole_vectors};
      launcher.Launch(invoke, values.data(), sizes.data(), walk.is_dense ? 3 : values.size());
    }};
  }

  std::optional<ReferenceCase> MakeReference(InputKind kind, std::uint64_t seed) const override {
    return PointwiseReference(expression_, kind, seed);
  }

  const ParsedExpression* expression() const override { return &expression_; }
  bool is_pointwise() const override { return true; }

 private:
  TensorOperand result_;
  ParsedExpression expression_;
};

}  // namespace

DefinitionPtr DefinePointwise(const NamedOperation& operation, const std::string& expression,
                              Operand result) {
  CheckResult(operation.tensors.at(result), result);
  Expression whole{expression, operation.tensors, operation.scalars};
  whole.tensors.erase(result);
  return std::make_unique<PointwiseDefinition>(whole,
                                               TensorOperand{result, operation.tensors.at(result)});
}

Descriptor PointwiseDescriptor(std::string name, const std::string& expression, Operand result) {
  Signature signature{{result}};
  AddVariables(expression, signature);
  return {std::move(name),
          {result},
          [=](const NamedOperation&) { return signature; },
          [=](const NamedOperation& operation) {
            for (const auto& [operand, tensor] : operation.tensors) CheckFloating(tensor, operand);
            return DefinePointwise(operation, ActivationText(operation.activation, expression),
                                   result);
          },
          {"activation"}};
}

}  // namespace kiln
