#pragma once

#include "lowering/kernel/attention/own_rows.hpp"

#include <limits>

namespace kiln::lowering::attention {

/// Stands in for the greatest score of a row that has none, so that no difference is a NaN.
inline constexpr float kLowestScore = std::numeric_limits<float>::lowest();
inline constexpr float kHiddenScore = -std::numeric_limits<float>::infinity();

/// Scores are logarithms to base 2, which saves a multiplication for each. With a bias they are
/// natural ones, since models mask with the lowest float, and that would overflow.
class Logarithms {
 public:
  explicit Logarithms(const Tensors& tensors) : tensors_(tensors) {}

  Real Exp(Real score) const;
  Real FromNatural(Real logarithm) const;
  /// The natural logarithm of Exp(score) * factor.
  Real ToNatural(Real score, Real factor) const;
  /// So a row that sees no key gives zeros.
  Real InverseOrZero(Real total) const;

 private:
  bool AreNatural() const { return tensors_.spec.Has(Tensor::Bias); }

  const Tensors& tensors_;
};

/// What lies between Q * transposed K and the softmax. Borrows the wave.
class Scores : public Logarithms {
 public:
  explicit Scores(const OwnRows& wave);

  /// The loads of one step from each of Scale, Bias and Mask that there is.
  using Fetched = std::map<Tensor, Values>;

  /// Whether any of the wave's rows sees any of the step that starts at this streamed row.
  Int AreAnySeen(Int first) const;
  /// Ahead of the products, which hide its latency.
  Fetched Fetch(Int first) const;
  /// Scales the products, adds the bias, and hides what the masks exclude.
  Rows From(Rows products, const Fetched& fetched, Int first) const;
  /// As From, but it may leave the scale to a later multiplication and addition in one.
  struct Unscaled {
    Rows rows;
    Real factor;  ///< Above zero.
  };
  Unscaled UnscaledFrom(Rows products, const Fetched& fetched, Int first) const;
  /// From, less the shifts, in fewer instructions.
  Rows ShiftedFrom(Rows products, const Fetched& fetched, Int first, const Rows& shifts) const;
  /// Multiplies by the Scale tensor, if there is one.
  Rows WithScaleTensor(Rows rows, const Fetched& fetched) const;

 private:
  Value AddressOf(Tensor tensor, std::size_t row, int element, Int first) const;
  Values FetchElements(Tensor tensor, Int first) const;
  Values FetchChunks(Tensor tensor, Int first) const;
  /// Changes each score by its element of the tensor, widened, if there is that tensor.
  Rows WithTensor(Rows rows, Tensor tensor, const Fetched& fetched,
                  llvm::function_ref<Real(Real score, Value element)> change) const;
  /// For WGMMA: a bit for each of so many of a row's elements from `element`, set if it is seen.
  Int SeenBits(std::size_t row, int element, int count, Int first) const;
  Rows HiddenOutsideWindow(Rows rows, Int first) const;
  Rows WithinWindow(Rows rows, Int first) const;

  const OwnRows& wave_;
  const Workgroup& workgroup_;
  Ir& ir_;
  std::vector<Interval> seen_by_row_;
};

}  // namespace kiln::lowering::attention
