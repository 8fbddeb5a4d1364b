#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <tuple>
#include <utility>

namespace kiln {

/// An extent, stride or offset. One that varies with the batch or image size becomes an argument of
/// the kernel, and the rest are compiled in. In a KernelSpec, the number of one that varies is its
/// position among the scalar arguments.
struct Scalar {
  Scalar() = default;
  Scalar(std::int64_t value, bool is_variable = false) : number(value), varies(is_variable) {}

  bool Is(std::int64_t constant) const { return !varies && number == constant; }

  /// For ordering sizes and steps: one that varies counts as larger than any constant.
  std::pair<bool, std::int64_t> Rank() const { return {varies, number}; }

  friend Scalar operator+(Scalar a, Scalar b) {
    return {a.number + b.number, a.varies || b.varies};
  }
  friend Scalar operator*(Scalar a, Scalar b) {
    return a.Is(0) || b.Is(0) ? Scalar() : Scalar(a.number * b.number, a.varies || b.varies);
  }

  bool operator==(const Scalar&) const = default;
  static auto Fields(auto& self) { return std::tie(self.number, self.varies); }

  std::int64_t number = 0;
  bool varies = false;
};

constexpr std::int64_t CeilDiv(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

constexpr std::int64_t RoundUp(std::int64_t a, std::int64_t b) { return CeilDiv(a, b) * b; }

inline Scalar CeilDiv(Scalar a, Scalar b) {
  return {CeilDiv(a.number, b.number), a.varies || b.varies};
}

/// The widest access, in elements, that stays aligned whichever of some offsets are added.
class AlignedWidth {
 public:
  explicit AlignedWidth(int most) : width_(most), fixed_width_(most) {}

  void MustDivide(Scalar offset) {
    width_ = std::gcd(width_, offset.number);
    if (!offset.varies) fixed_width_ = std::gcd(fixed_width_, offset.number);
  }

  /// A width for every divisor of the image size would mean too many kernels, so there are two.
  int Widest() const { return width_ == fixed_width_ ? static_cast<int>(width_) : 1; }

 private:
  std::int64_t width_;
  std::int64_t fixed_width_;  // That the offsets which do not vary allow.
};

/// A Scalar that a kernel divides by. If it varies, n / value is (2n * multiplier) >> (32 + shift)
/// for every n below 2^31.
struct Divisor {
  Divisor() = default;
  Divisor(Scalar divisor) : value(divisor) {}

  /// One that varies, with its multiplier and shift.
  static Divisor Varying(std::int64_t number) {
    const auto positive = static_cast<std::uint64_t>(std::max<std::int64_t>(number, 1));
    const auto bits = static_cast<std::int64_t>(std::bit_width(positive - 1));
    Divisor divisor(Scalar(number, true));
    divisor.multiplier = {
        static_cast<std::int64_t>(((std::uint64_t{1} << (31 + bits)) + positive - 1) / positive),
        true};
    divisor.shift = {bits, true};
    return divisor;
  }

  bool operator==(const Divisor&) const = default;
  static auto Fields(auto& self) { return std::tie(self.value, self.multiplier, self.shift); }

  Scalar value;
  Scalar multiplier;
  Scalar shift;
};

}  // namespace kiln
