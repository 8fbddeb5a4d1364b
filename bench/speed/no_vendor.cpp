#include "vendor.hpp"

namespace kiln::bench {

std::unique_ptr<Vendor> OpenVendor(const Handle& /*handle*/) { return nullptr; }

}  // namespace kiln::bench
