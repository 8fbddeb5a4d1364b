#include "support/digest.hpp"

// The EVP interface spends 1.7 ms on loading providers at first use, more than a cache hit takes.
#define OPENSSL_API_COMPAT 0x10100000L
#include <fmt/ranges.h>
#include <openssl/sha.h>

namespace kiln {

Digest Digest::Of(std::string_view data) {
  Digest digest;
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, data.data(), data.size());
  SHA256_Final(digest.bytes.data(), &context);
  return digest;
}

std::string Digest::Hex() const { return fmt::format("{:02x}", fmt::join(bytes, "")); }

KeyBuilder& KeyBuilder::Add(std::string_view label, std::string_view value) {
  fmt::format_to(std::back_inserter(text_), "{}[{}] {}\n", label, value.size(), value);
  return *this;
}

}  // namespace kiln
