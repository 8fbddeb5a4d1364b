#include "ops/verify/guarded_tensor.hpp"

#include "ops/verify/chunks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace kiln {
namespace {

constexpr std::int64_t kGuardElements = 16 * 1024;
constexpr std::int64_t kChunkElements = 1 << 20;
constexpr int kCheckedNansInChunk = 16;

// NaNs in every floating-point type. They differ so that a NaN that was read from around an input
// does not pass for an element that was never written.
constexpr std::uint32_t kInputFiller = 0x7FD37FD3;
constexpr std::uint32_t kPoison = 0x7FE57FE5;
constexpr std::uint8_t kOcpPoison = 0xFF;

/// Otherwise a right result may have the poison's bits.
bool HasSpareValue(DataType type) { return BytesOf(type) > 1; }

/// Calls `work` with a zero of the unsigned type that is as wide as `type`.
void WithWord(DataType type, const auto& work) {
  if (BytesOf(type) == 1) return work(std::uint8_t{});
  if (BytesOf(type) == 2) return work(std::uint16_t{});
  work(std::uint32_t{});
}

}  // namespace

GuardedTensor::GuardedTensor(const Handle& handle, std::string name, Tensor tensor,
                             std::optional<RandomValues> values, bool is_written)
    : handle_(handle),
      name_(std::move(name)),
      tensor_(std::move(tensor)),
      values_(values),
      is_written_(is_written),
      span_(tensor_.Span()),
      gaps_(tensor_) {
  const std::size_t alignment = std::max(tensor_.alignment_bytes, 256);
  const std::size_t skew = tensor_.alignment_bytes % 16;
  const std::size_t guard_bytes = kGuardElements * BytesOf(tensor_.type);
  buffer_ = handle.Create(tensor_.SpanBytes() + 2 * guard_bytes + alignment + skew);
  address_ = static_cast<char*>(buffer_.get()) + guard_bytes;
  address_ += -reinterpret_cast<std::uintptr_t>(address_) % alignment + skew;
  Reset();
}

void GuardedTensor::Reset() const {
  Restore(-kGuardElements, 0);
  Restore(span_, span_ + kGuardElements);
  Fill();
}

template <typename Word>
Word GuardedTensor::Filler() const {
  if (tensor_.type == DataType::E8M0) return kE8M0Nan;
  if (IsFloat8(tensor_.type) && values_) return static_cast<Word>(Float8Format(tensor_.type).nan);
  if (IsFloat8(tensor_.type) && !IsFnuz(tensor_.type)) return kOcpPoison;
  return static_cast<Word>(values_ ? kInputFiller : kPoison);
}

template <typename Word>
std::vector<Word> GuardedTensor::FirstContents(std::int64_t begin, std::int64_t end) const {
  std::vector<Word> words(end - begin, Filler<Word>());
  const auto fill = [&](auto bits_at) {
    for (auto offset = std::max<std::int64_t>(begin, 0); offset < std::min(end, span_); ++offset) {
      if (!gaps_.Contain(offset)) words[offset - begin] = static_cast<Word>(bits_at(offset));
    }
  };
  if (values_) {
    fill([values = *values_](std::int64_t offset) {
      return BitsOf(values.type, values.At(offset));
    });
  } else if (IsFnuz(tensor_.type)) {
    // Its one NaN shows an element that is never written.
    fill([nan = Float8Format(tensor_.type).nan](std::int64_t) { return nan; });
  }
  return words;
}

template <typename Word>
std::vector<Word> GuardedTensor::Read(std::int64_t begin, std::int64_t end) const {
  std::vector<Word> words(end - begin);
  handle_.ReadTo(words.data(), address_ + begin * BytesOf(tensor_.type),
                 words.size() * sizeof(Word));
  return words;
}

template <typename Word>
void GuardedTensor::CheckWritten(std::int64_t begin, const std::vector<Word>& words,
                                 const OffsetTest& may_be_nan) const {
  int nans_to_check = kCheckedNansInChunk;
  for (std::int64_t i = 0; i < std::ssize(words); ++i) {
    const bool is_poison = words[i] == Filler<Word>();
    if (gaps_.Contain(begin + i)) {
      if (!is_poison) Blame(begin + i, "was written between its elements");
    } else if (is_poison && !values_ && HasSpareValue(tensor_.type)) {
      Blame(begin + i, "still holds poison");
    } else if (IsNan(tensor_.type, words[i]) && nans_to_check-- > 0 && !may_be_nan(begin + i)) {
      Blame(begin + i, "holds a NaN, as from reading a guard, a gap or poison");
    }
  }
}

void GuardedTensor::Restore(std::int64_t begin, std::int64_t end) const {
  WithWord(tensor_.type, [&]<typename Word>(Word) {
    const std::vector<Word> words = FirstContents<Word>(begin, end);
    handle_.WriteTo(words.data(), address_ + begin * BytesOf(tensor_.type),
                    words.size() * sizeof(Word));
  });
}

void GuardedTensor::CheckUnchanged(std::int64_t begin, std::int64_t end,
                                   std::string_view what) const {
  WithWord(tensor_.type, [&]<typename Word>(Word) {
    const std::vector<Word> words = Read<Word>(begin, end);
    const auto changed = std::ranges::mismatch(words, FirstContents<Word>(begin, end)).in1;
    if (changed != words.end()) Blame(begin + (changed - words.begin()), what);
  });
}

void GuardedTensor::Blame(std::int64_t offset, std::string_view what) const {
  throw KernelFault(fmt::format("{} {}, at offset {} of {}", name_, what, offset, span_));
}

void GuardedTensor::Fill() const {
  ForEachChunk(span_, kChunkElements, [&](auto begin, auto end) { Restore(begin, end); });
}

void GuardedTensor::CheckUntouched() const {
  CheckUnchanged(-kGuardElements, 0, "was written before its start");
  CheckUnchanged(span_, span_ + kGuardElements, "was written past its end");
  if (is_written_) return;
  ForEachChunk(span_, kChunkElements, [&](auto begin, auto end) {
    CheckUnchanged(begin, end, "is an input but was written");
  });
}

std::vector<double> GuardedTensor::ReadResult(std::span<const SampledElement> sample,
                                              const OffsetTest& may_be_nan) const {
  std::vector<double> values(sample.size());
  ForEachChunk(span_, kChunkElements, [&](std::int64_t begin, std::int64_t end) {
    WithWord(tensor_.type, [&]<typename Word>(Word) {
      const std::vector<Word> words = Read<Word>(begin, end);
      CheckWritten(begin, words, may_be_nan);
      auto element = std::ranges::lower_bound(sample, begin, {}, &SampledElement::offset);
      for (; element != sample.end() && element->offset < end; ++element) {
        values[element - sample.begin()] = ValueOf(tensor_.type, words[element->offset - begin]);
      }
    });
  });
  return values;
}

}  // namespace kiln
