#include "placed.hpp"

#include "ops/verify/elements.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <random>

namespace kiln::test {
namespace {

constexpr std::size_t kMarginBytes = 256;
constexpr unsigned char kPoison = 0xFF;

}  // namespace

Values RandomFor(const Tensor& tensor, unsigned seed, double mean, double deviation) {
  std::mt19937 random(seed);
  std::normal_distribution normal(mean, deviation);
  Values values(tensor.ElementCount());
  for (double& value : values)
    value = ValueOf(tensor.type, BitsOf(tensor.type, static_cast<float>(normal(random))));
  return values;
}

void ExpectClose(std::string_view what, const Values& actual, const Values& expected, DataType type,
                 double tolerance) {
  ASSERT_EQ(actual.size(), expected.size()) << what;
  for (std::size_t index = 0; index < actual.size(); ++index) {
    const double size = std::abs(expected[index]);
    ASSERT_NEAR(actual[index], expected[index],
                std::ldexp(size, -SignificandBits(type)) + tolerance * std::max(1.0, size))
        << what << ", element " << index << " of " << actual.size();
  }
}

Placed::Placed(const Handle& handle, Tensor tensor, const Values& values)
    : handle_(handle), tensor_(std::move(tensor)), start_(kMarginBytes + tensor_.alignment_bytes) {
  std::vector<unsigned char> bytes(start_ + tensor_.SpanBytes() + kMarginBytes, kPoison);
  for (std::int64_t ordinal = 0; const double value : values) {
    const std::uint32_t bits = BitsOf(tensor_.type, static_cast<float>(value));
    std::memcpy(&bytes[ByteOf(ordinal++)], &bits, BytesOf(tensor_.type));
  }
  buffer_ = handle.Write(bytes);
}

Values Placed::Read() const {
  auto bytes = handle_.Read<unsigned char>(buffer_, buffer_.size_bytes());
  Values values(tensor_.ElementCount());
  for (std::int64_t ordinal = 0; double& value : values) {
    unsigned char* element = &bytes[ByteOf(ordinal++)];
    std::uint32_t bits = 0;
    std::memcpy(&bits, element, BytesOf(tensor_.type));
    std::memset(element, kPoison, BytesOf(tensor_.type));
    value = ValueOf(tensor_.type, bits);
  }
  EXPECT_EQ(std::ranges::count(bytes, kPoison), std::ssize(bytes)) << "a gap or margin was written";
  return values;
}

std::size_t Placed::ByteOf(std::int64_t ordinal) const {
  return start_ + OffsetOf(tensor_, IndexOf(tensor_, ordinal)) * BytesOf(tensor_.type);
}

}  // namespace kiln::test
