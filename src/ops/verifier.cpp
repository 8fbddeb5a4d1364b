#include "ops/verifier.hpp"

#include "ops/verify/chunks.hpp"
#include "ops/verify/reference.hpp"
#include "ops/verify/sample.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

namespace kiln {
namespace {

constexpr std::size_t kWorkspace = 3;

// What the reference may cost: under a second of one core, but for very long sums.
constexpr std::int64_t kMostProducts = 1 << 28;
constexpr std::int64_t kFewestCompared = 256;
constexpr std::int64_t kMostCompared = 1 << 18;
constexpr std::int64_t kProductsPerChunk = 1 << 20;

Problem Validated(Problem problem) {
  problem.Validate();
  return problem;
}

Tensor Vector(DataType type, std::int64_t count) { return Tensor::Packed(type, {count}, {0}); }

}  // namespace

Verifier::Verifier(const Handle& handle, const Problem& problem, std::size_t workspace_bytes,
                   std::uint64_t seed)
    : inputs_(Validated(problem), seed), seed_(seed) {
  const auto add = [&](std::string name, const Tensor& tensor, std::optional<RandomValues> values) {
    return tensors_.emplace_back(handle, std::move(name), tensor, values).address();
  };
  const char* names = std::holds_alternative<Gemm>(problem.operation) ? "ABC" : "wxy";
  for (int i = 0; i < 3; ++i) {
    const bool is_input = i != problem.ResultIndex();
    operands_.tensors[i] = add(fmt::format("tensor {}", names[i]), *problem.Tensors()[i],
                               is_input ? std::optional(inputs_.tensors[i]) : std::nullopt);
  }
  // Halves give NaNs whether it is read as f16, bf16 or f32.
  const auto workspace_halves = static_cast<std::int64_t>((workspace_bytes + 1) / 2);
  operands_.workspace = add("the workspace", Vector(DataType::F16, workspace_halves), {});
  const Tensor& result = problem.Result();
  if (problem.epilogue.has_bias) {
    operands_.bias =
        add("the bias", Vector(result.type, result.dims[problem.BiasDim()]), inputs_.bias);
  }
  if (problem.epilogue.has_residual) {
    operands_.residual = add("the residual", result, inputs_.residual);
  }
}

void Verifier::Poison() const {
  tensors_[inputs_.problem.ResultIndex()].Fill();
  tensors_[kWorkspace].Fill();
}

void Verifier::Restore() const {
  for (const GuardedTensor& tensor : tensors_) tensor.Reset();
}

Verdict Verifier::Check(const OtherReference& other) const {
  try {
    for (const GuardedTensor& tensor : tensors_) tensor.CheckUntouched();
    return CompareValues(other);
  } catch (const KernelFault& fault) {
    return {.fault = fault.what()};
  }
}

Verdict Verifier::CompareValues(const OtherReference& other) const {
  const Problem& problem = inputs_.problem;
  const Tensor& result = problem.Result();
  const std::int64_t length = std::max<std::int64_t>(ReductionLength(problem), 1);
  const std::vector<SampledElement> sample = SampleElements(
      result, std::clamp(kMostProducts / length, kFewestCompared, kMostCompared), seed_);
  const std::vector<double> actual = tensors_[problem.ResultIndex()].ReadResult(sample);

  std::vector<Expected> expected(sample.size());
  ForEachChunk(std::ssize(sample), kProductsPerChunk / length + 1, [&](auto begin, auto end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const Index index = IndexOf(result, sample[i].ordinal);
      expected[i] = ExpectedAt(inputs_, index);
      if (other) expected[i] = {other(index), 2 * expected[i].tolerance};  // Both sides round.
    }
  });

  Verdict verdict{.compared = std::ssize(sample)};
  std::vector<std::size_t> wrong;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const double share = ErrorShare(result.type, actual[i], expected[i]);
    verdict.worst_error_share = std::max(verdict.worst_error_share, share);
    if (!(share <= 1)) wrong.push_back(i);
  }
  if (wrong.empty()) return verdict;
  const Index index = IndexOf(result, sample[wrong[0]].ordinal);
  verdict.fault =
      fmt::format("{} of {} compared elements are wrong; [{}] is {:.9g}, not {:.9g}", wrong.size(),
                  sample.size(), fmt::join(std::span(index).first(result.dims.size()), ", "),
                  actual[wrong[0]], expected[wrong[0]].value);
  return verdict;
}

}  // namespace kiln
