#include "plan/warp_specialized/maps.hpp"

#include "plan/instruction.hpp"
#include "plan/shape.hpp"

#include <algorithm>
#include <cstdlib>

namespace kiln {
namespace {

BoxCoordinate Unmoved(const Contraction& part, Scalar base = 0) {
  return {base, std::vector<Scalar>(part.dims.size())};
}

template <typename Count>
Count Units(DataType type, Count elements) {
  return elements * BytesOf(type) / TensorMap::kUnitBytes;
}

/// False if TMA cannot have it.
bool AddMapDim(Mapped& mapped, DataType type, std::int64_t extent, std::int64_t stride,
               BoxCoordinate coordinate) {
  TensorMap& map = mapped.map;
  const std::int64_t bytes = extent == 1 ? kChunkBytes : stride * BytesOf(type);
  const bool fits = map.rank == 0
                        ? stride == 1 && extent * BytesOf(type) % TensorMap::kUnitBytes == 0
                        : bytes > 0 && bytes % kChunkBytes == 0;
  if (!fits || map.rank == TensorMap::kMaxRank || extent < 1) return false;
  map.extents.at(map.rank) = map.rank == 0 ? Units(type, extent) : extent;
  map.stride_bytes.at(map.rank++) = bytes;
  mapped.origin.coordinates.push_back(std::move(coordinate));
  return true;
}

struct MapDim {
  Scalar extent;
  std::int64_t stride;
  BoxCoordinate coordinate;
};

/// The innermost first.
std::vector<MapDim> MapDimsOf(const Contraction& part, IndexMap index_map, Role role) {
  std::vector<MapDim> found;
  bool can_continue = false;
  for (std::size_t index = part.dims.size(); index-- > 0;) {
    const Dim& dim = part.dims[index];
    const bool is_innermost = &dim == part.Innermost(role);
    const std::int64_t step = dim.steps[index_map].number;
    const bool is_unit = dim.extent.value.Is(1);
    if (dim.role != role || (role == Batch && (is_unit || step == 0))) continue;
    // Even a Dim of one counts, so that a box past the role's end is past the map's.
    if ((is_unit && !is_innermost) ||
        (can_continue && step == found.back().stride * found.back().extent.number)) {
      found.back().coordinate.steps[index] = found.back().extent;
      found.back().extent = found.back().extent * dim.extent.value;
      continue;
    }
    const bool is_padded = is_innermost && role != Tap && !part.coordinate_limits[role].Is(0);
    found.push_back(
        {is_padded ? part.coordinate_limits[role] : dim.extent.value, step, Unmoved(part)});
    found.back().coordinate.steps[index] = 1;
    can_continue = !is_padded;
  }
  return found;
}

}  // namespace

int CountMapDims(const Contraction& part, IndexMap index_map, Role role) {
  return static_cast<int>(MapDimsOf(part, index_map, role).size());
}

std::optional<Mapped> MapAsBoxes(const Contraction& part, IndexMap index_map, const Tensor& tensor,
                                 const Box& box) {
  Mapped mapped{{.offset_bytes = part.bases[index_map].number * BytesOf(tensor.type)}};
  if (tensor.alignment_bytes < kChunkBytes || mapped.map.offset_bytes % kChunkBytes != 0)
    return std::nullopt;
  for (const Role role : {box.along, box.across, Tap, Batch}) {
    if (role == Tap && index_map == Result) continue;
    if (role == box.along) mapped.map.box[0] = Units(tensor.type, box.elements);
    if (role == box.across && mapped.map.rank < TensorMap::kMaxRank)
      mapped.map.box.at(mapped.map.rank) = box.lines;
    for (auto& [extent, stride, coordinate] : MapDimsOf(part, index_map, role)) {
      if (!AddMapDim(mapped, tensor.type, extent.number, stride, std::move(coordinate)))
        return std::nullopt;
    }
  }
  return mapped;
}

AxisDims::AxisDims(const Contraction& part, Role pixel_role, int axis) : bound(FirstBound + axis) {
  for (int index = 0; const Dim& dim : part.dims) {
    if (!dim.steps[bound].Is(0)) (dim.role == pixel_role ? pixels : taps) = index;
    ++index;
  }
}

Scalar AxisDims::LowestPosition(const Contraction& part) const {
  const Dim& dim = part.dims[taps];
  return part.bases[bound] +
         (dim.extent.value + -1) * std::min<std::int64_t>(dim.steps[bound].number, 0);
}

std::optional<Mapped> MapAsPixels(const Contraction& part, const Tensor& image, const Box& box) {
  constexpr int kMostStep = 8;
  constexpr std::array kBitsForEachAxis{16, 8, 5};
  const int axes = static_cast<int>(image.dims.size()) - 2;
  const std::int64_t reach = std::int64_t{1} << (kBitsForEachAxis.at(axes - 1) - 1);
  if (image.alignment_bytes < kChunkBytes || !IsChannelsLast(image)) return std::nullopt;

  Mapped mapped{{.is_im2col = true}};
  TensorMap& map = mapped.map;
  map.box[0] = Units(image.type, box.elements);
  map.box[1] = box.lines;
  const auto index_of = [&](const Dim* dim) { return dim - part.dims.data(); };
  const Dim* groups = part.Innermost(Batch);
  const Dim* channels = part.Innermost(box.along);
  const Scalar limit = part.coordinate_limits[box.along];
  const Scalar run = limit.Is(0) ? channels->extent.value : limit;
  // A run that takes in the last axis's taps is a pixel whose channels overlap its neighbours'.
  const std::int64_t pixels_in_run = run.number * groups->extent.value.number / image.dims[1];

  BoxCoordinate channel = Unmoved(part);
  channel.steps[index_of(channels)] = 1;
  channel.steps[index_of(groups)] = run;
  if (!groups->extent.value.Is(1) && run.number * BytesOf(image.type) % kChunkBytes != 0)
    return std::nullopt;
  if (!AddMapDim(mapped, image.type, image.dims[1] * pixels_in_run, 1, std::move(channel)))
    return std::nullopt;

  for (int axis = axes - 1; axis >= 0; --axis) {
    const AxisDims dims(part, box.across, axis);
    const Dim& pixels = part.dims[dims.pixels];
    const Dim& taps = part.dims[dims.taps];
    const std::int64_t step = pixels.steps[dims.bound].number;
    const std::int64_t extent = image.dims[2 + axis] - (axis == axes - 1 ? pixels_in_run - 1 : 0);
    const Scalar lowest = dims.LowestPosition(part);
    const std::int64_t upper =
        lowest.number + (pixels.extent.value.number - 1) * step - (extent - 1);
    const Scalar tap_step = taps.steps[dims.bound];
    if (step > kMostStep || std::min(lowest.number, upper) < -reach ||
        std::max(lowest.number, upper) >= reach ||
        (taps.extent.value.number - 1) * std::abs(tap_step.number) >= 2 * reach) {
      return std::nullopt;
    }
    map.lower_corner.at(map.rank - 1) = static_cast<int>(lowest.number);
    map.upper_corner.at(map.rank - 1) = static_cast<int>(upper);
    map.steps.at(map.rank) = static_cast<std::uint32_t>(step);

    BoxCoordinate& offset = mapped.origin.tap_offsets.emplace_back(Unmoved(part));
    if (taps.role != Tap) {
      offset.base = (taps.extent.value + -1) * std::max<std::int64_t>(-tap_step.number, 0);
      offset.steps[dims.taps] = tap_step;
    }
    BoxCoordinate position = Unmoved(part, lowest);
    position.steps[dims.pixels] = step;
    if (!AddMapDim(mapped, image.type, extent, image.strides[2 + axis], std::move(position)))
      return std::nullopt;
  }
  BoxCoordinate number = Unmoved(part);
  number.steps[index_of(&*std::ranges::find(part.dims, box.across, &Dim::role))] = 1;
  if (!AddMapDim(mapped, image.type, image.dims[0], image.strides[0], std::move(number)))
    return std::nullopt;
  return mapped;
}

}  // namespace kiln
