#include "target/format/names.hpp"

#include <kiln/target.hpp>

#include <fmt/format.h>

#include <utility>

namespace kiln {
namespace {

std::optional<bool> ToOptional(FeatureState state) {
  if (state == FeatureState::Any) return std::nullopt;
  return state == FeatureState::On;
}

std::string DeviceName(const Target& target) {
  const auto sm = ParseSmName(target.processor());
  return sm ? fmt::format("sm_{}", sm->version) : target.processor();
}

}  // namespace

TargetProperties::TargetProperties(Target target)
    : target_(std::move(target)),
      name_(DeviceName(target_)),
      db_id_(target_.xnack() == FeatureState::On ? name_ + "_xnack" : name_) {}

std::optional<bool> TargetProperties::Xnack() const { return ToOptional(target_.xnack()); }

std::optional<bool> TargetProperties::Sramecc() const {
  if (name_ == "gfx906" || name_ == "gfx908") return true;
  return std::nullopt;
}

std::optional<bool> TargetProperties::SrameccReported() const {
  return ToOptional(target_.sramecc());
}

std::string GetDbBasename(const TargetProperties& target, std::size_t num_cu) {
  if (num_cu <= 64) return fmt::format("{}_{}", target.DbId(), num_cu);
  return fmt::format("{}{:x}", target.DbId(), num_cu);
}

std::size_t HardwareComputeUnits(const Target& target, std::size_t reported_units) {
  if (const Architecture* architecture = target.architecture()) {
    return reported_units * architecture->compute_unit.hardware_units;
  }
  return target.processor().starts_with("gfx1") ? reported_units * 2
                                                : reported_units;  // As MIOpen.
}

}  // namespace kiln
