#pragma once

// The programs of kernels/programs, and the shapes that they are given.

#include "problem/pointwise/formula.hpp"
#include "programs/kiln/arguments.h"

#include <kiln/embed.hpp>
#include <kiln/handle.hpp>
#include <kiln/operation.hpp>

#include <array>
#include <vector>

namespace kiln {

extern const std::span<const EmbeddedFile> kOperationSources;

/// By kiln_kernels::Position. An operation with one input has it twice.
using TensorTriple = std::array<const Tensor*, kiln_kernels::kPositions>;

/// One of kernels/programs, after `preamble`: the macros and functions that it is built around. It
/// depends on no size.
ProgramSpec OperationProgram(std::string_view name, std::string_view preamble);

/// As HIP, the function `float NAME(const float* tensors, const float* scalars)`.
std::string FunctionInHip(std::string_view name, const Formula& formula);

/// The kernel must start with AwaitEarlierKernels.
KernelInvoke Bind(const Handle& handle, const Program& program, std::string_view kernel,
                  std::int64_t groups, int group_size = kiln_kernels::kGroupSize);

kiln_kernels::Parameters ParametersOf(const Activation& activation);

/// Exact for every dividend from 0 to the largest Long. `divisor` is positive.
kiln_kernels::Divisor DivisorOf(std::int64_t divisor);

struct JoinedDim {
  std::int64_t extent;
  std::vector<std::int64_t> strides;  ///< For each tensor.
};

/// The result's `dims` from its innermost, less those of 1, and with neighbours joined where every
/// tensor allows. One that is repeated along a dim has a stride of 0.
std::vector<JoinedDim> JoinDims(std::span<const Tensor* const> tensors, const Tensor& result,
                                std::vector<int> dims);
std::vector<kiln_kernels::Axis> JoinedAxes(const TensorTriple& tensors, std::vector<int> dims);

/// Throws unless the kernels can write it, or read it as one of their main tensors.
void CheckFloating(const Tensor& tensor, Operand operand);
/// These limit its rank too.
void CheckInput(const Tensor& input, Operand operand);
void CheckResult(const Tensor& result, Operand operand);
/// Throws InvalidArgument unless it has the result's dims.
void CheckSameDims(const NamedOperation& operation, Operand operand, Operand result);

/// Whether each tensor is aligned for them.
bool AllowsVectors(const TensorTriple& tensors);
/// Whether each tensor has this stride along the axis.
bool HasStride(const kiln_kernels::Axis& axis, std::int64_t stride);
int VectorElements(const TensorTriple& tensors);

}  // namespace kiln
