#pragma once

// The fields of the store's binary formats.

#include "support/digest.hpp"
#include "support/fail.hpp"

#include <boost/endian/conversion.hpp>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace kiln {

/// Every number is 64 bits wide and little-endian.
inline constexpr std::size_t kNumberBytes = 8;

inline void AppendNumber(std::string& bytes, std::uint64_t number) {
  boost::endian::native_to_little_inplace(number);
  bytes.append(reinterpret_cast<const char*>(&number), kNumberBytes);
}

/// Takes fields off the front of some bytes. Throws InvalidArgument if they run out.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view Take(std::size_t size) {
    if (size > rest_.size()) Fail(Status::InvalidArgument, "it is cut short");
    const auto field = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return field;
  }

  std::uint64_t TakeNumber() {
    const auto field = Take(kNumberBytes);
    return boost::endian::load_little_u64(reinterpret_cast<const unsigned char*>(&field.front()));
  }

  Digest TakeDigest() {
    Digest digest;
    std::ranges::copy(Take(digest.bytes.size()), digest.bytes.begin());
    return digest;
  }

  std::string_view Rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace kiln
