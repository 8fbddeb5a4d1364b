// What the library passes to these kernels. Both sides compile it.
#pragma once

namespace kiln_kernels {

using Long = long long;

constexpr int kGroupSize = 256;
constexpr int kFinishGroupSize = 128;
/// Loads that a work-item has in flight.
constexpr int kUnroll = 4;
constexpr int kVectorBytes = 16;
constexpr int kMostDims = 8;
/// So that a group has a work-item for each column of its tile.
constexpr int kMostTileVectors = 32;
/// Batch norm's one launch has up to so many work-items in a group, and loads in flight.
constexpr int kSmallGroupSize = 512;
constexpr int kSmallWideTurns = 8;
constexpr int kSmallNarrowTurns = 16;

/// Batch norm has up to three tensors of one shape.
enum Position { kFirst, kSecond, kResult, kPositions };

struct Tensors {
  const void* first;
  const void* second;
  void* result;
};

/// An activation's alpha, beta and gamma.
struct Parameters {
  float values[3];
};

struct Axis {
  Long extent;
  Long strides[kPositions];  ///< In elements.
};

/// Divides by multiplying, since a GPU's 64-bit division is long to run and to compile.
struct Divisor {
  unsigned long long multiplier;
  unsigned shift;
};

/// The dims of a pointwise operation, from the innermost.
struct Extents {
  Long values[kMostDims];
  Divisor divisors[kMostDims];
  int rank;
};

/// One tensor's along those, in elements.
struct Strides {
  Long values[kMostDims];
};

/// With more inputs than this, a pointwise work-item has enough loads in flight from one vector.
constexpr int kMostUnrolledInputs = 3;
/// The vectors that a work-item has in flight where tensors are strided or broadcast.
constexpr int kStridedUnroll = 2;

/// Batch norm sees its tensors as a matrix, each of whose columns lies within one channel. A
/// work-item keeps to one vector of columns, and a group to a tile of them and a band of the rows.
struct Walk {
  Axis vectors;
  Axis inner_rows;
  Axis outer_rows;
  Divisor inner_extent;
  Long rows;
  Long rows_per_band;
  unsigned bands;
  unsigned tiles;
  unsigned tile_vectors;
  unsigned columns_per_channel;
  float channel_elements;
};

/// Vectors with an element for each channel. They have the parameters' type, but for an inverse
/// deviation and the mean that goes with it, which are f32.
struct Normalization {
  const void* mean;
  const void* spread;  ///< The variance, or else the inverse deviation.
  const void* scale;
  const void* bias;  ///< Null counts as zeros.
  float epsilon;
  int is_variance;
};

/// In the parameters' type. Null if there are none.
struct RunningStatistics {
  const void* mean;
  const void* variance;
  void* next_mean;
  void* next_variance;
  float momentum;
};

/// The workspace has one for each column and band: two sums, or a mean and its squared deviations.
struct Pair {
  float first;
  float second;
};

}  // namespace kiln_kernels
