#pragma once

// Activations and batch norm, run on a device and held to a reference.

#include "placed.hpp"

#include <kiln/operation.hpp>

namespace kiln::test {

struct NormInputs {
  Dims dims;
  Values x, dy, scale, bias;
  double epsilon;
  Activation activation;
};

struct NormResults {
  Values y, mean, variance, dx, dscale, dbias;
};

/// The formulas of docs/operations.md in fp64, unless a subclass has another library do them.
class Reference {
 public:
  virtual ~Reference() = default;
  virtual Values Forward(const Activation& activation, const Values& x) const;
  virtual Values Backward(const Activation& activation, const Values& x, const Values& dy) const;
  virtual NormResults Train(const NormInputs& inputs) const;
};

/// Each mode, with parameters that tell alpha, beta and gamma apart.
std::vector<Activation> EveryActivation();

/// Forward and backward. The gradient that is read is laid out like the result.
void ExpectActivationMatches(const Handle& handle, const Reference& reference, const Tensor& x,
                             const Tensor& result, const Activation& activation);

struct NormCase {
  Tensor x;
  Tensor result = x;
  Activation activation{};
  double mean = 0.5;
  double tolerance = 2e-5;
  std::optional<double> first{};  ///< In place of x's first element.
};

/// Training, then both forms of inference and of backward.
void ExpectBatchNormMatches(const Handle& handle, const Reference& reference, const NormCase& test);

}  // namespace kiln::test
