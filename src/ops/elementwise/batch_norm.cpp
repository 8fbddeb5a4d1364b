#include "ops/elementwise/batch_norm.hpp"

#include "ops/elementwise/walk.hpp"
#include "ops/verify/batch_norm_reference.hpp"
#include "problem/pointwise/functions.hpp"

namespace kiln {
namespace {

using kiln_kernels::kFinishGroupSize;
using kiln_kernels::Normalization;
using kiln_kernels::RunningStatistics;
using kiln_kernels::Tensors;

// Groups that fit on a compute unit at once, so that a sum takes one full round.
constexpr int kForwardGroups = 3;
constexpr int kBackwardGroups = 2;

/// The macros and functions that the programs are built around.
std::string NormPreamble(const TensorTriple& tensors, DataType parameters, ActivationMode mode) {
  const auto function = [&](std::string_view name, std::string_view suffix, int tensor_count) {
    Formula formula{{}};
    Term call{Term::Kind::Call, 0, 0, std::string(FunctionOf(mode)).append(suffix)};
    for (int index = 0; index < tensor_count; ++index)
      call.arguments.push_back(formula.Add({Term::Kind::Tensor, index}));
    for (int index = 0; std::cmp_less(index, ParameterCount(mode)); ++index)
      call.arguments.push_back(formula.Add({Term::Kind::Scalar, index}));
    formula.Add(std::move(call));
    return FunctionInHip(name, formula);
  };
  return fmt::format(
      "#define FIRST {}\n#define SECOND {}\n#define RESULT {}\n#define PARAMETER {}\n\n{}\n{}",
      ToString(tensors[0]->type), ToString(tensors[1]->type), ToString(tensors[2]->type),
      ToString(parameters), function("Forward", "", 1), function("Backward", kBackwardSuffix, 2));
}

/// Works out X's statistics. The workspace has the pairs, and then room for the two results.
class BatchStatistics {
 public:
  BatchStatistics(const Handle& handle, const Program& program, const WalkPlan& plan,
                  double epsilon)
      : plan_(plan),
        epsilon_(epsilon),
        moments_(plan.Bind(handle, program, "kiln_moments", plan.summing)),
        finish_(Bind(handle, program, "kiln_statistics", plan.channels, kFinishGroupSize)) {}

  std::size_t WorkspaceBytes() const {
    return plan_.summing.rows == 0 ? 0 : plan_.PairBytes() + 2 * plan_.channels * sizeof(float);
  }

  /// Gives the addresses, with Mean and InverseDeviation where it has put them.
  Addresses Launch(Launcher& launch, Addresses addresses, bool is_saved,
                   const RunningStatistics& running = {}) const {
    using enum Operand;
    if (!is_saved && WorkspaceBytes() > 0) {
      addresses[Mean] = static_cast<char*>(addresses[Workspace]) + plan_.PairBytes();
      addresses[InverseDeviation] = addresses.Floats(Mean) + plan_.channels;
    }
    launch(moments_, plan_.summing, Tensors{addresses[X]}, addresses[Workspace]);
    launch(finish_, plan_.summing, addresses[Workspace], addresses.Number({Epsilon, epsilon_}),
           addresses[Mean], addresses[InverseDeviation], running);
    return addresses;
  }

 private:
  WalkPlan plan_;
  double epsilon_;
  KernelInvoke moments_;
  KernelInvoke finish_;
};

Normalization NormalizationOf(const Addresses& addresses) {
  using enum Operand;
  return {addresses[Mean], addresses[InverseDeviation], addresses[Scale], addresses[Bias]};
}

RunningStatistics RunningOf(const Addresses& addresses, std::optional<double> momentum) {
  using enum Operand;
  if (!momentum) return {};
  return {addresses[RunningMean], addresses[RunningVariance], addresses[NextRunningMean],
          addresses[NextRunningVariance], addresses.Number({Momentum, momentum})};
}

class BatchNormDefinition final : public Definition {
 public:
  using enum Operand;

  explicit BatchNormDefinition(NamedOperation norm) : norm_(std::move(norm)) {
    CheckResult(At(Result()), Result());
    for (const Operand operand : {X, IsBackward() ? Dy : X}) {
      CheckSameDims(norm_, operand, Result());
      CheckFloating(At(operand), operand);
    }
    CheckFloating(At(Scale), Scale);
    WalkFor(1);
  }

  std::vector<TensorUse> Tensors() const override {
    std::vector<TensorUse> uses;
    for (const auto& [operand, tensor] : norm_.tensors) {
      const bool is_saved = IsTraining() && (operand == Mean || operand == InverseDeviation);
      const bool is_written =
          is_saved ||
          std::ranges::count(std::array{Y, Dx, Dscale, Dbias, NextRunningMean, NextRunningVariance},
                             operand) != 0;
      const bool is_input = operand == X || operand == Dy;
      TensorUse& use = uses.emplace_back(TensorUse{
          operand,
          is_input || operand == Result() ? tensor
                                          : VectorAlong(TypeOfVector(operand), At(X).dims[1]),
          is_written});
      if (is_input && HaveOneLayout(tensor, At(Result()))) use.may_be = Result();
      if (operand == RunningMean) use.may_be = NextRunningMean;
      if (operand == RunningVariance) use.may_be = NextRunningVariance;
    }
    return uses;
  }

  std::vector<ScalarOperand> Scalars() const override {
    std::vector<ScalarOperand> scalars;
    scalars.reserve(norm_.scalars.size());
    for (const auto& [operand, value] : norm_.scalars) scalars.push_back({operand, value});
    return scalars;
  }

  /// The last is for the statistics, if it works them out.
  std::vector<ProgramSpec> Programs() const override {
    if (At(X).dims[1] == 0 || (At(X).ElementCount() == 0 && !IsTraining() && !IsBackward()))
      return {};
    std::vector programs{
        OperationProgram(IsBackward() ? "batch_norm_backward" : "batch_norm_forward",
                         NormPreamble(Triple(), At(Scale).type, norm_.activation.mode))};
    if (IsTraining() || (IsBackward() && Planned(Epsilon) && At(X).ElementCount() > 0)) {
      programs.push_back(OperationProgram(
          "batch_statistics",
          NormPreamble({&At(X), &At(X), &At(X)}, At(Scale).type, ActivationMode::Identity)));
    }
    return programs;
  }

  Kernels Load(const Handle& handle, const OperationOptions& /*options*/) const override {
    const std::vector<Program> programs = handle.LoadPrograms(Programs());
    if (programs.empty()) return {};
    const WalkPlan plan = WalkFor(static_cast<std::int64_t>(handle.GetMaxComputeUnits()));
    if (IsTraining() && plan.whole)
      return TrainingInOneLaunch(handle, programs.front(), *plan.whole);
    std::optional<BatchStatistics> statistics;
    if (programs.size() > 1) statistics.emplace(handle, programs.back(), plan, *Planned(Epsilon));
    if (IsBackward()) return LoadBackward(handle, programs.front(), plan, statistics);
    const KernelInvoke normalize =
        plan.Bind(handle, programs.front(), "kiln_normalize", plan.mapping);
    return IsTraining() ? Training(normalize, plan, *statistics) : Inference(normalize, plan);
  }

  std::optional<ReferenceCase> MakeReference(InputKind kind, std::uint64_t seed) const override {
    return BatchNormReference(norm_, Tensors(), kind, seed);
  }

 private:
  const Tensor& At(Operand operand) const { return norm_.tensors.at(operand); }
  bool IsBackward() const { return norm_.tensors.contains(Dx); }
  bool IsTraining() const { return norm_.name == "batch_norm_training"; }
  Operand Result() const { return IsBackward() ? Dx : Y; }
  TensorTriple Triple() const { return {&At(X), &At(IsBackward() ? Dy : X), &At(Result())}; }

  DataType TypeOfVector(Operand operand) const {
    const bool is_saved_statistic =
        operand == InverseDeviation || (operand == Mean && !norm_.tensors.contains(Variance));
    return is_saved_statistic ? DataType::F32 : At(Scale).type;
  }

  std::optional<double> Planned(Operand scalar) const {
    const auto found = norm_.scalars.find(scalar);
    return found == norm_.scalars.end() ? std::nullopt : std::optional(found->second);
  }

  WalkPlan WalkFor(std::int64_t compute_units) const {
    return {Triple(), compute_units * (IsBackward() ? kBackwardGroups : kForwardGroups)};
  }

  Kernels Inference(const KernelInvoke& normalize, const WalkPlan& plan) const {
    return {[normalize, walk = plan.mapping, with = ParametersOf(norm_.activation),
             epsilon = Planned(Epsilon)](const Addresses& addresses, Launcher& launch) {
      Normalization all = NormalizationOf(addresses);
      if (epsilon) {
        all.spread = addresses[Variance];
        all.epsilon = addresses.Number({Epsilon, epsilon});
        all.is_variance = 1;
      }
      launch(normalize, walk, kiln_kernels::Tensors{addresses[X], nullptr, addresses[Y]}, all,
             with);
    }};
  }

  Kernels Training(const KernelInvoke& normalize, const WalkPlan& plan,
                   const BatchStatistics& statistics) const {
    return {[statistics, normalize, walk = plan.mapping, with = ParametersOf(norm_.activation),
             momentum = Planned(Momentum),
             is_saved = norm_.tensors.contains(Mean)](const Addresses& given, Launcher& launch) {
              const Addresses addresses =
                  statistics.Launch(launch, given, is_saved, RunningOf(given, momentum));
              launch(normalize, walk, kiln_kernels::Tensors{addresses[X], nullptr, addresses[Y]},
                     NormalizationOf(addresses), with);
            },
            statistics.WorkspaceBytes()};
  }

  Kernels TrainingInOneLaunch(const Handle& handle, const Program& program,
                              const WalkPlan::Whole& whole) const {
    return {[train = Bind(handle, program, whole.kernel, whole.walk.tiles, whole.group_size),
             walk = whole.walk, with = ParametersOf(norm_.activation), epsilon = Planned(Epsilon),
             momentum = Planned(Momentum), is_saved = norm_.tensors.contains(Mean)](
                const Addresses& addresses, Launcher& launch) {
      Normalization all = NormalizationOf(addresses);
      all.epsilon = addresses.Number({Epsilon, epsilon});
      launch(train, walk, kiln_kernels::Tensors{addresses[X], nullptr, addresses[Y]}, all, with,
             is_saved ? addresses[Mean] : nullptr, addresses[InverseDeviation],
             RunningOf(addresses, momentum));
    }};
  }

  Kernels LoadBackward(const Handle& handle, const Program& program, const WalkPlan& plan,
                       const std::optional<BatchStatistics>& statistics) const {
    const std::size_t first_bytes = statistics ? statistics->WorkspaceBytes() : plan.PairBytes();
    // Then the workspace ends with Dscale and Dbias in f32.
    const bool is_narrow = At(Scale).type != DataType::F32;
    return {
        [statistics, plan, first_bytes, is_narrow, with = ParametersOf(norm_.activation),
         has_bias = norm_.tensors.contains(Bias),
         sum = plan.Bind(handle, program, "kiln_sum_gradients", plan.summing),
         finish =
             Bind(handle, program, "kiln_parameter_gradients", plan.channels, kFinishGroupSize),
         map = plan.Bind(handle, program, "kiln_input_gradient", plan.mapping)](
            const Addresses& given, Launcher& launch) {
          const Addresses addresses = statistics ? statistics->Launch(launch, given, false) : given;
          const kiln_kernels::Tensors bound{addresses[X], addresses[Dy], addresses[Dx]};
          Normalization all = NormalizationOf(addresses);
          if (!has_bias) all.bias = nullptr;
          launch(sum, plan.summing, bound, all, with, addresses[Workspace]);
          void* const spare = static_cast<char*>(addresses[Workspace]) + first_bytes;
          float* const dscale = is_narrow ? static_cast<float*>(spare) : addresses.Floats(Dscale);
          float* const dbias = is_narrow ? dscale + plan.channels : addresses.Floats(Dbias);
          launch(finish, plan.summing, addresses[Workspace], all, addresses[Dscale],
                 addresses[Dbias], dscale, dbias);
          launch(map, plan.mapping, bound, all, with, dscale, dbias);
        },
        first_bytes + (is_narrow ? 2 * plan.channels * sizeof(float) : 0)};
  }

  NamedOperation norm_;
};

}  // namespace

DefinitionPtr DefineBatchNorm(const NamedOperation& norm) {
  return std::make_unique<BatchNormDefinition>(norm);
}

}  // namespace kiln
