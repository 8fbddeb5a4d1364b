#include "ops/verify/expected.hpp"

#include "ops/verify/inputs.hpp"

#include <algorithm>

namespace kiln {

Expected operator+(const Expected& a, const Expected& b) {
  const double sum = a.value + b.value;
  // A kernel may fold the terms in another order, so each counts as rounded.
  return {sum, std::isfinite(sum) ? a.tolerance + b.tolerance +
                                        kF32Roundoff * (std::abs(a.value) + std::abs(b.value))
                                  : 0};
}

Expected operator-(const Expected& a, const Expected& b) {
  return a + Expected{-b.value, b.tolerance};
}

Expected operator*(const Expected& a, const Expected& b) {
  const double product = a.value * b.value;
  if (!std::isfinite(product)) return {product};
  return {product, a.tolerance * std::abs(b.value) + b.tolerance * std::abs(a.value) +
                       2 * kF32Roundoff * std::abs(product)};
}

double ErrorShare(DataType type, double actual, Expected expected) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (type == DataType::I8) {
    const double saturated =
        std::isnan(expected.value) ? 0 : std::clamp<double>(expected.value, INT8_MIN, INT8_MAX);
    return std::abs(actual - saturated) / (expected.tolerance + 0.5);
  }
  if (IsFloat8(type)) {
    const double most = ValueOf(type, Float8Format(type).largest);
    if (std::isfinite(expected.value)) {
      expected.value = std::clamp(expected.value, -most, most);
    } else if (!Float8Format(type).has_infinity) {
      expected.value = std::nan("");
    }
  }
  if (actual == expected.value) return 0;
  if (std::isnan(expected.value)) return std::isnan(actual) ? 0 : kInfinity;
  if (IsInteger(type)) return kInfinity;
  if (std::isinf(expected.tolerance)) return 0;
  if (std::isnan(actual)) return kInfinity;
  const bool is_f16 = type == DataType::F16;
  const double largest = std::abs(expected.value) + expected.tolerance;
  const double smallest_normal = SmallestNormal(type);
  const double rounding = std::ldexp(std::max(largest, smallest_normal), -SignificandBits(type));
  if (std::isinf(actual)) {
    const bool may_overflow = largest + rounding >= (is_f16 ? 0x1p16 : 0x1p128);
    return may_overflow && actual * expected.value > 0 ? 0 : kInfinity;
  }
  if (std::isinf(expected.value)) return kInfinity;
  return std::abs(actual - expected.value) / (expected.tolerance + rounding);
}

}  // namespace kiln
