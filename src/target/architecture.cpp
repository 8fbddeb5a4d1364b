#include "support/fail.hpp"
#include "target/format/capabilities.hpp"
#include "target/format/names.hpp"

#include <kiln/architecture.hpp>

#include <algorithm>
#include <bit>

namespace kiln {
namespace {

std::optional<int> FindCapability(const Architecture& architecture, std::string_view name) {
  if (const DerivedCapability* derived = FindDerivedCapability(name)) {
    return derived->value(architecture);
  }
  const auto found = architecture.capabilities.find(name);
  if (found == architecture.capabilities.end()) return std::nullopt;
  return found->second;
}

// The bits of the inline constants of one floating-point type. Comparing bits keeps -0.0 out.
struct InlineFloats {
  std::uint64_t sign;
  std::uint64_t magnitudes[4];  // 0.5, 1, 2 and 4, which come with either sign.
  std::uint64_t inverse_two_pi;

  bool Holds(const Architecture& architecture, std::uint64_t bits) const {
    if (architecture.backend != Backend::Hip) return false;
    if (bits == inverse_two_pi) return architecture.HasCapability("HasInv2PiConstant");
    return bits == 0 || std::ranges::count(magnitudes, bits & ~sign) != 0;
  }
};

constexpr InlineFloats kHalves{0x8000, {0x3800, 0x3c00, 0x4000, 0x4400}, 0x3118};
constexpr InlineFloats kFloats{
    0x80000000, {0x3f000000, 0x3f800000, 0x40000000, 0x40800000}, 0x3e22f983};
constexpr InlineFloats kDoubles{
    0x8000000000000000,
    {0x3fe0000000000000, 0x3ff0000000000000, 0x4000000000000000, 0x4010000000000000},
    0x3fc45f306dc9c882};

}  // namespace

bool Architecture::HasCapability(std::string_view capability) const {
  return FindCapability(*this, capability).has_value();
}

int Architecture::GetCapability(std::string_view capability) const {
  const auto value = FindCapability(*this, capability);
  if (!value) Fail(Status::NotFound, "{} has no capability {}", name, Quoted(capability));
  return *value;
}

InstructionInfo Architecture::GetInstructionInfo(std::string_view mnemonic) const {
  const auto found = instructions.find(mnemonic);
  return found == instructions.end() ? InstructionInfo() : found->second;
}

bool IsSupportedConstantValue(const Architecture& architecture, std::int64_t value) {
  return architecture.backend == Backend::Hip && value >= -16 && value <= 64;
}

bool IsSupportedConstantValue(const Architecture& architecture, std::uint64_t value) {
  return architecture.backend == Backend::Hip && value <= 64;
}

bool IsSupportedConstantValue(const Architecture& architecture, HalfBits value) {
  return kHalves.Holds(architecture, value.bits);
}

bool IsSupportedConstantValue(const Architecture& architecture, float value) {
  return kFloats.Holds(architecture, std::bit_cast<std::uint32_t>(value));
}

bool IsSupportedConstantValue(const Architecture& architecture, double value) {
  return kDoubles.Holds(architecture, std::bit_cast<std::uint64_t>(value));
}

}  // namespace kiln
