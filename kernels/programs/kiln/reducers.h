// The reductions of sweep.h. Each makes a Partial of a work-item's terms, merges two, merges those
// of several lanes, and gives the row's two totals.
//
// terms.Fold(nothing, value_of, combine) combines value_of(term) over the terms, and FoldFirst over
// the first vector of them.
#pragma once

#include "slots.h"

namespace kiln_kernels {

/// Every GPU's waves have at least this many lanes.
constexpr unsigned kShuffleWidth = 32;

/// 1 / count. A count is never subnormal, which saves NVIDIA the scaling on the way in and out.
__device__ __forceinline__ float ShareOf(float count) {
#ifdef KILN_BACKEND_CUDA
  float share;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(share) : "f"(count));
  return share;
#else
  return Reciprocal(count);
#endif
}

/// Every `gap`th of `span` neighbouring lanes. Both are powers of two.
struct Lanes {
  /// For a `combine` that commutes, so that all are left with the same bits.
  template <int kCount, typename Combine>
  __device__ __forceinline__ void Reduce(float (&values)[kCount], Combine combine) const {
#pragma unroll
    for (unsigned step = 1; step < kShuffleWidth; step *= 2) {
      if (step < gap || step >= span) continue;
#pragma unroll
      for (float& value : values) value = combine(value, __shfl_xor(value, step));
    }
  }

  template <int kCount>
  __device__ __forceinline__ void Sum(float (&values)[kCount]) const {
    Reduce(values, [](float a, float b) KILN_INLINE { return a + b; });
  }

  __device__ __forceinline__ float FirstOf(float value) const {
    return __shfl(value, threadIdx.x & ~(span - gap) & (kShuffleWidth - 1), kShuffleWidth);
  }

  unsigned gap;
  unsigned span;
};

/// The sum of each of the two terms.
struct Sums {
  static __device__ __forceinline__ Partial Nothing() { return {}; }

  template <typename Terms>
  static __device__ __forceinline__ Partial Of(const Terms& terms) {
    return SumOf(terms, [](Pair term) KILN_INLINE { return Partial{term.first, term.second}; });
  }

  static __device__ __forceinline__ Partial Merge(Partial a, Partial b) {
    return {a.first + b.first, a.second + b.second, a.count + b.count};
  }

  static __device__ __forceinline__ Partial Across(Lanes lanes, Partial own) {
    float sums[] = {own.first, own.second};
    lanes.Sum(sums);
    return {sums[0], sums[1]};
  }

  static __device__ __forceinline__ Pair Totals(Partial all) { return {all.first, all.second}; }

  template <typename Terms, typename ValueOf>
  static __device__ __forceinline__ Partial SumOf(const Terms& terms, ValueOf value_of) {
    return terms.Fold({}, value_of, [](Partial a, Partial b) KILN_INLINE { return Merge(a, b); });
  }
};

/// The mean and the biased variance. A Partial has a mean and the squares of the distances from it.
/// Every sum is of distances from the mean of a fair share of its terms, so a large mean cancels
/// before anything is squared.
struct Moments {
  static __device__ __forceinline__ Partial Nothing() { return {}; }

  template <typename Terms>
  static __device__ __forceinline__ Partial Of(const Terms& terms) {
    constexpr float kWeight = 0.125f;  // So that a vector's sum cannot overflow.
    const Partial first = terms.FoldFirst(
        {}, [&](Pair term) KILN_INLINE { return Partial{term.first * kWeight, 0.0f, kWeight}; },
        [](Partial a, Partial b) KILN_INLINE { return Sums::Merge(a, b); });
    const float pivot = first.first * ShareOf(fmaxf(first.count, kWeight));
    return About(pivot, Sums::SumOf(terms, [&](Pair term) KILN_INLINE {
                   const float distance = term.first - pivot;
                   return Partial{distance, distance * distance, 1.0f};
                 }));
  }

  /// As Chan, Golub and LeVeque do it.
  static __device__ __forceinline__ Partial Merge(Partial a, Partial b) {
    const float count = a.count + b.count;
    const float share = a.count == 0.0f ? 1.0f : b.count * ShareOf(count);
    const float distance = b.first - a.first;
    return {fmaf(distance, share, a.first),
            fmaf(distance * (a.count * share), distance, a.second + b.second), count};
  }

  static __device__ __forceinline__ Partial Across(Lanes lanes, Partial own) {
    const float pivot = lanes.FirstOf(own.first);
    const float distance = own.first - pivot;
    const float weighted = distance * own.count;
    float sums[] = {weighted, fmaf(weighted, distance, own.second), own.count};
    lanes.Sum(sums);
    return About(pivot, {sums[0], sums[1], sums[2]});
  }

  static __device__ __forceinline__ Pair Totals(Partial all) {
    return {all.first, all.second * ShareOf(all.count)};
  }

 private:
  /// From the sums of the distances from a pivot, and of their squares.
  static __device__ __forceinline__ Partial About(float pivot, Partial sums) {
    const float shift = sums.first * ShareOf(fmaxf(sums.count, 1.0f));
    const float squares = fmaf(-shift, sums.first, sums.second);
    return {pivot + shift, squares < 0.0f ? 0.0f : squares, sums.count};
  }
};

/// The maximum, and the sum of Weight::Of(x, maximum).
template <typename Weight>
struct MaximumAnd : Sums {
  static __device__ __forceinline__ Partial Nothing() { return {MinusInfinity()}; }

  template <typename Terms>
  static __device__ __forceinline__ Partial Of(const Terms& terms) {
    const auto value = [](Pair term) KILN_INLINE { return Partial{term.first}; };
    const auto greater = [](Partial a, Partial b)
                             KILN_INLINE { return Partial{Greater(a.first, b.first)}; };
    const float most = terms.Fold(Nothing(), value, greater).first;
    const auto weight = [&](Pair term)
                            KILN_INLINE { return Partial{Weight::Of(term.first, most)}; };
    return {most, SumOf(terms, weight).first};
  }

  static __device__ __forceinline__ Partial Merge(Partial a, Partial b) {
    const float most = Greater(a.first, b.first);
    return {most, fmaf(a.second, Weight::Of(a.first, most), b.second * Weight::Of(b.first, most))};
  }

  static __device__ __forceinline__ Partial Across(Lanes lanes, Partial own) {
    float most[] = {own.first};
    lanes.Reduce(most, [](float a, float b) KILN_INLINE { return Greater(a, b); });
    float sum[] = {own.second * Weight::Of(own.first, most[0])};
    lanes.Sum(sum);
    return {most[0], sum[0]};
  }
};

struct Tie {
  static __device__ __forceinline__ float Of(float x, float most) {
    return x == most ? 1.0f : 0.0f;
  }
};

struct Exponential {
  /// A part of a row that is all masked adds 0, where -inf - -inf would be a NaN.
  static __device__ __forceinline__ float Of(float x, float most) {
    return Exp2((x - (most == MinusInfinity() ? 0.0f : most)) * 1.44269504f);
  }
};

using Maximum = MaximumAnd<Tie>;
/// The online softmax.
using Exponentials = MaximumAnd<Exponential>;

}  // namespace kiln_kernels
