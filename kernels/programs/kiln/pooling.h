// Pooling over windows. Before this, the library puts the slots, and
//
//   POOL               the struct below that finds the first total
//   kInnermostIsKept   whether the channels are innermost
//
// Input 0 is what the windows read. Input 1 of MaximumGradient is what WinningTap wrote.

#include "pooling_row_cursor.h"

struct Maximum {
  static constexpr bool kWritesInput = false;

  template <typename At>
  static __device__ __forceinline__ void Find(const At& at, float (&totals)[kWide]) {
#pragma unroll
    for (int lane = 0; lane < kWide; ++lane) totals[lane] = MinusInfinity();
    at.ForEachTap([&](int lane, float value, int)
                      KILN_INLINE { totals[lane] = Greater(totals[lane], value); });
  }
};

struct Average {
  static constexpr bool kWritesInput = false;

  template <typename At>
  static __device__ __forceinline__ void Find(const At& at, float (&totals)[kWide]) {
    at.ForEachTap([&](int lane, float value, int) KILN_INLINE { totals[lane] += value; });
#pragma unroll
    for (int lane = 0; lane < kWide; ++lane)
      totals[lane] *= Reciprocal(static_cast<float>(max(at.CountedHere(lane), 1)));
  }
};

/// The first tap that has the maximum.
struct WinningTap {
  static constexpr bool kWritesInput = false;

  template <typename At>
  static __device__ __forceinline__ void Find(const At& at, float (&totals)[kWide]) {
    float most[kWide] = {};
#pragma unroll
    for (int lane = 0; lane < kWide; ++lane) totals[lane] = -1.0f;
    at.ForEachTap([&](int lane, float value, int tap) KILN_INLINE {
      const bool is_greater = !(value <= most[lane]) && most[lane] == most[lane];
      const bool wins = is_greater || totals[lane] < 0.0f;
      most[lane] = wins ? value : most[lane];
      totals[lane] = wins ? static_cast<float>(tap) : totals[lane];
    });
  }
};

struct MaximumGradient {
  static constexpr bool kWritesInput = true;

  template <typename At>
  static __device__ __forceinline__ void Find(const At& at, float (&totals)[kWide]) {
    at.ForEachWindow([&](const auto& inputs, int tap, int) KILN_INLINE {
#pragma unroll
      for (int lane = 0; lane < kWide; ++lane) {
        const auto output = inputs.ValuesOf(lane);
        const bool has_won = output.values[kTotals + 1] == static_cast<float>(tap);
        totals[lane] += has_won ? output.values[kTotals] : 0.0f;
      }
    });
  }
};

struct AverageGradient {
  static constexpr bool kWritesInput = true;

  template <typename At>
  static __device__ __forceinline__ void Find(const At& at, float (&totals)[kWide]) {
    at.ForEachWindow([&](const auto& inputs, int, int counted) KILN_INLINE {
      const float share = Reciprocal(static_cast<float>(counted));
#pragma unroll
      for (int lane = 0; lane < kWide; ++lane)
        totals[lane] = fmaf(inputs.ValuesOf(lane).values[kTotals], share, totals[lane]);
    });
  }
};

/// A kernel that the library never launches from this program is left empty.
template <typename At, bool kIsLaunched>
__device__ __forceinline__ void Pool(const Addresses& tensors, const Scalars& scalars,
                                     const AllStrides& strides, const PoolingShape& shape) {
  if constexpr (kIsLaunched) {
    const unsigned index = blockIdx.x * kGroupSize + threadIdx.x;
    if (index >= shape.work_items) return;
    const At at(tensors, strides, shape, index, POOL::kWritesInput);
    typename At::Vectors inputs{};
    inputs.template Load<kInElementResults>(at.Here());
    float totals[kWide] = {};
    POOL::Find(at, totals);
    WriteResults<typename At::Results, kWide>(
        scalars.values, [&](int lane) KILN_INLINE { return inputs.ValuesOf(lane, {totals[lane]}); },
        at.Here(), (1U << at.Lanes()) - 1);
  }
}

#define KILN_POOL(name, ...)                                                                \
  KILN_KERNEL(name, kGroupSize,                                                             \
              (Addresses tensors, Scalars scalars, AllStrides strides, PoolingShape shape), \
              __VA_ARGS__(tensors, scalars, strides, shape))

KILN_POOL(kiln_pool_narrow, Pool<Cursor<false, 0>, true>)
KILN_POOL(kiln_pool_wide, Pool<Cursor<true, 0>, kInnermostIsKept>)
KILN_POOL(kiln_pool_2x2, Pool<Cursor<kInnermostIsKept, 2>, !POOL::kWritesInput>)
KILN_POOL(kiln_pool_3x3, Pool<Cursor<kInnermostIsKept, 3>, !POOL::kWritesInput>)
KILN_POOL(kiln_pool_rows_by_1, Pool<RowCursor<1>, !kInnermostIsKept && !POOL::kWritesInput>)
KILN_POOL(kiln_pool_rows_by_2, Pool<RowCursor<2>, !kInnermostIsKept && !POOL::kWritesInput>)
