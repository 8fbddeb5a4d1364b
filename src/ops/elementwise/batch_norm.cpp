#include "ops/elementwise/walk.hpp"
#include "ops/planned_operation.hpp"

namespace kiln {
namespace {

using kiln_kernels::kFinishGroupSize;
using kiln_kernels::Normalization;
using kiln_kernels::RunningStatistics;
using kiln_kernels::Tensors;

// Groups that fit on a compute unit at once, so that a sum takes one full round.
constexpr int kForwardGroups = 3;
constexpr int kBackwardGroups = 2;

WalkPlan WalkOn(const Handle& handle, const TensorTriple& tensors,
                int groups_per_unit = kForwardGroups) {
  return {tensors, groups_per_unit * static_cast<std::int64_t>(handle.GetMaxComputeUnits())};
}

std::vector<Operand> ScalarsOf(std::optional<double> epsilon, std::optional<double> momentum = {}) {
  std::vector<Operand> scalars;
  if (epsilon) scalars.push_back(Operand::Epsilon);
  if (momentum) scalars.push_back(Operand::Momentum);
  return scalars;
}

float ScalarOr(const Addresses& addresses, Operand operand, double planned) {
  const auto* given = static_cast<const double*>(addresses[operand]);
  return static_cast<float>(given != nullptr ? *given : planned);
}

/// Works out X's statistics. The workspace has the pairs, and then room for the two results.
class BatchStatistics {
 public:
  static ProgramSpec ProgramFor(const Tensor& x) {
    return OperationProgram("batch_statistics", {&x, &x, &x}, ActivationMode::Identity);
  }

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
    launch(finish_, plan_.summing, addresses[Workspace], ScalarOr(addresses, Epsilon, epsilon_),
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
  return {addresses.Floats(Mean), addresses.Floats(InverseDeviation), addresses.Floats(Scale),
          addresses.Floats(Bias)};
}

Kernels LoadInference(const Handle& handle, const BatchNormInference& norm,
                      const TensorTriple& tensors, const WalkPlan& plan) {
  const Program program =
      handle.LoadProgram(OperationProgram("batch_norm_forward", tensors, norm.activation.mode));
  return {[normalize = plan.Bind(handle, program, "kiln_normalize", plan.mapping),
           walk = plan.mapping, with = ParametersOf(norm.activation),
           epsilon = norm.epsilon](const Addresses& addresses, Launcher& launch) {
            using enum Operand;
            Normalization all = NormalizationOf(addresses);
            if (epsilon) {
              all.spread = addresses.Floats(Variance);
              all.epsilon = ScalarOr(addresses, Epsilon, *epsilon);
              all.is_variance = 1;
            }
            launch(normalize, walk, Tensors{addresses[X], nullptr, addresses[Y]}, all, with);
          },
          0, ScalarsOf(norm.epsilon)};
}

Kernels LoadTraining(const Handle& handle, const BatchNormTraining& norm,
                     const TensorTriple& tensors, const WalkPlan& plan) {
  const auto programs =
      handle.LoadPrograms({BatchStatistics::ProgramFor(norm.x),
                           OperationProgram("batch_norm_forward", tensors, norm.activation.mode)});
  const BatchStatistics statistics(handle, programs[0], plan, norm.epsilon);
  return {[statistics, normalize = plan.Bind(handle, programs[1], "kiln_normalize", plan.mapping),
           walk = plan.mapping, with = ParametersOf(norm.activation), momentum = norm.momentum,
           is_saved = norm.saves_statistics](const Addresses& given, Launcher& launch) {
            using enum Operand;
            RunningStatistics running{};
            if (momentum) {
              running = {given.Floats(RunningMean), given.Floats(RunningVariance),
                         given.Floats(NextRunningMean), given.Floats(NextRunningVariance),
                         ScalarOr(given, Momentum, *momentum)};
            }
            const Addresses addresses = statistics.Launch(launch, given, is_saved, running);
            launch(normalize, walk, Tensors{addresses[X], nullptr, addresses[Y]},
                   NormalizationOf(addresses), with);
          },
          statistics.WorkspaceBytes(), ScalarsOf(norm.epsilon, norm.momentum)};
}

Kernels LoadBackward(const Handle& handle, const BatchNormBackward& norm,
                     const TensorTriple& tensors, const WalkPlan& plan) {
  const bool recomputes = norm.epsilon && plan.summing.rows > 0;
  std::vector specs{OperationProgram("batch_norm_backward", tensors, norm.activation.mode)};
  if (recomputes) specs.push_back(BatchStatistics::ProgramFor(norm.x));
  const auto programs = handle.LoadPrograms(specs);
  std::optional<BatchStatistics> statistics;
  if (recomputes) statistics.emplace(handle, programs[1], plan, *norm.epsilon);

  return {[statistics, plan, with = ParametersOf(norm.activation),
           has_bias = norm.activation.mode != ActivationMode::Identity,
           sum = plan.Bind(handle, programs[0], "kiln_sum_gradients", plan.summing),
           finish = Bind(handle, programs[0], "kiln_parameter_gradients", plan.channels,
                         kFinishGroupSize),
           map = plan.Bind(handle, programs[0], "kiln_input_gradient", plan.mapping)](
              const Addresses& given, Launcher& launch) {
            using enum Operand;
            const Addresses addresses =
                statistics ? statistics->Launch(launch, given, false) : given;
            const Tensors bound{addresses[X], addresses[Dy], addresses[Dx]};
            Normalization all = NormalizationOf(addresses);
            if (!has_bias) all.bias = nullptr;
            launch(sum, plan.summing, bound, all, with, addresses[Workspace]);
            launch(finish, plan.summing, addresses[Workspace], all, addresses[Dscale],
                   addresses[Dbias]);
            launch(map, plan.mapping, bound, all, with, addresses[Dscale], addresses[Dbias]);
          },
          statistics ? statistics->WorkspaceBytes() : plan.PairBytes(), ScalarsOf(norm.epsilon)};
}

}  // namespace

Recipe RecipeFor(const Handle& handle, const BatchNormInference& norm) {
  CheckScalar(Operand::Epsilon, norm.epsilon.value_or(0));
  const TensorTriple tensors{&norm.x, &norm.x, &norm.y};
  return [&, tensors, plan = WalkOn(handle, tensors)] {
    return plan.mapping.rows == 0 ? Kernels() : LoadInference(handle, norm, tensors, plan);
  };
}

Recipe RecipeFor(const Handle& handle, const BatchNormTraining& norm) {
  CheckScalar(Operand::Epsilon, norm.epsilon);
  CheckScalar(Operand::Momentum, norm.momentum.value_or(0));
  const TensorTriple tensors{&norm.x, &norm.x, &norm.y};
  return [&, tensors, plan = WalkOn(handle, tensors)] {
    return plan.channels == 0 ? Kernels() : LoadTraining(handle, norm, tensors, plan);
  };
}

Recipe RecipeFor(const Handle& handle, const BatchNormBackward& norm) {
  CheckScalar(Operand::Epsilon, norm.epsilon.value_or(0));
  const TensorTriple tensors{&norm.x, &norm.dy, &norm.dx};
  return [&, tensors, plan = WalkOn(handle, tensors, kBackwardGroups)] {
    return plan.channels == 0 ? Kernels() : LoadBackward(handle, norm, tensors, plan);
  };
}

}  // namespace kiln
