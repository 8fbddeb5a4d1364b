#pragma once

// A plain value. Any thread may call the function.

#include <kiln/export.hpp>

#include <string_view>

namespace kiln {

/// What an address or a number is to an operation. The numbers never change.
///
/// A convolution takes X and W to Y; backward, Dy and W to Dx, or X and Dy to Dw. A GEMM takes A
/// and B to C. Either also takes what its epilogue reads.
enum class Operand {
  X,
  W,
  Y,
  Dx,
  Dw,
  Dy,
  A,
  B,
  C,
  Bias,
  Residual,
  Scale,
  Dscale,
  Dbias,
  Mean,
  Variance,
  InverseDeviation,  ///< 1 / sqrt(variance + epsilon)
  RunningMean,
  RunningVariance,
  NextRunningMean,
  NextRunningVariance,
  Epsilon,   ///< Optional: a number, in place of the planned one.
  Momentum,  ///< The same.
  Workspace,
  // For expressions: tensors, then numbers.
  Input0,
  Input1,
  Input2,
  Input3,
  Input4,
  Input5,
  Input6,
  Input7,
  Alpha,
  Beta,
  Gamma,
  Scalar0,
  Scalar1,
  Scalar2,
  Scalar3,
  Scalar4,
  Scalar5,
  Scalar6,
  Scalar7,
  // For attention.
  Query,
  Key,
  Value,
  Dquery,
  Dkey,
  Dvalue,
  Mask,
  LogSumExp,
  QueryLengths,
  KeyLengths,
  SoftmaxScale,  ///< A number.
  // For a norm that adds a residual first.
  Sum,
  Dsum,
  // For Problem::quantization.
  AScale,
  BScale,
  XScale,
  WScale,
  AZeroPoint,
  BZeroPoint,
  XZeroPoint,
  WZeroPoint,
  Amax,  ///< One f32, which an epilogue that calls amax writes.
};

/// As it is spelled above.
KILN_EXPORT std::string_view ToString(Operand operand);

}  // namespace kiln
