// What the library passes to the kernels of sweep.h and pooling.h. Both sides compile it.
#pragma once

#include "arguments.h"

namespace kiln_kernels {

/// How a tensor lies along the elements of a vector.
enum Access {
  kContiguous,  ///< And aligned, so that one instruction moves them all.
  kRepeated,
  kStrided,
  kGrouped,  ///< It has one element for each group of channels.
};

/// Bits for the formulas that read a tensor.
enum Use { kInTerms = 1, kInRowResults = 2, kInElementResults = 4 };

/// Bits for what a sweep does to have a tensor's elements.
enum Source {
  kStreamed = 1,  ///< It loads a chunk of them at once.
  kCached = 2,    ///< They are few, so it may load each vector when it needs it.
  kPerRow = 4,    ///< It loads the row's one.
  kAnySource = kStreamed | kCached | kPerRow,
};

/// A formula's values are the two totals of a reduction, and then the inputs.
constexpr int kTotals = 2;

// Sweeps

/// Of the kept dims, and of the reduced ones, once neighbours are joined.
constexpr int kSweepDims = 4;
/// The loads of each tensor that a work-item has in flight, which make a team's chunk of a row.
constexpr int kWideTurns = 4;
constexpr int kNarrowTurns = 8;
/// A sweep that streams one tensor has few enough registers for workgroups of this size.
constexpr int kLargeGroupSize = 512;

/// From the innermost. Those past the rank are 1.
struct SweepDims {
  Long extents[kSweepDims];
  Divisor divisors[kSweepDims];
  int rank;
};

/// One tensor's, in elements.
struct SweepStrides {
  Long kept[kSweepDims];
  unsigned reduced[kSweepDims];
};

/// A row is the elements that share their kept coordinates. A team of work-items shares a row, or
/// one split of it.
struct SweepShape {
  SweepDims kept;
  SweepDims reduced;
  Long rows;
  Divisor group;         ///< The channels in a group, for kGrouped.
  unsigned merged_rows;  ///< The neighbouring rows that have one total.
  unsigned length;       ///< Of a row, in elements.
  unsigned splits;       ///< Of a row, in the stage kPartial.
};

/// One launch does it all, or else kiln_merge goes between the other two.
enum SweepStage { kWhole, kPartial, kMap };

struct SweepLaunch {
  SweepStage stage;
  unsigned tiles;  ///< The workgroups that cover the rows once.
  unsigned split_length;
  unsigned teams;      ///< In a workgroup.
  unsigned team_size;  ///< A power of two, or else whole waves that are all of the workgroup.
  unsigned team_bits;  ///< log2 of that, rounded up,
  unsigned gap_bits;   ///< and of the distance between a team's work-items.
};

/// What a reduction makes of some elements. reducers.h gives the fields their meanings.
struct Partial {
  float first;
  float second;
  float count;
};

// Pooling

constexpr int kPoolingAxes = 3;

/// The input is forward's: X or Dx.
struct PoolingAxis {
  Divisor by_stride;
  Divisor by_dilation;
  Divisor by_result_extent;
  int input_extent;
  int output_extent;
  int window;
  int stride;
  int dilation;
  int pad_before;
  int counted_begin;  ///< An average divides by the number of its taps from here
  int counted_end;    ///< to here.
};

/// A work-item writes one vector: of the channels, or with a RowCursor of the width.
struct PoolingShape {
  PoolingAxis axes[kPoolingAxes];  ///< Depth, height and width.
  Divisor by_vectors;
  Divisor by_channels;
  unsigned vectors;
  unsigned channels;
  unsigned work_items;
};

/// A sample spans less than 2^32 elements.
struct PoolingStrides {
  Long batch;
  unsigned channel;
  unsigned axes[kPoolingAxes];
};

}  // namespace kiln_kernels
