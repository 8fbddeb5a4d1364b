#include "tuning/source/copies.hpp"

#include "support/fail.hpp"
#include "tuning/scratch.hpp"
#include "tuning/source/compare.hpp"

#include <algorithm>
#include <cstring>
#include <span>

namespace kiln {
namespace {

using Use = TuningArgument::Use;

constexpr std::size_t kAlignment = 256;

void* AddressOf(const TuningArgument& argument) {
  void* address = nullptr;
  std::memcpy(static_cast<void*>(&address), argument.value.data(), sizeof address);
  return address;
}

}  // namespace

Copies::Copies(const Handle& handle, const std::vector<TuningArgument>& arguments)
    : handle_(handle), arguments_(arguments) {
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const TuningArgument& argument = arguments[position];
    if (argument.use != Use::Output && argument.use != Use::InOut) continue;
    Buffer buffer = handle.Create(argument.bytes + 2 * kGuardBytes + kAlignment);
    // It is as aligned as the original, since speed and even correctness may turn on that.
    const std::size_t skew = (reinterpret_cast<std::uintptr_t>(AddressOf(argument)) -
                              reinterpret_cast<std::uintptr_t>(buffer.get())) %
                             kAlignment;
    copies_.push_back({position, std::move(buffer), kGuardBytes + skew});
  }
}

std::vector<KernelArgument> Copies::Arguments(void* workspace) const {
  std::vector<KernelArgument> values;
  values.reserve(arguments_.size());
  for (const TuningArgument& argument : arguments_) {
    values.push_back(argument.use == Use::Workspace ? KernelArgument(workspace) : argument.value);
  }
  for (const Copy& copy : copies_) values[copy.position] = copy.data();
  return values;
}

bool Copies::HasInOut() const {
  return std::ranges::count(arguments_, Use::InOut, &TuningArgument::use) != 0;
}

void Copies::RestoreInOut() const {
  for (const Copy& copy : copies_) {
    const TuningArgument& argument = arguments_[copy.position];
    if (argument.use == Use::InOut) handle_.Copy(AddressOf(argument), copy.data(), argument.bytes);
  }
}

void Copies::Reset() const {
  for (const Copy& copy : copies_) Fill(handle_, copy.buffer.get(), copy.buffer.size_bytes());
  RestoreInOut();
}

void Copies::ZeroOutputs() const {
  for (const Copy& copy : copies_) {
    const TuningArgument& argument = arguments_[copy.position];
    if (argument.use == Use::Output) Fill(handle_, copy.data(), argument.bytes, 0);
  }
}

void Copies::RememberAsExpected() {
  for (Copy& copy : copies_) {
    copy.expected.resize(arguments_[copy.position].bytes);
    handle_.ReadTo(copy.expected.data(), copy.data(), copy.expected.size());
  }
}

std::string Copies::FindDifference() const {
  for (const Copy& copy : copies_) {
    const auto whole = handle_.Read<unsigned char>(copy.buffer, copy.buffer.size_bytes());
    const std::span bytes(whole);
    const TuningArgument& argument = arguments_[copy.position];
    const std::string difference = IsAllPoison(bytes.first(copy.offset)) &&
                                           IsAllPoison(bytes.subspan(copy.offset + argument.bytes))
                                       ? Compare(bytes.subspan(copy.offset, argument.bytes),
                                                 copy.expected, argument.kind, argument.tolerance)
                                       : "it was written out of bounds";
    if (!difference.empty()) return fmt::format("argument {}: {}", copy.position + 1, difference);
  }
  return {};
}

}  // namespace kiln
