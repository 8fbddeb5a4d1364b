#include "store/usage_ledger.hpp"

#include "store/bytes.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <ctime>
#include <optional>
#include <utility>

namespace kiln {
namespace {

constexpr std::size_t kMaxLedgerBytes = 4096 * kNumberBytes;
constexpr std::uint64_t kMeasuringSeconds = 10 * 60;
constexpr std::uint64_t kValidSeconds = 24 * 3600;

struct Estimate {
  std::uint64_t expiry;
  std::uint64_t bytes;
};

std::uint64_t Now() { return std::time(nullptr); }

std::string Encode(const Estimate& estimate) {
  std::string ledger;
  AppendNumber(ledger, estimate.expiry);
  AppendNumber(ledger, estimate.bytes);
  return ledger;
}

// Nothing if the ledger is new, torn or full.
std::optional<Estimate> ReadEstimate(const FileDescriptor& file) {
  std::string ledger(kMaxLedgerBytes, '\0');
  const auto size = pread(file.get(), ledger.data(), ledger.size(), 0);
  if (size <= 0 || size % kNumberBytes != 0 || std::cmp_equal(size, kMaxLedgerBytes))
    return std::nullopt;
  ledger.resize(size);
  FieldReader fields(ledger);
  Estimate estimate{fields.TakeNumber(), 0};
  while (!fields.Rest().empty()) estimate.bytes += fields.TakeNumber();
  return estimate;
}

}  // namespace

bool UsageLedger::Add(std::uint64_t bytes, std::uint64_t max_bytes) const {
  const FileDescriptor file = folder_.OpenOrCreate(file_, O_APPEND);
  std::string figure;
  AppendNumber(figure, bytes);
  WriteAll(file.get(), file_, figure);
  const auto estimate = ReadEstimate(file);
  return !estimate || estimate->bytes > max_bytes || estimate->expiry < Now() ||
         estimate->expiry > Now() + 2 * kValidSeconds;
}

void UsageLedger::BeginMeasuring() const {
  folder_.Replace(file_, Encode({Now() + kMeasuringSeconds, 0}));
}

void UsageLedger::EndMeasuring(std::uint64_t bytes) const {
  const auto meanwhile = ReadEstimate(folder_.OpenOrCreate(file_));
  folder_.Replace(file_,
                  Encode({Now() + kValidSeconds, bytes + (meanwhile ? meanwhile->bytes : 0)}));
}

}  // namespace kiln
