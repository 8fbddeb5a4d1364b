#pragma once

#include "compiler/cache/records.hpp"
#include "store/store.hpp"

#include <functional>
#include <optional>
#include <string>

namespace kiln {

/// One request's place in the store: its manifest, and a binary for each set of headers in it.
/// Borrows the store and the roots.
class BinaryCache {
 public:
  using Accept = std::function<bool(BinaryRecord record, const std::vector<Probe>& probes)>;

  BinaryCache(const Store& store, const Digest& request_key, const Roots& roots)
      : store_(store), request_key_(request_key), roots_(roots) {}

  /// Offers the binaries whose headers are as they were until `accept` takes one.
  std::optional<Store::Tier> Find(const Accept& accept);
  const std::string& why_missed() const { return why_missed_; }

  void Put(const BinaryRecord& record, const std::vector<Probe>& probes) const;

 private:
  std::optional<Store::Tier> FindVariant(const std::vector<Probe>& probes, const Accept& accept);

  const Store& store_;
  Digest request_key_;
  const Roots& roots_;
  std::string why_missed_;
};

}  // namespace kiln
