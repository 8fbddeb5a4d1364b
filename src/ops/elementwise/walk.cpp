#include "ops/elementwise/walk.hpp"

#include "plan/scalar.hpp"
#include "problem/checks.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <bit>

namespace kiln {
namespace {

using kiln_kernels::Axis;
using kiln_kernels::kGroupSize;
using kiln_kernels::kUnroll;
using kiln_kernels::Walk;

constexpr std::int64_t kMostChannels = 1 << 20;
constexpr std::int64_t kMostWalkGroups = (1 << 24) - 1;  // HIP counts work-items in 32 bits.
/// For each work-item. A longer sum would lose digits.
constexpr std::int64_t kMostRowsInSum = 1024;

Walk WalkOver(const Axis& vectors, const Axis& inner, const Axis& outer,
              std::int64_t columns_per_channel = 1) {
  return {
      .vectors = vectors,
      .inner_rows = inner,
      .outer_rows = outer,
      .inner_extent = DivisorOf(inner.extent),
      .rows = inner.extent * outer.extent,
      .columns_per_channel = static_cast<unsigned>(columns_per_channel),
      .channel_elements = static_cast<float>(inner.extent * outer.extent * columns_per_channel)};
}

Axis InVectors(const Axis& axis, int width) { return {axis.extent / width, {width, width, width}}; }

bool IsRunOfVectors(const Axis& axis, int width) {
  return HasStride(axis, 1) && axis.extent % width == 0;
}

bool KeepsAlignment(const Axis& axis, int width) {
  return std::ranges::all_of(axis.strides,
                             [&](std::int64_t stride) { return stride % width == 0; });
}

/// A walk in vectors of `width`, if the strides allow one.
std::optional<Walk> WideWalk(const Axis& channels, const Axis& inner, const Axis& outer,
                             int width) {
  constexpr std::int64_t kLeastRows = 16;
  if (!KeepsAlignment(outer, width)) return std::nullopt;
  if (IsRunOfVectors(channels, width) && KeepsAlignment(inner, width))
    return WalkOver(InVectors(channels, width), inner, outer);
  // Channels first: each lane of a vector along the image counts as a column.
  if (IsRunOfVectors(inner, width) && KeepsAlignment(channels, width))
    return WalkOver(channels, InVectors(inner, width), outer, width);
  // An image such as 7x7 is no whole number of vectors, but all its channels together may be.
  const Axis sample{channels.extent * inner.extent};
  if (HasStride(inner, 1) && HasStride(channels, inner.extent) && sample.extent % width == 0 &&
      outer.extent >= kLeastRows && sample.extent <= kMostChannels * width) {
    return WalkOver(InVectors(sample, width), outer, Axis{1}, inner.extent);
  }
  return std::nullopt;
}

/// Neighbouring work-items take neighbouring addresses. A narrow tile leaves fewer pairs, but one
/// whose rows are whole samples has few rows to spread its work-items over.
std::int64_t TileVectors(const Walk& walk, int width) {
  constexpr int kCacheLineVectors = 8;
  if (walk.inner_rows.extent > 1 && walk.inner_rows.strides[0] < walk.vectors.strides[0]) return 1;
  return width > 1 && walk.columns_per_channel == 1 ? kCacheLineVectors
                                                    : kiln_kernels::kMostTileVectors;
}

Walk InBands(Walk walk, std::int64_t rows_per_item) {
  const std::int64_t height = kGroupSize / walk.tile_vectors;
  const std::int64_t turns = std::max<std::int64_t>(CeilDiv(rows_per_item, kUnroll), 1);
  walk.rows_per_band = height * turns * kUnroll;
  const std::int64_t bands = CeilDiv(walk.rows, walk.rows_per_band);
  if (bands * walk.tiles > kMostWalkGroups)
    Fail(Status::Unsupported, "batch norm would take more than {} groups", kMostWalkGroups);
  walk.bands = static_cast<unsigned>(bands);
  return walk;
}

/// Nothing if a channel is too long, or if three launches would be quicker.
std::optional<WalkPlan::Whole> WholeChannels(Walk walk, int width, const TensorTriple& tensors) {
  using kiln_kernels::kSmallGroupSize;
  constexpr std::int64_t kMostRounds = 4;
  constexpr std::int64_t kMostSmallElements = 1 << 20;
  constexpr std::int64_t kManyChannels = 128;
  constexpr std::int64_t kSmallestGroup = 64;
  const std::int64_t turns =
      width > 1 ? kiln_kernels::kSmallWideTurns : kiln_kernels::kSmallNarrowTurns;
  std::int64_t tile = TileVectors(walk, width);
  // A narrow tile wastes bandwidth, unless a channel's own elements are neighbours. A second round
  // then pays if there are channels enough to keep most compute units busy.
  const bool is_small = tensors[0]->ElementCount() <= kMostSmallElements;
  const bool repeats = tile == 1 && walk.vectors.extent >= kManyChannels;
  const auto fits_32_bits = [](const Tensor* tensor) { return tensor->Span() <= INT32_MAX; };
  if ((tile > 1 && !is_small) || !std::ranges::all_of(tensors, fits_32_bits) ||
      walk.rows > kSmallGroupSize * turns * (repeats ? kMostRounds : 1))
    return std::nullopt;

  // Where it can, it spreads the work thinly: over more groups, and over more of their work-items.
  const std::int64_t few_turns = turns / 2;
  while (tile > 1 && walk.rows * tile > kGroupSize * few_turns) tile /= 2;
  walk.tile_vectors = static_cast<unsigned>(tile);
  walk.tiles = static_cast<unsigned>(CeilDiv(walk.vectors.extent, tile));
  const std::int64_t items =
      std::max({CeilDiv(walk.rows, few_turns) * tile, tile * width, kSmallestGroup});
  const char* kernel = width == 1                        ? "kiln_train_narrow"
                       : width < VectorElements(tensors) ? "kiln_train_half"
                                                         : "kiln_train_wide";
  return WalkPlan::Whole{walk, kernel,
                         static_cast<int>(std::bit_ceil<unsigned>(static_cast<unsigned>(
                             std::min<std::int64_t>(items, kSmallGroupSize))))};
}

}  // namespace

WalkPlan::WalkPlan(const TensorTriple& tensors, std::int64_t summing_groups) {
  const std::vector<std::int64_t>& dims = tensors[0]->dims;
  if (dims.size() < 3 || dims.size() > 5)
    Fail(Status::InvalidArgument, "X is {}, but batch norm takes 3 to 5 dims", DimsText(dims));
  channels = dims[1];
  if (channels > kMostChannels)
    Fail(Status::Unsupported, "X has {} channels, and the limit is {}", channels, kMostChannels);
  if (tensors[0]->ElementCount() == 0) return;

  std::vector<int> row_dims{0, 2, 3, 4};
  row_dims.resize(dims.size() - 1);
  std::vector<Axis> rows = JoinedAxes(tensors, row_dims);
  if (rows.size() > 2) {
    Fail(Status::Unsupported,
         "batch norm's tensors must step through their images alike and evenly, which a cropped "
         "image or a mix of orders does not");
  }
  rows.resize(2, Axis{1});
  std::vector<Axis> columns = JoinedAxes(tensors, {1});
  columns.resize(1, Axis{1});

  const auto wide = AllowsVectors(tensors)
                        ? WideWalk(columns[0], rows[0], rows[1], VectorElements(tensors))
                        : std::nullopt;
  if (wide) width = VectorElements(tensors);
  const Walk narrow = WalkOver(columns[0], rows[0], rows[1]);
  whole = WholeChannels(narrow, 1, tensors);
  // The widest that the tensors allow decides. Half vectors serve an image such as 14x14.
  for (const int lanes : {VectorElements(tensors) / 2, VectorElements(tensors)}) {
    const auto in_vectors =
        AllowsVectors(tensors) ? WideWalk(columns[0], rows[0], rows[1], lanes) : std::nullopt;
    if (in_vectors &&
        (in_vectors->columns_per_channel == 1 || in_vectors->vectors.extent == channels))
      whole = WholeChannels(*in_vectors, lanes, tensors);
  }

  Walk walk = wide.value_or(narrow);
  const std::int64_t tiles = CeilDiv(walk.vectors.extent, TileVectors(walk, width));
  walk.tiles = static_cast<unsigned>(tiles);
  walk.tile_vectors = static_cast<unsigned>(CeilDiv(walk.vectors.extent, tiles));

  const std::int64_t bands = std::max<std::int64_t>(summing_groups / tiles, 1);
  const std::int64_t rows_per_item = CeilDiv(walk.rows, bands * (kGroupSize / walk.tile_vectors));
  summing = InBands(walk, std::min(rows_per_item, kMostRowsInSum));
  mapping = InBands(walk, kUnroll);
}

KernelInvoke WalkPlan::Bind(const Handle& handle, const Program& program, std::string_view kernel,
                            const Walk& walk) const {
  return kiln::Bind(handle, program, fmt::format("{}_{}", kernel, width > 1 ? "wide" : "narrow"),
                    std::int64_t{walk.bands} * walk.tiles);
}

std::size_t WalkPlan::PairBytes() const {
  return summing.vectors.extent * width * summing.bands * sizeof(kiln_kernels::Pair);
}

}  // namespace kiln
