// Reduces tensors over some of their dims, and then writes results for each row, for each element,
// or both: the norms, softmax and the reductions. Before this, the library puts the slots, and
//
//   First, Second      the formulas of an element's two terms
//   Total0, Total1     the formulas that finish the reducer's two totals
//   REDUCER            one of reducers.h
//   kReducedDims       how many reduced dims the kernels step through
//   kInnermostIsKept   whether a vector's lanes are in neighbouring rows, or along one
//   IS_LEAN            defined if they are along one, and only one tensor is kStreamed

#include "sweep_chunk.h"

template <int kRows>
__device__ __forceinline__ void WriteRowResults(const Scalars& scalars, const Row& row,
                                                const Pair (&totals)[kRows]) {
  InputVectors<kRows, Inputs> inputs{};
  inputs.template Load<kInRowResults>(row.At({}));
  WriteResults<RowResults, kRows>(
      scalars.values, [&](int lane) KILN_INLINE { return inputs.ValuesOf(lane, totals[lane]); },
      row.At({}));
}

__device__ __forceinline__ Pair TotalsOf(Partial all, const Scalars& scalars) {
  const Pair plain = Reducer::Totals(all);
  const float values[] = {plain.first, plain.second};
  return {Total0(values, scalars.values), Total1(values, scalars.values)};
}

/// The workspace has a Partial for each split of each row, and then each row's totals.
__device__ __forceinline__ Pair* TotalsAfter(Partial* partials, const SweepShape& shape) {
  return reinterpret_cast<Pair*>(partials + shape.rows * shape.splits);
}

template <int kWidth, bool kIsRagged = false>
__device__ __forceinline__ void Sweep(const Addresses& tensors, const Scalars& scalars,
                                      const AllStrides& strides, const SweepShape& shape,
                                      const SweepLaunch& launch, Partial* workspace) {
  constexpr int kRows = Chunk<kWidth, kIsRagged>::kRows;
  const SweepStage stage = launch.stage;
  // The stage before read the last elements last, so they may still be in the cache.
  const unsigned group = stage == kMap ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
  const unsigned split = stage == kWhole ? 0 : group / launch.tiles;
  const Team<Reducer> team(launch);
  const Long index = (Long{group - split * launch.tiles} * launch.teams + team.index) * kRows;
  // A team past the last row still takes part in the shuffles and barriers.
  const bool is_idle = index >= shape.rows;
  const Row row(tensors, strides, shape, is_idle ? 0 : index);
  const unsigned begin = split * launch.split_length;
  Chunk<kWidth, kIsRagged> chunk(scalars, row, team, shape.length, begin + launch.split_length);
  unsigned last = begin;

  Pair totals[kRows];
  if (stage == kMap) {
    if (is_idle || begin >= chunk.End()) return;
    while (last + chunk.Length() < chunk.End()) last += chunk.Length();
#pragma unroll
    for (int lane = 0; lane < kRows; ++lane)
      totals[lane] = TotalsAfter(workspace, shape)[index + lane];
  } else {
    Partial partials[kRows];
#pragma unroll
    for (int lane = 0; lane < kRows; ++lane) partials[lane] = Reducer::Nothing();
    for (unsigned start = begin; start < chunk.End(); start += chunk.Length()) {
      chunk.LoadTerms(last = start);
      chunk.AddTo(partials, start == begin);
    }
    if constexpr (kInnermostIsKept) {
      team.MergeInterleaved(partials);
    } else {
      team.MergeNeighbours(partials[0]);
    }
    if (is_idle) return;
    if (stage == kPartial) {
      if (team.member != 0) return;
#pragma unroll
      for (int lane = 0; lane < kRows; ++lane)
        workspace[(index + lane) * shape.splits + split] = partials[lane];
      return;
    }
#pragma unroll
    for (int lane = 0; lane < kRows; ++lane) totals[lane] = TotalsOf(partials[lane], scalars);
    if (team.member == 0) WriteRowResults(scalars, row, totals);
  }

  if constexpr (ElementResults::kCount > 0) {
    // A backward norm's many inputs would spill, so it reads them again, from the cache.
    const bool keeps_last = Inputs::kCountInTerms <= 2 && stage == kWhole;
    // Backwards, since the cache has the last chunks.
    for (unsigned start = last;; start -= chunk.Length()) {
      if (!keeps_last || start != last) chunk.LoadTerms(start);
      chunk.LoadRest(start);
      chunk.Write(totals);
      if (start == begin) return;
    }
  }
}

#define KILN_SWEEP(name, most_threads, ...)                                              \
  KILN_KERNEL(name, most_threads,                                                        \
              (Addresses tensors, Scalars scalars, AllStrides strides, SweepShape shape, \
               SweepLaunch launch, Partial * workspace),                                 \
              __VA_ARGS__(tensors, scalars, strides, shape, launch, workspace))

#ifdef IS_LEAN
KILN_SWEEP(kiln_sweep_wide, kLargeGroupSize, Sweep<kWide>)
KILN_SWEEP(kiln_sweep_ragged, kLargeGroupSize, Sweep<kWide, true>)
#else
KILN_SWEEP(kiln_sweep_wide, kGroupSize, Sweep<kWide>)
#endif
KILN_SWEEP(kiln_sweep_narrow, kGroupSize, Sweep<1>)

/// Merges each row's splits in a fixed order, with those of the other channels of its group.
extern "C" __global__ void __launch_bounds__(kGroupSize)
    kiln_merge(Addresses tensors, Scalars scalars, AllStrides strides, SweepShape shape,
               SweepLaunch launch, Partial* workspace) {
  AwaitEarlierKernels();
  const Team<Reducer> team(launch);
  const Long first = (Long{blockIdx.x} * launch.teams + team.index) * shape.merged_rows;
  const bool is_idle = first >= shape.rows;
  const unsigned count = is_idle ? 0 : shape.merged_rows * shape.splits;
  Partial partial = Reducer::Nothing();
  for (unsigned index = team.member; index < count; index += team.size)
    partial = Reducer::Merge(partial, workspace[first * shape.splits + index]);
  team.MergeNeighbours(partial);
  if (is_idle) return;
  const Pair totals[] = {TotalsOf(partial, scalars)};
  for (unsigned row = team.member; row < shape.merged_rows; row += team.size)
    TotalsAfter(workspace, shape)[first + row] = totals[0];
  if (team.member == 0) WriteRowResults(scalars, Row(tensors, strides, shape, first), totals);
}
