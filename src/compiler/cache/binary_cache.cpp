#include "compiler/cache/binary_cache.hpp"

#include "compiler/cache/keys.hpp"

#include <algorithm>

namespace kiln {
namespace {

constexpr std::size_t kMaxVariants = 16;

}  // namespace

std::optional<Store::Tier> BinaryCache::FindVariant(const std::vector<Probe>& probes,
                                                    const Accept& accept) {
  if (auto change = roots_.FindChange(probes)) {
    if (why_missed_.empty()) why_missed_ = std::move(*change);
    return std::nullopt;
  }
  why_missed_ = "its binary was evicted, damaged or refused";
  return store_.Find(BinaryKey(request_key_, probes), [&](std::string_view blob) {
    auto record = ReadRecord<BinaryRecord>(blob);
    return record && accept(std::move(*record), probes);
  });
}

std::optional<Store::Tier> BinaryCache::Find(const Accept& accept) {
  why_missed_.clear();
  std::optional<Store::Tier> tier;
  store_.Find(request_key_, [&](std::string_view blob) {
    const auto manifest = ReadRecord<ManifestRecord>(blob);
    return manifest && std::ranges::any_of(manifest->variants, [&](const auto& probes) {
             tier = FindVariant(probes, accept);
             return tier.has_value();
           });
  });
  if (why_missed_.empty()) why_missed_ = "nothing has this source, flags, target and compiler";
  return tier;
}

void BinaryCache::Put(const BinaryRecord& record, const std::vector<Probe>& probes) const {
  // The binary goes first, so that a manifest never promises what is not there yet.
  store_.Put(BinaryKey(request_key_, probes), WriteRecord(record));

  ManifestRecord manifest{{probes}};
  store_.Find(request_key_, [&](std::string_view blob) {
    for (auto& earlier : ReadRecord<ManifestRecord>(blob).value_or(ManifestRecord{}).variants) {
      if (manifest.variants.size() < kMaxVariants &&
          std::ranges::count(manifest.variants, earlier) == 0) {
        manifest.variants.push_back(std::move(earlier));
      }
    }
    return false;  // Gather from every tier.
  });
  store_.Put(request_key_, WriteRecord(manifest));
}

}  // namespace kiln
