#pragma once

#include "ops/verify/elements.hpp"

#include <kiln/problem.hpp>

#include <array>
#include <bit>
#include <cstdint>

namespace kiln {

/// SplitMix64's number at `position`.
constexpr std::uint64_t RandomBits(std::uint64_t seed, std::uint64_t position) {
  std::uint64_t bits = seed + (position + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

/// A tensor's random values, each worked out from its offset so that none need be stored. None is
/// zero or small, so every product counts.
struct RandomValues {
  float At(std::int64_t offset) const {
    const auto random = static_cast<std::uint32_t>(RandomBits(seed, offset));
    if (IsInteger(type)) {
      const std::int32_t value = static_cast<std::int32_t>(random) >> (32 - precision_bits);
      return static_cast<float>(value == 0 ? 1 : value);
    }
    const std::uint32_t fraction = 0x7FFFFF & ~0U << (24 - precision_bits);
    const auto biased_exponent = static_cast<std::uint32_t>(126 + exponent);
    return std::bit_cast<float>((random & (0x80000000 | fraction)) | biased_exponent << 23);
  }

  DataType type = DataType::F32;
  std::uint64_t seed = 0;
  int precision_bits = 24;  ///< Of an integer or a significand.
  int exponent = 0;         ///< Floating-point magnitudes are from 1/2 to 1, times 2 to this.
};

/// The most products that one element of the result sums.
std::int64_t ReductionLength(const Problem& problem);

/// A problem and the values of what it reads. Sums come out near 1, where every activation still
/// tells one from another.
struct Inputs {
  Inputs(Problem valid_problem, std::uint64_t seed);

  Problem problem;
  std::array<RandomValues, 3> tensors;  ///< As in Problem::Tensors. The result's is not used.
  RandomValues bias;
  RandomValues residual;
};

}  // namespace kiln
