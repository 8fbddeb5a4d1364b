#pragma once

#include <kiln/tensor.hpp>

#include <cmath>
#include <cstdint>

namespace kiln {

inline constexpr double kF32Roundoff = 0x1p-24;

/// A number worked out in fp64.
struct Expected {
  double value = 0;
  /// How far from it arithmetic in f32 may land, summing in any order.
  double tolerance = 0;
};

/// The tolerance is what those of the operands may do to the result, and its own rounding.
Expected operator+(const Expected& a, const Expected& b);
Expected operator-(const Expected& a, const Expected& b);
Expected operator*(const Expected& a, const Expected& b);

class Sum {
 public:
  void Add(double term) {
    value_ += term;
    squares_ += term * term;
    ++count_;
  }

  void Add(const Expected& term) {
    Add(term.value);
    carried_ += term.tolerance;
  }

  /// The terms have random signs, so partial sums are about the root of the squares, and their
  /// roundings add up as a random walk. One right sum in 10^12 strays past 8 times that.
  Expected Total() const {
    if (!std::isfinite(value_)) return {value_};
    return {value_,
            carried_ + 8 * kF32Roundoff * std::sqrt(static_cast<double>(count_) * squares_)};
  }

 private:
  double value_ = 0;
  double squares_ = 0;
  double carried_ = 0;
  std::int64_t count_ = 0;
};

/// The error of a stored element, as a share of what the tolerance and rounding to `type` allow.
/// It is right if this is at most 1.
double ErrorShare(DataType type, double actual, Expected expected);

}  // namespace kiln
