#pragma once

#include "store/shared_folder.hpp"

#include <cstdint>

namespace kiln {

/// A running estimate of a folder's size, which spares writers from measuring it.
///
/// Writers append to one file and take no lock. A race can lose a figure, so the folder is also
/// measured now and then whatever the estimate says.
class UsageLedger {
 public:
  explicit UsageLedger(const SharedFolder& folder)
      : folder_(folder), file_(folder.path() / "usage") {}

  /// Records a write. True if the folder may now be over `max_bytes`, or is due to be measured.
  bool Add(std::uint64_t bytes, std::uint64_t max_bytes) const;

  /// Between these, other writers see no need to measure; if the second never comes, they soon do.
  void BeginMeasuring() const;
  void EndMeasuring(std::uint64_t bytes) const;

 private:
  const SharedFolder& folder_;
  fs::path file_;
};

}  // namespace kiln
