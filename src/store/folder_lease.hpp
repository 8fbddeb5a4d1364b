#pragma once

#include "store/claim.hpp"
#include "store/shared_folder.hpp"
#include "support/digest.hpp"

#include <functional>
#include <memory>

namespace kiln {

/// A lease on `key` among all who share `folder`. `report` is given the Error of any fault.
std::unique_ptr<Lease> MakeFolderLease(SharedFolder folder, const Digest& key,
                                       std::function<void(const std::exception&)> report);

}  // namespace kiln
