#pragma once

#include "store/claim.hpp"
#include "store/remote.hpp"
#include "support/digest.hpp"

#include <memory>

namespace kiln {

/// A lease on `key` among all who share the server.
std::unique_ptr<Lease> MakeRemoteLease(Remote remote, const Digest& key);

}  // namespace kiln
