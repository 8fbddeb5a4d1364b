#pragma once

// Every problem as one thing: a batched GEMM whose operands are read through affine index maps.

#include "plan/scalar.hpp"
#include "problem/pointwise/parsed_expression.hpp"

#include <kiln/problem.hpp>

#include <algorithm>
#include <array>
#include <vector>

namespace kiln {

/// result[batch, m, n] = the sum over k of a[batch, m, k] * b[batch, n, k]. Each of the four is a
/// mixed-radix number, whose coordinates are the Dims with that role. A Tap is summed over too, but
/// within each step of k, and with its extent compiled in.
enum Role : int { Batch, M, N, K, Tap };

inline constexpr int kMaxBounds = 3;

/// The affine functions of the Dims: the three tensors' offsets, the position on each padded axis,
/// then the offset of each tensor of the epilogue that is not laid out like the result.
enum IndexMap : int { A, B, Result, FirstBound, FirstOfEpilogue = FirstBound + kMaxBounds };
constexpr Role RowsOf(IndexMap operand) { return operand == A ? M : N; }
using IndexMapValues = std::array<Scalar, FirstOfEpilogue + kMaxExpressionTensors>;

struct Dim {
  Role role = Batch;
  Divisor extent;
  IndexMapValues steps{};  ///< What one step along it adds to each index map.

  /// Whether it runs along an axis of the image: it counts pixels or the filter's taps.
  bool IsSpatial() const {
    return !std::all_of(steps.begin() + FirstBound, steps.begin() + FirstOfEpilogue,
                        [](Scalar step) { return step.Is(0); });
  }

  /// Whether each tensor of the epilogue goes as far in one step as in `count` along `inner`.
  bool ContinuesInEpilogue(const Dim& inner, std::int64_t count) const {
    return std::equal(steps.begin() + FirstOfEpilogue, steps.end(),
                      inner.steps.begin() + FirstOfEpilogue,
                      [&](Scalar own, Scalar step) { return own.number == count * step.number; });
  }

  bool operator==(const Dim&) const = default;
  static auto Fields(auto& self) { return std::tie(self.role, self.extent, self.steps); }
};

struct Contraction {
  /// The widest power of two, up to `most`, in which the index map can be accessed along `role`:
  /// each such run is contiguous, aligned, and wholly in or out of the padding.
  int VectorWidth(IndexMap index_map, Role role, int most) const;
  /// Null if no Dim has the role.
  const Dim* Innermost(Role role) const;
  Dim* Innermost(Role role) { return const_cast<Dim*>(std::as_const(*this).Innermost(role)); }
  int BoundCount(IndexMap index_map) const;

  void CountSizes();
  /// Makes the role's innermost Dim `extent` long, with no results in the part that is added.
  void Pad(Role role, Scalar extent);
  /// So that kernels which differ only in what they do not use are one.
  void Clear(std::initializer_list<int> index_maps);
  void ClearOperands();
  void ClearResultAndEpilogue();

  bool operator==(const Contraction&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.dims, self.sizes, self.bases, self.bounds, self.bounded, self.tensors,
                    self.coordinate_limits);
  }

  std::vector<Dim> dims;        ///< Outermost first.
  std::array<Scalar, 4> sizes;  ///< By Role.
  IndexMapValues bases{};
  /// The bounds predicates: the bounded operand reads as zero unless each position is from 0 to
  /// below its limit. A constant limit of zero means no bound.
  std::array<Scalar, kMaxBounds> bounds{};
  IndexMap bounded = A;
  std::array<int, 3> tensors{};  ///< A, B and Result as positions in Problem::Tensors.
  /// By Role: the innermost Dim's extent before it was padded, or else zero.
  std::array<Scalar, 4> coordinate_limits{};
};

/// What one workgroup multiplies in one step of k.
struct TileShape {
  bool operator==(const TileShape&) const = default;

  int m = 0;
  int n = 0;
  int k = 0;
};

/// The first of those with the longest k.
const Contraction& LongestOf(const std::vector<Contraction>& parts);

struct Decomposition {
  /// They write different elements. Only strided backward data has more than one: a part for each
  /// set of filter taps that reach the same inputs. N is the role along which the result is
  /// densest.
  std::vector<Contraction> parts;
  /// Whether some elements belong to no part, and so are sums of nothing.
  bool has_gaps = false;
  /// The whole result, with every Dim in the role N. If the epilogue may read the result, the
  /// bounds' index maps have the position on each strided axis, from the start of its padding.
  Contraction whole_result;
};

/// `problem` is valid, and its result is not empty. With `specializes`, nothing varies.
Decomposition Decompose(const Problem& problem, const ParsedExpression& epilogue, bool specializes);

/// A GEMM or forward convolution with no Dims merged, its channels innermost in k, and its operands
/// in the same roles as those of `part`.
Contraction DecomposeLike(const Contraction& part, const Problem& problem, bool specializes);

/// A convolution's parts with no Dims merged or left out. Those that count pixels are the images,
/// then the axes in order. Every axis has its bound's steps, with a limit only if it needs one.
std::vector<Contraction> DecomposeByAxis(const Problem& problem, const ParsedExpression& epilogue,
                                         bool specializes);

}  // namespace kiln
