#pragma once

// The tensors, scalars and formulas of one fused kernel, as kernels/programs/kiln/slots.h has them.

#include "ops/definition.hpp"
#include "ops/elementwise/programs.hpp"
#include "programs/kiln/fused_arguments.h"

namespace kiln {

/// One program, and what binds its kernels. Passes run in order, so they share a workspace.
struct Pass {
  ProgramSpec program;
  std::function<Kernels(const Handle&, const Program&)> load;
};

struct FusedTensor {
  Operand operand;
  /// With the kernel's dims, and a stride of 0 wherever it is repeated.
  Tensor view;
  /// Whether its dim 1 counts groups of channels, where the kernel's counts channels.
  bool is_grouped = false;
  /// Whether it is a norm's scale or bias, which is small at any size.
  bool is_parameter = false;

  /// For rows over the `reduced` dims.
  kiln_kernels::Source SourceOf(const std::vector<int>& reduced) const;
};

/// An epilogue, and how its tensors are to be seen.
struct FusedEpilogue {
  const ParsedExpression& expression;
  std::function<Tensor(const Tensor&)> view_of;
};

/// What a launch binds: the first two arguments of each kernel.
class SlotArguments {
 public:
  static constexpr std::size_t kMostTensors = kMaxExpressionTensors + 12;
  static constexpr std::size_t kMostScalars = kMaxExpressionScalars + 8;

  SlotArguments(std::vector<Operand> operands, std::vector<ScalarOperand> scalars)
      : operands_(std::move(operands)), scalars_(std::move(scalars)) {}

  /// Then come each tensor's strides, and the rest.
  template <typename Strides, typename... Rest>
  void Launch(Launcher& launcher, const KernelInvoke& invoke, const Addresses& addresses,
              const std::vector<Strides>& strides, const Rest&... rest) const {
    std::array<void*, kMostTensors> pointers{};
    std::array<float, kMostScalars + 1> numbers{};
    std::ranges::transform(operands_, pointers.begin(),
                           [&](Operand each) { return addresses[each]; });
    std::ranges::transform(scalars_, numbers.begin(),
                           [&](const ScalarOperand& each) { return addresses.Number(each); });
    const std::array<const void*, 3 + sizeof...(Rest)> values{
        static_cast<const void*>(pointers.data()), numbers.data(), strides.data(),
        static_cast<const void*>(&rest)...};
    const std::array sizes{operands_.size() * sizeof(void*), (scalars_.size() + 1) * sizeof(float),
                           strides.size() * sizeof(Strides), sizeof(Rest)...};
    launcher.Launch(invoke, values.data(), sizes.data(), values.size());
  }

 private:
  std::vector<Operand> operands_;
  std::vector<ScalarOperand> scalars_;
};

/// Formulas are texts over the inputs' and scalars' names, and `total0` and `total1`. Their own
/// numbers are compiled in. The first input gives the kernel its dims and its vectors' width.
class Slots {
 public:
  void AddInput(FusedTensor input) { inputs_.push_back(std::move(input)); }
  void AddScalar(std::string name, const ScalarOperand& scalar);
  /// What the reduction takes from each element: one formula or two.
  void SetTerms(std::string_view first, std::string_view second = "0");
  /// What the results are to see as the totals, from the reducer's. It is worked out once for a
  /// row.
  void SetTotals(std::string_view first, std::string_view second);
  /// `use` is kInRowResults or kInElementResults.
  void AddResult(FusedTensor result, kiln_kernels::Use use, std::string_view formula,
                 const FusedEpilogue* epilogue = nullptr);

  const Tensor& Lead() const { return inputs_.front().view; }
  int Width() const { return kiln_kernels::kVectorBytes / BytesOf(Lead().type); }
  bool Writes(kiln_kernels::Use use) const;
  /// The inputs, then the results.
  std::vector<FusedTensor> Tensors() const;
  SlotArguments Arguments() const;

  /// How a tensor lies along vectors that run along `dim`. With no dim there are no vectors.
  kiln_kernels::Access AccessOf(const FusedTensor& tensor, std::optional<int> dim) const;

  /// The inputs that are kStreamed, for rows over the `reduced` dims.
  int CountStreams(const std::vector<int>& reduced) const;

  /// The slots' HIP, for such vectors and for rows over the `reduced` dims.
  std::string Preamble(std::optional<int> vector_dim, const std::vector<int>& reduced) const;

 private:
  struct Result {
    FusedTensor tensor;
    kiln_kernels::Use use;
    Formula formula;
  };

  Formula Parse(std::string_view text) const;
  Formula WithEpilogue(Formula formula, const FusedEpilogue& epilogue);
  Term TermOf(const FusedTensor& input);
  int UsesOf(std::size_t input) const;

  std::vector<FusedTensor> inputs_;
  std::vector<std::string> scalar_names_;
  std::vector<ScalarOperand> scalars_;
  std::vector<Formula> terms_;
  std::vector<Formula> totals_{Parse("total0"), Parse("total1")};
  std::vector<Result> results_;
};

/// The dim with the least stride, of those with more than one element; the last if there are none.
int InnermostDim(const Tensor& tensor);

}  // namespace kiln
