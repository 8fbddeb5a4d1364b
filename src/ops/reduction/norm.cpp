#include "ops/reduction/norm.hpp"

#include "ops/reduction/fused_operation.hpp"
#include "ops/reduction/sweep.hpp"
#include "ops/verify/norm_reference.hpp"
#include "problem/checks.hpp"
#include "problem/flags.hpp"
#include "problem/pointwise/functions.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using kiln_kernels::kInElementResults;
using kiln_kernels::kInRowResults;

std::vector<std::int64_t> WithoutOnes(std::vector<std::int64_t> dims) {
  std::erase(dims, 1);
  return dims;
}

/// A norm's tensors, as its kernels see them. Where the channels are not innermost, group norm has
/// one more dim than X: the groups, and then the channels in each.
class NormShape {
 public:
  using enum Operand;

  NormShape(const NamedOperation& operation, NormKind kind)
      : operation_(operation), dims_(operation.tensors.at(X).dims) {
    CheckSameDims(operation, X, operation.name.ends_with("backward") ? Dx : Y);
    if (kind == NormKind::Layer || kind == NormKind::Rms) {
      normalized_ = parameter_dims_ = ReadDims(operation, dims_.size());
      statistic_dims_ = Others(normalized_);
    } else {
      ReadGroups(kind);
    }
    count_ = CountAlong(normalized_, dims_) * merged_channels();
    if (count_ == 0) {
      Fail(Status::InvalidArgument, "X is {}, which leaves nothing to normalise over",
           DimsText(operation.tensors.at(X).dims));
    }
  }

  /// Those that the gradients of Scale and Bias are summed over.
  std::vector<int> BatchDims() const { return Others(parameter_dims_); }

  /// The channels whose rows are merged after the sweep.
  std::int64_t merged_channels() const { return is_split_ ? 1 : group_size_; }

  /// For a tensor with X's dims, or with some of them 1.
  Tensor ViewOf(Tensor tensor) const {
    if (!is_split_) return tensor;
    const bool is_repeated = tensor.dims[1] != dims_[1] * dims_[2];
    tensor.dims[1] = is_repeated ? 1 : dims_[1];
    tensor.dims.insert(tensor.dims.begin() + 2, is_repeated ? 1 : group_size_);
    tensor.strides.insert(tensor.strides.begin() + 1, tensor.strides[1] * group_size_);
    return tensor;
  }

  FusedTensor Of(Operand operand) const {
    const Tensor& tensor = operation_.tensors.at(operand);
    if (operand == Mean || operand == InverseDeviation) {
      std::vector<std::int64_t> extents = dims_;
      if (groups_ > 0) extents[1] = groups_;
      return {operand, Spread(operand, extents, statistic_dims_), groups_ > 0 && !is_split_};
    }
    if (operand == Scale || operand == Bias || operand == Dscale || operand == Dbias) {
      return {.operand = operand,
              .view = groups_ == 0 ? Spread(operand, dims_, parameter_dims_)
                                   : ViewOf(Spread(operand, operation_.tensors.at(X).dims, {1})),
              .is_parameter = true};
    }
    CheckSameDims(operation_, operand, X);
    return {operand, ViewOf(tensor)};
  }

  const std::vector<int>& normalized() const { return normalized_; }
  /// Of the elements that share their statistics.
  std::int64_t count() const { return count_; }
  /// It is 0 for layer and RMS norm.
  std::int64_t groups() const { return groups_; }

 private:
  void ReadGroups(NormKind kind) {
    const Tensor& x = operation_.tensors.at(X);
    if (x.dims.size() < 2 || x.dims[1] == 0)
      Fail(Status::InvalidArgument, "X is {}, which has no channels in dim 1", DimsText(x.dims));
    const Flags attributes(operation_.attributes);
    groups_ = kind == NormKind::Instance ? x.dims[1] : attributes.Integer("groups", {1});
    if (x.dims[1] % groups_ != 0)
      attributes.Refuse("groups", fmt::format("it must divide X's {} channels", x.dims[1]));
    if (x.dims[1] > INT32_MAX)
      Fail(Status::Unsupported, "X has {} channels, and the limit is 2^31 - 1", x.dims[1]);
    group_size_ = x.dims[1] / groups_;
    is_split_ = InnermostDim(x) != 1 || x.dims[1] == 1;
    if (is_split_) {
      dims_[1] = groups_;
      dims_.insert(dims_.begin() + 2, group_size_);
    }
    statistic_dims_ = {0, 1};
    parameter_dims_ = is_split_ ? std::vector{1, 2} : std::vector{1};
    normalized_ = Others(statistic_dims_);
  }

  std::vector<int> Others(const std::vector<int>& some) const {
    return DimsBesides(some, dims_.size());
  }

  /// The operand, with its dims put at `places` among `extents`, and repeated along the others.
  Tensor Spread(Operand operand, const std::vector<std::int64_t>& extents,
                const std::vector<int>& places) const {
    const Tensor& given = operation_.tensors.at(operand);
    std::vector<std::int64_t> wanted;
    wanted.reserve(places.size());
    for (const int dim : places) wanted.push_back(extents[dim]);
    if (WithoutOnes(given.dims) != WithoutOnes(wanted)) {
      Fail(Status::InvalidArgument, "{} is {}, but must be {}, with or without dims of 1",
           ToString(operand), DimsText(given.dims), wanted.empty() ? "1" : DimsText(wanted));
    }
    Tensor view{given.type, std::vector<std::int64_t>(extents.size(), 1),
                std::vector<std::int64_t>(extents.size()), given.alignment_bytes};
    std::size_t next = 0;
    for (const int dim : places) {
      view.dims[dim] = extents[dim];
      // Not 0, so that a dim of 1 has the program that a longer one would.
      view.strides[dim] = 1;
      if (extents[dim] == 1) continue;
      while (given.dims[next] == 1) ++next;
      view.strides[dim] = given.strides[next++];
    }
    return view;
  }

  const NamedOperation& operation_;
  std::vector<std::int64_t> dims_;
  std::vector<int> normalized_;
  std::vector<int> parameter_dims_;
  std::vector<int> statistic_dims_;
  std::int64_t count_ = 1;
  std::int64_t groups_ = 0;
  std::int64_t group_size_ = 1;
  bool is_split_ = false;
};

class NormPlanner {
 public:
  using enum Operand;

  NormPlanner(const NamedOperation& operation, NormKind kind)
      : operation_(operation),
        kind_(kind),
        is_backward_(operation.name.ends_with("backward")),
        fused_(operation, OwnOperands(operation, is_backward_),
               is_backward_ ? Activation() : operation.activation),
        shape_(operation, kind) {}

  DefinitionPtr Define() && {
    is_backward_ ? PlanBackward() : PlanForward();
    const Operand result = is_backward_ ? Dx : Y;
    fused_.AllowInPlace(X, result);
    if (is_backward_) {
      for (const Operand input : {Dy, Dsum, Residual}) fused_.AllowInPlace(input, Dx);
    } else {
      fused_.AllowInPlace(Residual, Has(Sum) ? Sum : Y);
    }
    const bool has_dims = shape_.groups() == 0;
    return std::move(fused_).Finish(
        std::move(passes_),
        NormReference({kind_, has_dims ? shape_.normalized() : std::vector<int>(), shape_.groups()},
                      shape_.count()));
  }

 private:
  static OperandList OwnOperands(const NamedOperation& operation, bool is_backward) {
    OperandList own{Residual, Scale, Bias, Mean, InverseDeviation, Sum, Dsum, Dscale, Dbias};
    const OperandList named =
        operation.expression.empty() ? OperandList() : VariablesOf(operation.expression);
    if (const auto taken = std::ranges::find_first_of(named, own); taken != named.end()) {
      Fail(Status::InvalidArgument,
           "{} is the norm's own, so its epilogue cannot read it; use one of input0 to input7",
           VariableName(*taken));
    }
    own.insert(own.begin(), {is_backward ? Dx : Y, X});
    if (is_backward) own.push_back(Dy);
    return own;
  }

  bool Has(Operand operand) const { return fused_.Has(operand); }
  std::string If(Operand operand, std::string text) const {
    return Has(operand) ? std::move(text) : "";
  }
  std::string Affine(std::string_view normalized) const {
    return fmt::format("{}{}{}", normalized, If(Scale, " * scale"), If(Bias, " + bias"));
  }

  Sweep SweepOver(Reducer reducer, std::vector<int> dims, const OperandList& inputs) const {
    Sweep sweep{reducer, std::move(dims)};
    sweep.group_size = shape_.merged_channels();
    for (const Operand input : inputs) {
      if (Has(input)) sweep.slots.AddInput(shape_.Of(input));
    }
    return sweep;
  }

  /// The sweep that reduces what shares its statistics, and writes the main result.
  Sweep MainSweep(Reducer reducer, const OperandList& inputs) const {
    Sweep sweep = SweepOver(reducer, shape_.normalized(), inputs);
    sweep.merges_groups = true;
    sweep.slots.AddScalar("share", {{}, 1 / static_cast<double>(shape_.count())});
    return sweep;
  }

  void AddMainResult(Slots& slots, Operand result, const std::string& formula) const {
    const FusedEpilogue epilogue{fused_.epilogue(),
                                 [&](const Tensor& tensor) { return shape_.ViewOf(tensor); }};
    slots.AddResult(shape_.Of(result), kInElementResults, formula, &epilogue);
  }

  void PlanForward() {
    if (Has(Sum) && !Has(Residual)) Fail(Status::InvalidArgument, "it has Sum, but lacks Residual");
    const bool is_rms = kind_ == NormKind::Rms;
    Sweep sweep = MainSweep(is_rms ? Reducer::Sums : Reducer::Moments, {X, Residual, Scale, Bias});
    Slots& slots = sweep.slots;
    slots.AddScalar("epsilon", {Epsilon, operation_.scalars.at(Epsilon)});
    const std::string input =
        fmt::format("u = {}(x{}); ", Has(Sum) ? ToString(fused_.At(Sum).type) : "f32",
                    If(Residual, " + residual"));
    slots.SetTerms(input + (is_rms ? "u * u" : "u"));
    slots.SetTotals("total0",
                    is_rms ? "rsqrt(total0 * share + epsilon)" : "rsqrt(total1 + epsilon)");
    AddMainResult(slots, Y, input + Affine(is_rms ? "u * total1" : "(u - total0) * total1"));
    if (Has(Sum)) slots.AddResult(shape_.Of(Sum), kInElementResults, "x + residual");
    if (Has(Mean)) slots.AddResult(shape_.Of(Mean), kInRowResults, "total0");
    if (Has(InverseDeviation))
      slots.AddResult(shape_.Of(InverseDeviation), kInRowResults, "total1");
    AddPass(sweep, passes_);
  }

  /// Statements that name `normal`, the normalised input, and `upstream`, the gradient before the
  /// activation.
  std::string BackwardStatements(Slots& slots) const {
    const auto& [mode, alpha, beta, gamma] = operation_.activation;
    std::string parameters;
    for (std::size_t index = 0; index < ParameterCount(mode); ++index) {
      const std::string name = fmt::format("parameter{}", index);
      slots.AddScalar(name, {{}, std::array{alpha, beta, gamma}[index]});
      parameters += ", " + name;
    }
    return fmt::format("normal = (x{}{}) * inverse_deviation; upstream = {}{}({}, dy{}); ",
                       If(Residual, " + residual"), If(Mean, " - mean"), FunctionOf(mode),
                       kBackwardSuffix, Affine("normal"), parameters);
  }

  void PlanBackward() {
    const OperandList inputs{X, Dy, Residual, Mean, InverseDeviation, Scale, Bias};
    // These come first, since Dx may take the place of what they read.
    if (Has(Dscale) || Has(Dbias)) {
      Sweep sweep = SweepOver(Reducer::Sums, shape_.BatchDims(), inputs);
      const std::string statements = BackwardStatements(sweep.slots);
      sweep.slots.SetTerms(statements + "upstream * normal", statements + "upstream");
      if (Has(Dscale)) sweep.slots.AddResult(shape_.Of(Dscale), kInRowResults, "total0");
      if (Has(Dbias)) sweep.slots.AddResult(shape_.Of(Dbias), kInRowResults, "total1");
      AddPass(sweep, passes_);
    }
    Sweep sweep = MainSweep(Reducer::Sums, inputs);
    if (Has(Dsum)) sweep.slots.AddInput(shape_.Of(Dsum));
    // The zero rounds the product here. Fused with the subtraction of its mean, it would not
    // cancel.
    const std::string statements = BackwardStatements(sweep.slots) +
                                   fmt::format("g = upstream{}; ", If(Scale, " * scale + 0"));
    sweep.slots.SetTerms(statements + "g * normal", Has(Mean) ? statements + "g" : "0");
    sweep.slots.SetTotals("total0 * share", "total1 * share");
    AddMainResult(sweep.slots, Dx,
                  fmt::format("{}inverse_deviation * (g{} - normal * total0){}", statements,
                              If(Mean, " - total1"), If(Dsum, " + dsum")));
    AddPass(sweep, passes_);
  }

  const NamedOperation& operation_;
  NormKind kind_;
  bool is_backward_;
  FusedOperation fused_;
  NormShape shape_;
  std::vector<Pass> passes_;
};

}  // namespace

DefinitionPtr DefineNorm(const NamedOperation& operation, NormKind kind) {
  return NormPlanner(operation, kind).Define();
}

}  // namespace kiln
