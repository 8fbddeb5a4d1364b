#include "tuning/source/compare.hpp"

#include "support/narrow_float.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace kiln {
namespace {

using Bytes = std::span<const unsigned char>;

template <typename Stored>
std::string CompareAs(Bytes actual, Bytes expected, double tolerance, auto to_number) {
  const auto at = [&](Bytes bytes, std::size_t index) -> double {
    Stored stored;
    std::memcpy(&stored, &bytes[index * sizeof stored], sizeof stored);
    return to_number(stored);
  };
  const std::size_t count = expected.size() / sizeof(Stored);
  // A sum that cancels has the error of its terms, which the other elements' size stands in for.
  double mean_magnitude = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const double right = at(expected, index);
    if (std::isfinite(right)) mean_magnitude += std::abs(right) / static_cast<double>(count);
  }

  std::size_t wrong_count = 0;
  std::size_t first = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const double right = at(expected, index);
    const double given = at(actual, index);
    const bool agrees =
        std::isfinite(right)
            ? std::abs(given - right) <= tolerance * (std::abs(right) + mean_magnitude)
            : given == right || (std::isnan(given) && std::isnan(right));
    if (!agrees && wrong_count++ == 0) first = index;
  }
  if (wrong_count == 0) return {};
  return fmt::format("{} of {} {} differ; [{}] is {:.9g}, not {:.9g}", wrong_count, count,
                     sizeof(Stored) == 1 ? "bytes" : "elements", first, at(actual, first),
                     at(expected, first));
}

}  // namespace

std::string Compare(Bytes actual, Bytes expected, ElementKind kind,
                    std::optional<double> tolerance) {
  if (std::ranges::equal(actual, expected)) return {};
  switch (kind) {
    case ElementKind::Half:
      return CompareAs<std::uint16_t>(actual, expected, tolerance.value_or(4e-3), HalfToFloat);
    case ElementKind::Bfloat16:
      return CompareAs<std::uint16_t>(actual, expected, tolerance.value_or(3e-2), Bfloat16ToFloat);
    case ElementKind::Float:
      return CompareAs<float>(actual, expected, tolerance.value_or(1e-4), std::identity());
    case ElementKind::Double:
      return CompareAs<double>(actual, expected, tolerance.value_or(1e-10), std::identity());
    case ElementKind::Bytes:
      break;
  }
  return CompareAs<unsigned char>(actual, expected, 0, std::identity());
}

}  // namespace kiln
