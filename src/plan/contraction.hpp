#pragma once

// Every problem as one thing: a batched GEMM whose operands are read through affine index maps.

#include "plan/scalar.hpp"

#include <kiln/problem.hpp>

#include <array>
#include <vector>

namespace kiln {

/// result[batch, m, n] = the sum over k of a[batch, m, k] * b[batch, n, k]. Each of the four is a
/// mixed-radix number, whose digits are the Dims with that role.
enum Role : int { Batch, M, N, K };

/// The affine functions of the Dims: four offsets, then the position on each padded axis.
enum Form : int { A, B, Result, Bias, FirstGuard };
inline constexpr int kMaxGuards = 3;
using Forms = std::array<Scalar, FirstGuard + kMaxGuards>;

struct Dim {
  Role role = Batch;
  Divisor extent;
  Forms steps{};  ///< What one step along it adds to each form.

  bool operator==(const Dim&) const = default;
  static auto Fields(auto& self) { return std::tie(self.role, self.extent, self.steps); }
};

struct Contraction {
  /// The widest power of two, up to `most`, in which the form can be accessed along `role`: each
  /// such run is contiguous, aligned, and wholly in or out of the padding.
  int VectorWidth(Form form, Role role, int most) const;
  /// Null if no Dim has the role.
  const Dim* Innermost(Role role) const;
  int GuardCount(Form form) const;

  bool operator==(const Contraction&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.dims, self.sizes, self.bases, self.guard_limits, self.guarded,
                    self.tensors);
  }

  std::vector<Dim> dims;        ///< Outermost first.
  std::array<Scalar, 4> sizes;  ///< By Role.
  Forms bases{};
  /// The guarded operand reads as zero unless each position is from 0 to below its limit. A
  /// constant limit of zero means no guard.
  std::array<Scalar, kMaxGuards> guard_limits{};
  Form guarded = A;
  std::array<int, 3> tensors{};  ///< A, B and Result as positions in Problem::Tensors.
};

struct Decomposition {
  /// They write different elements. Only strided backward data has more than one: a part for each
  /// set of filter taps that reach the same inputs. N is the role along which the result is
  /// densest.
  std::vector<Contraction> parts;
  /// Whether some elements belong to no part, and so are sums of nothing.
  bool has_gaps = false;
  /// The whole result, with every Dim in the role N.
  Contraction whole_result;
};

/// `problem` is valid, and its result is not empty. With `specializes`, nothing varies.
Decomposition Decompose(const Problem& problem, bool specializes);

}  // namespace kiln
