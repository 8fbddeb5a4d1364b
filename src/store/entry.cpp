#include "store/entry.hpp"

#include "store/bytes.hpp"
#include "support/fail.hpp"

#include <zstd.h>

namespace kiln {
namespace {

constexpr std::string_view kEntryMagic = "KILNBLOB";
constexpr std::uint64_t kEntryVersion = 1;
constexpr int kCompressionLevel = 3;

std::string Compress(std::string_view blob) {
  std::string frame(ZSTD_compressBound(blob.size()), '\0');
  const std::size_t size =
      ZSTD_compress(frame.data(), frame.size(), blob.data(), blob.size(), kCompressionLevel);
  if (ZSTD_isError(size)) Fail(Status::OutOfMemory, "cannot compress: {}", ZSTD_getErrorName(size));
  frame.resize(size);
  return frame;
}

std::string Decompress(std::string_view frame) {
  // zstd's codes for a bad or missing size are huge numbers, so they end here too.
  const auto stated_size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (stated_size > kMaxBlobBytes) {
    Fail(Status::InvalidArgument, "it states no size within the limit of {} bytes", kMaxBlobBytes);
  }
  std::string blob(stated_size, '\0');
  if (ZSTD_decompress(blob.data(), blob.size(), frame.data(), frame.size()) != stated_size) {
    Fail(Status::InvalidArgument, "it does not decompress to its stated size");
  }
  return blob;
}

}  // namespace

std::string EncodeEntry(const Digest& key, std::string_view blob) {
  if (blob.size() > kMaxBlobBytes) {
    Fail(Status::InvalidArgument, "a blob of {} bytes is over the cache's limit of {}", blob.size(),
         kMaxBlobBytes);
  }
  const std::string body = std::string(key.View()) + Compress(blob);
  std::string entry(kEntryMagic);
  AppendNumber(entry, kEntryVersion);
  entry.append(Digest::Of(body).View()).append(body);
  return entry;
}

std::string DecodeEntry(const Digest& key, std::string_view entry) {
  FieldReader fields(entry);
  if (fields.Take(kEntryMagic.size()) != kEntryMagic)
    Fail(Status::InvalidArgument, "it is not an entry");
  if (const auto version = fields.TakeNumber(); version != kEntryVersion) {
    Fail(Status::InvalidArgument, "it has the unknown version {}", version);
  }
  const Digest checksum = fields.TakeDigest();
  if (checksum != Digest::Of(fields.Rest())) Fail(Status::InvalidArgument, "its checksum is wrong");
  if (fields.TakeDigest() != key) Fail(Status::InvalidArgument, "it belongs to another key");
  return Decompress(fields.Rest());
}

}  // namespace kiln
